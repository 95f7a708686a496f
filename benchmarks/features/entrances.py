"""The ways into a feature. In their texts, `{study}` stands for that part of the Site."""

import io
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.utils.html import strip_tags

from survey.models import Participant
from tests.survey.participation.fieldwork import visit

# An entrance that changes nothing is tried again if it took under its `repeat_under` seconds.
QUICK_SECONDS = 0.5


def fetch(site, path, method="GET", body=b"", kind=""):
    """One request through every middleware, read to its last byte."""
    client = site.api if path.startswith("/api/") else site.browser
    sent = {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body)), "CONTENT_TYPE": kind}
    response = client.generic(method, path, **sent)
    for _ in response:
        pass
    refused_form = method == "POST" and client is site.browser and response.status_code != 302
    if response.status_code >= 400 or refused_form:
        said = " ".join(strip_tags(response.text).split())
        raise RuntimeError(f"{method} {path}: {response.status_code} {said[:2000]}")
    return response


@dataclass
class Request:
    path: str

    def __str__(self):
        return self.path

    @property
    def interface(self):
        return "API" if self.path.startswith("/api/") else "page"


class Get(Request):
    repeat_under = QUICK_SECONDS

    def measure(self, site, meter):
        return meter.call(partial(fetch, site, self.path.format_map(site)))


@dataclass
class Post(Request):
    """A Path among the fields is uploaded. `makes` names the id that the API answers with."""

    fields: dict | Callable = field(default_factory=dict)
    makes: str = ""
    repeat_under: float = 0

    def measure(self, site, meter):
        path, body = self.path.format_map(site), self._body(site)

        def send():
            response = fetch(site, path, "POST", *body)
            if self.makes:
                site.made[self.makes] = response.json()["id"]

        return meter.call(send)

    def _body(self, site):
        fields = self.fields(site) if callable(self.fields) else self.fields
        fields = {k: v.format_map(site) if isinstance(v, str) else v for k, v in fields.items()}
        if files := {name: path for name, path in fields.items() if isinstance(path, Path)}:
            uploads = {name: _upload(path) for name, path in files.items()}
            return encode_multipart(BOUNDARY, fields | uploads), MULTIPART_CONTENT
        if self.interface == "API":
            return json.dumps(fields, default=str).encode(), "application/json"
        return urlencode(fields, doseq=True).encode(), "application/x-www-form-urlencoded"


def _upload(path):
    file = io.BytesIO(path.read_bytes())
    file.name = path.name
    return file


@dataclass
class Submit:
    """A new participant sends this page of the survey, and gets the next."""

    page: str
    interface = "page"
    repeat_under = QUICK_SECONDS

    def __str__(self):
        return self.page

    def measure(self, site, meter):
        person = visit(site.link)
        if self.page != "consent":
            people = Participant.objects.filter(page=self.page)
            person.walk_until(lambda _: people.filter(token=person.token).exists())
        measure = meter.call(person.submit)
        assert person.page.status == 200, person.page.html
        return measure


@dataclass
class Command:
    line: str
    interface: str = "command"
    database: str = ""

    def __str__(self):
        return f"fairsay {self.line}"

    @property
    def repeat_under(self):
        return 2 if "--help" in self.line else 0

    def measure(self, site, meter):
        arguments = [word.format_map(site) for word in self.line.split()]
        environment = dict(os.environ)
        if self.database:
            environment |= site.empty_installation(self.database)
            meter.command(["migrate"], site.folder, environment)
        return meter.command(arguments, site.folder, environment)


class Python:
    """Calls `function` with these parts of the Site, which are made before the clock starts."""

    interface = "Python"
    repeat_under = 4  # a first call on a large table mostly waits for fresh memory

    def __init__(self, function, *parts):
        self.function, self.parts = function, parts

    def __str__(self):
        return f"{self.function.__name__}({', '.join(self.parts)})"

    def measure(self, site, meter):
        measure = meter.call(partial(self.function, *(site[part] for part in self.parts)))
        return replace(measure, queries=None)
