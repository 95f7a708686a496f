"""Script and formula text, in every field that a user can fill, stays text wherever it is shown."""

import csv
import io
import re
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
from django.apps import apps
from django.db import models
from markdown_it import MarkdownIt

from tests.safety.cases import CASES
from tests.safety.crawling import crawl
from tests.safety.projects import HOSTILE
from tests.safety.requests import Request
from tests.safety.visits import Tags

pytestmark = pytest.mark.django_db

OURS = ("accounts", "jobs", "cohorts", "survey", "preferences", "fairmodel")
# Written by Fairsay, held to letters and digits, or on no form.
NOT_FREE_TEXT = {
    *("code_version", "estimator", "digest", "ratings_digest", "checksum", "pool_checksum"),
    *("action", "target_id", "target_kind", "key", "message", "next_url", "task", "import_key"),
    *("slug", "language", "main_language", "recruiter_status", "Predictor.name", "Worker.name"),
    *("email", "first_name", "last_name", "password"),
}


def live_markup(html):
    return [
        (tag, attributes)
        for tag, attributes in Tags(html).found
        if tag == "evil"
        or "onx" in attributes
        or (attributes.get("href") or "").startswith("evil:")
    ]


def dangers(name, text):
    """Whatever a browser, a spreadsheet or LaTeX would run in a file of this name or type."""
    kind = re.split(r"[./+]", name)[-1]
    if kind == "html":
        return live_markup(text)
    if kind == "md":
        return live_markup(MarkdownIt().render(text))
    if kind in ("svg", "xml"):
        # A workbook's formulas are its `f` elements.
        tags = [element.tag.rpartition("}")[2] for element in ElementTree.fromstring(text).iter()]
        return [tag for tag in tags if tag in ("evil", "f")]
    if kind == "csv":
        rows = csv.reader(io.StringIO(text.removeprefix("\ufeff")))
        return [cell for row in rows for cell in row if cell.lstrip().startswith("=")]
    if kind == "tex":
        return re.findall(r"(?m)^[^%]*(?<!\\)\\evil", text)
    return []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("text/html", html.format(HOSTILE)) for html in ("{}", '<p id="{}">', "<p id='{}'>")),
        ("card.md", HOSTILE.replace("<", "&lt;")),
        ("image/svg+xml", "<svg><evil/></svg>"),
        ("sheet1.xml", '<c xmlns="x"><f>A1</f></c>'),
        ("ratings.csv", f"a,{HOSTILE}"),
        ("weights.tex", HOSTILE),
    ],
)
def test_text_that_is_written_raw_is_noticed(name, text):
    assert dangers(name, text)


def test_every_field_of_free_text_holds_hostile_text(site):
    """So a new field fails here until `projects` fills it."""
    plain = {
        f"{model.__name__}.{field.name}"
        for app in OURS
        for model in apps.get_app_config(app).get_models()
        for field in model._meta.fields
        if isinstance(field, models.CharField | models.TextField)
        and field.editable
        and not field.choices
        and field.name not in NOT_FREE_TEXT
        and not model.objects.filter(**{f"{field.name}__icontains": "<evil>"}).exists()
    }
    assert plain - NOT_FREE_TEXT == set()


def test_stored_text_stays_text_on_every_page_chart_and_export(site):
    starts = [Request(site.visitors, c, site.project).path for c in CASES if c.method == "GET"]
    found, kinds_with_the_text = {}, set()
    for path, visit in crawl(site.visitors, "admin", starts):
        assert visit.status < 400, path
        for name, text in visit.files.items():
            if "evil" in text:
                kinds_with_the_text.add(re.split(r"[./+]", name)[-1])
                if live := dangers(name, text):
                    found[path, name] = live[0]
    assert found == {}
    assert kinds_with_the_text >= {"html", "xml", "csv", "md", "tex", "json"}


def test_text_that_is_sent_back_in_a_form_or_a_message_stays_text(site):
    for case in CASES:
        if case.method != "POST" or case.path.startswith("/api/"):
            continue
        request = Request(site.visitors, case, site.project)
        tags = site.visitors.visit("admin", "GET", request.path).tags
        typed = {
            a["name"] for tag, a in tags if tag in ("input", "textarea", "select") and "name" in a
        }
        for changes in ({}, dict.fromkeys(typed, HOSTILE)):
            visit = request.send("admin", changes, follow=True)
            assert visit.status < 500, str(case)
            assert live_markup(visit.files.get("text/html", "")) == [], str(case)


def test_text_in_a_query_stays_text(site):
    names = "q find standing by page next name like scores section language main after channel"
    for case in CASES:
        if case.method == "GET" and "/charts/" not in case.path and "/api/" not in case.path:
            path = urlsplit(Request(site.visitors, case, site.project).path).path
            visit = site.visitors.visit("admin", "GET", path, dict.fromkeys(names.split(), HOSTILE))
            assert visit.status < 500, path
            assert live_markup(visit.files.get("text/html", "")) == [], path
