"""The API as its own description presents it."""

import os
import re
from collections import Counter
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


def working_requests(site, operation):
    """The path's values and the body's ids, from the operation's own cases."""
    pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", operation.path)
    for case in CASES:
        if case.method == operation.method.upper() and case.path.startswith("/api/"):
            request = Request(site.visitors, case, site.project)
            if found := re.fullmatch(pattern, request.path.partition("?")[0]):
                ids = {
                    n: request.fill(v)
                    for n, v in case.data.items()
                    if re.search(r"\{\w+\}", str(v))
                }
                yield found.groupdict(), ids


def test_no_generated_request_is_a_server_error(site, description, lasting_connection):
    """Made-up ids would stop at a 404, so most requests are given ones that exist."""
    schema = schemathesis.openapi.from_dict(description)
    application = get_wsgi_application()
    headers = {"Authorization": f"Bearer {issue_token(user=site.users['admin'], name='test')}"}
    failures, statuses = {}, Counter()

    @settings(max_examples=EXAMPLES, suppress_health_check=[*HealthCheck], phases=[Phase.generate])
    @given(data=st.data())
    def probe(operation, mode, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        if data.draw(st.integers(0, 9)) < 9:
            case.path_parameters, ids = data.draw(st.sampled_from(working))
            if isinstance(case.body, dict):
                case.body |= {name: ids[name] for name in ids.keys() & case.body.keys()}
        with transaction.atomic():
            try:
                response = case.call(app=application, base_url="http://localhost", headers=headers)
                statuses[response.status_code] += 1
            except Exception as error:  # noted, so that one run shows every operation's fault
                failures[operation.label, repr(error)[:100]] = ascii((case.query, case.body))
            transaction.set_rollback(True)

    for result in schema.get_all_operations():
        operation = result.ok()
        working = [*working_requests(site, operation)]
        probe(operation, GenerationMode.POSITIVE)
        if operation.body or operation.query:
            probe(operation, GenerationMode.NEGATIVE)
    print(f"{statuses.total():,} requests: {dict(statuses)}")
    assert not failures, "\n".join(map(str, failures.items()))
    assert {200, 202, 204, 400} <= set(statuses) <= set(range(500))
