from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from survey.models import Participant
from survey.studies.channels import open_channel
from survey.studies.monitor import fieldwork
from survey.studies.preparing import update_study
from survey.studies.ratings import standing_counts
from tests.survey.factories import add_ratings, make_study
from tests.survey.participation.fieldwork import visit
from tests.survey.studies.pages import submit, text, upload, url


def test_the_monitor_counts_arrivals_drop_off_times_and_shares(client, study):
    update_study(
        study=study, user=study.owner, changes={"target_shares": {"role": {"public": 0.2}}}
    )
    add_ratings(study, 3)
    plan = [{"page": "background"}, {"page": "tuple"}, {"page": "tuple"}, {"page": "end"}]
    long_ago = timezone.now() - timedelta(hours=1)
    for fields in (
        {"page": "tuple", "tuples_rated": 1, "page_seconds": [10, 20]},
        {"page": "tuple", "tuples_rated": 1, "page_seconds": [30, 40], "last_seen_at": long_ago},
        {"status": "completed", "rated_all": True, "page_seconds": [50, 60, 10], "speeding": True},
        {"status": "turned_away", "failed_comprehension": True},
    ):
        Participant.objects.create(study=study, channel=study.channels.get(), plan=plan, **fields)

    seen = fieldwork(study)

    assert (seen.total.started, seen.total.completed, seen.total.included) == (7, 4, 3)
    assert [(row.name, row.started) for row in seen.channels] == [("Open link", 4), ("Imported", 3)]
    assert [(p.name, p.here_now, p.stopped, p.median_seconds) for p in seen.pages] == [
        ("Background", 0, 0, 30),
        ("Comprehension checks", 0, 1, None),
        ("Tuple 1", 0, 0, 40),
        ("Tuple 2", 1, 1, 10),
    ]
    assert {key: n for key, n in seen.standings.items() if n} == standing_counts(study)
    assert (seen.flags["speeding"], seen.flags["failed_comprehension"]) == (1, 1)
    assert (sum(day.started for day in seen.days), seen.balance.most) == (4, 1)
    assert "A member of the public133%20%" in text(client.get(url("monitor", study)))


@pytest.mark.parametrize("page", ["list", "detail", "monitor", "participants", "downloads"])
def test_pages_make_no_more_queries_as_data_grows(client, study, page):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert client.get(url(page) if page == "list" else url(page, study)).status_code == 200
        return len(made)

    add_ratings(study, 1)
    few = queries()
    add_ratings(study, 60, prefix="more", each=1)
    open_channel(study=study, user=study.owner, kind="prolific")
    make_study(scores=study.scores)
    assert queries() == few


def test_a_participant_is_found_excluded_and_restored(client, study):
    person, _ = add_ratings(study, 2)
    address = url("participant", study, person)

    assert "required" in text(client.post(address, {"exclude": "", "reason": " "}))
    assert "Took it twice" in text(submit(client, address, exclude="", reason="Took it twice"))
    for query in ({"standing": "excluded"}, {"find": str(person).lower()}):
        listed = client.get(url("participants", study, **query)).context["rows"]
        assert listed == [(person, "Excluded by a researcher")]

    submit(client, address, restore="", reason="A different person after all")
    assert standing_counts(study) == {"included": 2}


def test_reconciling_takes_returned_submissions_out(client, study):
    channel = open_channel(study=study, user=study.owner, kind="prolific", tuples_each=3)
    for name in ("007", "7"):
        visit(f"{channel.get_absolute_url()}?PROLIFIC_PID={name}").finish()
    export = upload("Submission id,Participant id,Status\na,007,RETURNED\nb,7,APPROVED\n")
    assert "1 of them returned" in text(submit(client, url("reconcile", study), file=export))
    assert standing_counts(study) == {"included": 1, "returned": 1}


def test_empty_pages_say_what_to_do(client, draft):
    for page in ("monitor", "participants"):
        assert "until the study is launched" in text(client.get(url(page, draft)))
