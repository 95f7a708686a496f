"""The API as its own description presents it."""

import os
import re
from collections import Counter
from itertools import product
from uuid import uuid4

import pytest
import schemathesis
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from accounts.tokens import issue_token
from tests.safety.cases import CASES
from tests.safety.requests import Request

pytestmark = pytest.mark.django_db

JSON = "application/json"
EXAMPLES = int(os.environ.get("API_EXAMPLES", 3))


@pytest.fixture
def description(client):
    return client.get("/api/v1/schema/?format=json").json()


def test_the_description_is_valid_and_made_without_warnings(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yaml")


def test_every_described_path_refuses_strangers(client, description):
    assert client.get("/healthz").status_code == 200
    assert len(description["paths"]) > 50
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            values = {
                parameter["name"]: uuid4() if parameter["schema"].get("format") == "uuid" else 1
                for parameter in operation.get("parameters", ())
            }
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                response = client.generic(method, path.format(**values), headers=headers)
                assert response.status_code in (401, 403), (method, path)


@pytest.fixture
def lasting_connection():
    """As Django's test client arranges, so that requests stay inside the test's transaction."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def operations_of(description):
    return [
        found.ok() for found in schemathesis.openapi.from_dict(description).get_all_operations()
    ]


def working_requests(site, operation):
    """The requests of the operation's own cases, each with the values in its path."""
    pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", operation.path)
    for case in CASES:
        if case.method == operation.method.upper() and case.path.startswith("/api/"):
            request = Request(site.visitors, case, site.project)
            if found := re.fullmatch(pattern, request.path.partition("?")[0]):
                yield request, found.groupdict()


def test_no_generated_request_is_a_server_error(site, description, lasting_connection):
    """Made-up ids would stop at a 404, so most requests are given ones that exist."""
    application = get_wsgi_application()
    headers = {"Authorization": f"Bearer {issue_token(user=site.users['admin'], name='test')}"}
    failures, statuses = {}, Counter()

    @settings(max_examples=EXAMPLES, suppress_health_check=[*HealthCheck], phases=[Phase.generate])
    @given(data=st.data())
    def probe(operation, mode, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        if data.draw(st.integers(0, 9)) < 9:
            request, case.path_parameters = data.draw(st.sampled_from(working))
            if isinstance(case.body, dict):
                ids = {n: v for n, v in request.case.data.items() if re.search(r"{\w+}", str(v))}
                case.body |= {name: request.fill(ids[name]) for name in ids.keys() & case.body}
        with transaction.atomic():
            try:
                response = case.call(app=application, base_url="http://localhost", headers=headers)
                statuses[response.status_code] += 1
            except Exception as error:  # noted, so that one run shows every operation's fault
                failures[operation.label, repr(error)[:100]] = ascii((case.query, case.body))
            transaction.set_rollback(True)

    for operation in operations_of(description):
        working = [*working_requests(site, operation)]
        probe(operation, GenerationMode.POSITIVE)
        if operation.body or operation.query:
            probe(operation, GenerationMode.NEGATIVE)
    print(f"{statuses.total():,} requests: {dict(statuses)}")
    assert not failures, "\n".join(map(str, failures.items()))
    assert {200, 202, 204, 400} <= set(statuses) <= set(range(500))


# What a database, an encoder or a parser chokes on, and a generator seldom or never makes.
AWKWARD = ("a\0", "\ud800", 10**30, ["\ud800"], {"\0": {"\0": 1}}, {"\ud800": "\ud800"})
AWKWARD_BODIES = ("[]", '"text"', "null", "[" * 100_000, '{"\\ud800": 1}')


def test_no_awkward_value_is_a_server_error(site, description):
    failures = {}

    def attempt(label, send, *arguments, **options):
        try:
            send(*arguments, **options)
        except Exception as error:
            failures.setdefault(label, ascii(error)[:100])

    for operation in operations_of(description):
        body = operation.definition.raw.get("requestBody", {}).get("content", {}).get(JSON)
        if body is None:
            continue
        component = description["components"]["schemas"][body["schema"]["$ref"].split("/")[-1]]
        request, _ = next(working_requests(site, operation))
        for field, value in product(component["properties"], AWKWARD):
            attempt((operation.label, field), request.send, "admin", {field: value})
        for text in AWKWARD_BODIES:
            sent = "admin", request.case.method, request.path, text
            attempt(
                (operation.label, ascii(text[:9])), site.visitors.visit, *sent, content_type=JSON
            )
    assert not failures, "\n".join(map(str, failures.items()))
