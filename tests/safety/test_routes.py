"""Every route against every role, with another researcher's objects present."""

import re
from dataclasses import replace
from urllib.parse import urlsplit
from uuid import UUID

import pytest
from django.db.models import FileField, Model
from django.urls import URLResolver, get_resolver, resolve

from accounts.models import User
from survey.models import Invitation, Participant
from tests.safety.cases import ADMIN, ANYONE, CASES, COHORT, EDITORS, OWNER, STUDY, File
from tests.safety.requests import Request, identify, parts_named

pytestmark = pytest.mark.django_db

# Who may read each of the marks that `projects` puts in its texts.
READERS = {
    "ann0cohort": COHORT | STUDY,
    "ann0study": STUDY,
    "ann0editor": EDITORS,
    "ann0own": OWNER,
    "ann0row": set(),
    "bo0row": set(),
    **dict.fromkeys(("bo0cohort", "bo0study", "bo0editor", "bo0own"), ADMIN | {"other researcher"}),
}
WRITES = ("POST", "PUT", "PATCH", "DELETE")


def routes(patterns=None, start=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, start + str(entry.pattern))
        else:
            yield start + str(entry.pattern), entry.callback


def api_methods(view):
    """Pages are functions, which do not say what they accept."""
    if not hasattr(view, "cls"):
        return set()
    offered = getattr(view, "actions", None) or dir(view.cls)
    return {
        m for m in ("GET", *WRITES) if m.lower() in set(offered) & {*view.cls.http_method_names}
    }


def route_of(case, project):
    path = re.sub(r"\{(.*?)\}", lambda part: identify(project, part[1]), case.path)
    return resolve(urlsplit(path).path).route


def ids_in(project):
    parts = [part for part in vars(project).values() if isinstance(part, Model)]
    return {str(part.pk) for part in parts if isinstance(part.pk, UUID)}


@pytest.fixture(scope="module")
def secrets(_installation, django_db_blocker):
    """Texts and ids, each with the roles that may read it."""
    site = _installation
    with django_db_blocker.unblock():
        nobodys = [
            *(
                key
                for keys in Participant.objects.values_list("token", "private_key")
                for key in keys
            ),
            *User.objects.values_list("password", flat=True),
            site.project.token.digest,
            *(
                getattr(part, field.name).name
                for part in vars(site.project).values()
                if isinstance(part, Model)
                for field in part._meta.fields
                if isinstance(field, FileField)
            ),
        ]
        invitations = Invitation.objects.filter(channel__study=site.project.study)
        return (
            READERS
            | dict.fromkeys(filter(None, nobodys), set())
            | dict.fromkeys(invitations.values_list("key", flat=True), EDITORS)
            | dict.fromkeys(ids_in(site.project), COHORT | STUDY)
            | dict.fromkeys(ids_in(site.others), ADMIN | {"other researcher"})
        )


def leaks(visit, role, secrets, known):
    """What the role learned and should not have. `known` is what its request held."""
    shown = visit.everything.lower()
    hidden = (secret.lower() for secret, readers in secrets.items() if role not in readers)
    return [secret for secret in hidden if secret in shown and secret not in known.lower()]


def is_refusal(visit, role, path):
    if role == "stranger" and not path.startswith("/api/"):
        return visit.status == 302 and visit.response.url.startswith("/login/?next=")
    form = visit.response.context.get("form") if visit.response.context else None
    return visit.status in (400, 401, 403, 404) or bool(form and form.errors)


@pytest.fixture(autouse=True)
def blank_charts(monkeypatch):
    """Drawing each one for each role is slow. `test_text` reads the real ones."""
    monkeypatch.setattr("cohorts.charts.image_bytes", lambda *_: b"")


def test_what_is_private_would_be_noticed(site, secrets):
    paths = ["/cohorts/", "/studies/", f"/studies/{site.project.study.pk}/imports/"]
    visits = [site.visitors.visit("owner", "GET", path) for path in paths]
    found = {secret for visit in visits for secret in leaks(visit, "stranger", secrets, "")}
    assert found >= {"ann0cohort", "ann0study", "ann0editor", "ann0own", str(site.project.study.pk)}


def test_every_route_and_every_method_of_the_api_has_a_case(site):
    tried = {(route_of(case, site.project), case.method) for case in CASES}
    assert {route for route, _ in routes()} == {route for route, _ in tried}
    offered = {(route, method) for route, view in routes() for method in api_methods(view)}
    assert offered - tried == set()


@pytest.mark.parametrize("case", CASES, ids=str)
def test_only_those_allowed_get_in_and_they_learn_no_more_than_is_theirs(site, secrets, case):
    request = Request(site.visitors, case, site.project)
    known = " ".join(request.ids.values())
    if case.path.startswith("/s/"):
        held = site.project.under_way
        known += f" ann0cohort ann0study {held.token} {held.private_key}"
    elif any(isinstance(value, File) for value in case.data.values()):
        known += " ann0cohort"
    for role in sorted(ANYONE):
        visit = request.send(role)
        assert leaks(visit, role, secrets, known) == [], role
        if role in case.allowed:
            assert visit.status < 400, (role, visit.everything)
            stores = case.method != "GET" and not case.stores_nothing
            assert visit.tables_written or not stores, (role, visit.everything)
        else:
            assert is_refusal(visit, role, request.path), (role, visit.status)
            assert visit.tables_written == set(), role


def test_a_page_refuses_the_method_that_it_has_no_case_for(site):
    """So a page that gains a form fails here until the form has a case too."""
    paths, tried = {}, set()
    for case in CASES:
        route = route_of(case, site.project)
        tried.add((route, case.method))
        # These are open to all, and which methods the API has is checked above.
        if case.allowed != ANYONE and not case.path.startswith("/api/"):
            paths[route] = Request(site.visitors, replace(case, method="GET"), site.project).path
    accepted = [
        (method, route)
        for route, path in paths.items()
        for method in ("GET", "POST")
        if (route, method) not in tried and site.visitors.visit("admin", method, path).status != 405
    ]
    assert not accepted, str(accepted)


MIXED = [
    pytest.param(case, part, id=f"{case} {part}")
    for case in CASES
    if case.allowed >= OWNER
    for part in sorted(parts_named(case) - {"admin"})
    if len(parts_named(case) - {"admin"}) > 1 and not case.path.startswith("/s/")
]


@pytest.mark.parametrize(("case", "part"), MIXED)
def test_ones_own_objects_open_none_of_anothers(site, secrets, case, part):
    """Bo's request about his own project, but with one of Ann's ids in its path, query or body."""
    role, theirs = "other researcher", identify(site.project, part)
    own = Request(site.visitors, case, site.others, form_of=role).send(role)
    assert own.status < 400 and (own.tables_written or case.method == "GET")

    visit = Request(site.visitors, case, site.others, form_of=role, **{part: theirs}).send(role)
    assert visit.status < 500
    assert visit.tables_written == set()
    assert leaks(visit, role, secrets, theirs) == []
