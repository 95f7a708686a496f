"""Turning a case into a request about some project's objects."""

from string import Formatter

import pandas as pd
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.safety.cases import File
from tests.safety.projects import table_file
from tests.survey.factories import make_ratings


def parts_named(case):
    """The parts of a project whose ids are in the case's path, query or body."""
    texts = [case.path]
    for value in case.data.values():
        texts += [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)]
    return {name for text in texts for _, name, _, _ in Formatter().parse(text) if name}


def identify(project, part):
    name, _, field = part.partition(".")
    return str(getattr(getattr(project, name), field or "pk"))


class Request:
    """`swapped` gives other ids for some of the parts."""

    def __init__(self, visitors, case, project, *, form_of="admin", **swapped):
        self.visitors, self.case, self.project = visitors, case, project
        self.ids = {part: identify(project, part) for part in parts_named(case)}
        is_form = case.method == "POST" and not case.path.startswith(("/api/", "/s/"))
        self.shown = visitors.form_on(form_of, self.fill(case.path)) if is_form else {}
        self.ids |= swapped
        self.path = self.fill(case.path)

    def fill(self, value):
        if isinstance(value, File):
            return self._file(value)
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if isinstance(value, str):
            for part, found in self.ids.items():
                value = value.replace(f"{{{part}}}", found)
        return value

    def send(self, role, changes=None, **options):
        data = self.shown | {name: self.fill(value) for name, value in self.case.data.items()}
        data |= changes or {}
        has_files = any(isinstance(value, SimpleUploadedFile) for value in data.values())
        if self.path.startswith("/api/") and self.case.method != "GET" and not has_files:
            options["content_type"] = "application/json"
        return self.visitors.visit(role, self.case.method, self.path, data, **options)

    def _file(self, kind):
        project = self.project
        rows = project.frame[:200].assign(notes="")
        match kind:
            case "table":
                return table_file(rows)
            case "rows":
                return rows[:2].to_dict("records")
            case "schema":
                return SimpleUploadedFile("schema.toml", project.schema.to_toml().encode())
            case "ratings":
                return table_file(make_ratings(project.study, 1))
        listed = {"Participant id": [project.participant.recruiter_id], "Status": ["APPROVED"]}
        return table_file(pd.DataFrame(listed))
