"""Prolific's ids, codes, signed links (against keys served here) and export."""

import json
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from threading import Thread

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from cohorts.errors import InputError
from cohorts.reading import read_table
from survey.models import Participant
from survey.participation import prolific
from survey.quality import included_participants, restore
from tests.survey.participation.fieldwork import dealt, open_channel, open_study, row_of, visit

pytestmark = pytest.mark.django_db
IDS = {"PROLIFIC_PID": "5f" * 12, "STUDY_ID": "study", "SESSION_ID": "session"}


def arrive(channel, name="abc", session="s1"):
    return visit(f"{channel.get_absolute_url()}?PROLIFIC_PID={name}&SESSION_ID={session}")


def code_link(code):
    return f'href="https://app.prolific.com/submissions/complete?cc={code}"'


def test_ids_arrive_under_the_researchers_names_in_any_form(rf):
    channel = open_channel(kind="prolific", participant_parameter="pid")
    url = prolific.study_url(channel, rf.get("/"))
    assert url.endswith(
        "/?pid={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    )

    person = visit(channel.get_absolute_url() + "?pid=Preview-1&STUDY_ID=st&SESSION_ID=se")

    assert code_link(channel.code_completed) in person.finish().html
    ids = Participant.objects.values_list("recruiter_id", "recruiter_study", "recruiter_session")
    assert list(ids) == [("Preview-1", "st", "se")]


@pytest.mark.parametrize("name", ["", "{{%PROLIFIC_PID%}}", "a%00b", "x" * 101])
def test_a_link_without_a_usable_id_is_refused(name):
    assert arrive(open_channel(kind="prolific"), name).page.status == 404


def test_the_id_resumes_on_any_device_but_is_paid_once():
    channel = open_channel(kind="prolific")
    arrive(channel).walk_to_tuples()
    again = arrive(channel)
    assert again.page.title == "Case 1 of 3"
    again.finish()

    assert code_link(channel.code_completed) in arrive(channel).page.html
    assert arrive(channel, session="s2").page.title == "You have already taken part"


def test_failing_comprehension_twice_leads_to_a_return():
    channel = open_channel(kind="prolific")
    person = arrive(channel)
    person.walk_until(lambda page: "check_task" in page.html)
    person.submit(check_task="2")

    assert code_link(channel.code_other) in person.submit(check_task="3").html
    assert (row_of(person).status, sum(dealt(channel.study))) == ("turned_away", 0)
    assert arrive(channel).page.title == "The study ends here"


@pytest.mark.parametrize(
    ("failures", "code"), [(1, "code_completed"), (2, "code_failed_attention")]
)
def test_it_takes_two_failed_attention_checks(failures, code):
    channel = open_channel(kind="prolific")
    person = arrive(channel)
    for _ in range(failures):
        person.walk_until(lambda page: 'name="attention"' in page.html)
        person.submit(attention="4")

    assert code_link(getattr(channel, code)) in person.finish().html
    assert row_of(person).failed_attention == (failures == 2)


def test_a_full_quota_gives_the_screened_out_code():
    channel = open_channel(open_study(quotas={"age": {"65+": 0}}), kind="prolific")
    person = arrive(channel)
    person.submit()
    assert code_link(channel.code_screened_out) in person.submit(about_age="65+").html


@pytest.fixture(scope="module")
def key_server():
    key = rsa.generate_private_key(65537, 2048)
    public = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True)

    class Keys(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/jwks.json" else 503)
            self.end_headers()
            self.wfile.write(json.dumps({"keys": [public | {"kid": "one", "use": "sig"}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Keys) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield key, f"http://127.0.0.1:{server.server_port}/jwks.json"
        server.shutdown()


@pytest.fixture
def signed_link(key_server, settings, monkeypatch):
    own_key, settings.PROLIFIC_KEYS_URL = key_server
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    channel = open_channel(kind="prolific", signed_links=True)
    address = channel.get_absolute_url()

    def link(*, key=own_key, algorithm="RS256", query="", **changes):
        claims = {"exp": time.time() + 120, "aud": f"http://testserver{address}", "prolific": IDS}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        token = jwt.encode(claims, key, algorithm, headers={"kid": "one"})
        return f"{address}?prolific_token={token}{query}"

    link.channel = channel
    return link


def test_a_signed_link_outlasts_its_token(signed_link):
    person = visit(signed_link())
    assert "prolific_token" not in person.page.url

    person.finish()

    assert row_of(person).recruiter_id == IDS["PROLIFIC_PID"]


def test_the_audience_is_a_setting(signed_link):
    signed_link.channel.audience = "our-workspace"
    signed_link.channel.save()
    assert visit(signed_link(aud="our-workspace")).page.status == 200
    assert visit(signed_link()).page.status == 404


def test_links_that_are_not_properly_signed_are_refused(signed_link):
    address = signed_link.channel.get_absolute_url()
    links = [
        signed_link(exp=time.time() - 120),
        signed_link(exp=None),
        signed_link(aud="another study"),
        signed_link(prolific=None),
        signed_link(prolific="text"),
        signed_link(key=rsa.generate_private_key(65537, 2048)),
        signed_link(key=None, algorithm="none"),
        signed_link(query="&PROLIFIC_PID=someone-else"),
        f"{address}?PROLIFIC_PID=abc",
        f"{address}?ticket=made-up",
    ]
    assert [visit(link).page.status for link in links] == [404] * len(links)


def test_when_the_keys_cannot_be_fetched_people_are_asked_to_retry(signed_link, settings):
    settings.PROLIFIC_KEYS_URL += "?down"
    assert visit(signed_link()).page.status == 503


def reconcile(study, text):
    frame = read_table(BytesIO(text.encode()), name="export.csv", as_text=True)
    return prolific.reconcile(study=study, frame=frame, user=study.owner)


def test_returned_submissions_leave_the_analysis_for_good():
    channel = open_channel(kind="prolific")
    study = channel.study
    for name in ("kept", "returned", "revoked", "retook", "absent"):
        arrive(channel, name).finish()

    result = reconcile(
        study,
        "Submission id,participant ID,Status,Age\n"
        "s1,KEPT,Awaiting review,31\ns1,returned,RETURNED,40\n"
        "s1,revoked,APPROVED,CONSENT_REVOKED\ns1,retook,APPROVED,DATA_EXPIRED\n"
        "s0,retook,RETURNED,50\ns1,stranger,TIMED-OUT,22\n",
    )
    reconcile(study, "Participant id,Status\nreturned,AWAITING REVIEW\n")

    assert result == prolific.Reconciliation(
        matched=4, returned=2, only_in_export=1, only_in_study=1
    )
    included = included_participants(study).values_list("recruiter_id", flat=True)
    assert set(included) == {"kept", "retook", "absent"}
    assert sum(dealt(study)) == 9
    with pytest.raises(InputError, match="takes consent back"):
        person = Participant.objects.get(recruiter_id="returned")
        restore(participant=person, reason="Complete", user=study.owner)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Participant id,Age\nabc,3\n", "Status"),
        ("Participant id,Status\nabc,RETURNED\nxyz,GONE\n", "Row 2"),
        ("Participant id,Status\nxyz,RETURNED\n", "right export"),
    ],
)
def test_a_bad_export_changes_nothing(text, cause):
    channel = open_channel(kind="prolific")
    arrive(channel).submit()
    with pytest.raises(InputError, match=cause):
        reconcile(channel.study, text)
    assert not Participant.objects.get().returned
