import pandas as pd
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cohorts.errors import InputError
from cohorts.storing import load_frame
from jobs.models import Job
from survey.models import Participant, Rating, RatingImport
from survey.participation.privacy import withdraw
from survey.studies.domain import close_study, delete_study, lock_study
from survey.studies.importing import import_ratings, remove_import
from survey.studies.mapping import BLANK, Questionnaire, propose_columns, propose_points
from survey.studies.ratings import ratings_checksum, ratings_frame
from tests.survey.factories import make_ratings
from tests.survey.participation.fieldwork import visit
from tests.survey.studies import exports_of_tools as tools
from tests.survey.studies.pages import submit, text, upload, url

HEADER = "participant,tuple,attribute,rating\n"
ASKED = Questionnaire(9, {"overall": [], "age": [], "donor_age": []}, {"Fair": 7}, 7, {"age": []})


@pytest.fixture
def bring(client, study, run_jobs):
    """Upload a file, accept what is proposed, and return what the last page says."""

    def bring(content, answers=None, **fields):
        page = client.post(url("imports", study), {"file": upload(content), **fields}, follow=True)
        if page.request["PATH_INFO"].endswith("/columns/"):
            page = submit(client, page.request["PATH_INFO"])
            page = submit(client, page.request["PATH_INFO"], answers)
        return text(client.get(page.request["PATH_INFO"]) if run_jobs() else page)

    return bring


def stored(study):
    order = ("tuple__number", "-attribute")
    return [
        list(person.ratings.order_by(*order).values_list("value", flat=True))
        for person in study.participants.order_by("pk")
    ]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(tools.QUALTRICS, id="qualtrics"),
        pytest.param(tools.QUALTRICS_LEGACY.replace(",", "\t").encode("utf-16"), id="legacy-tsv"),
        pytest.param(tools.LIMESURVEY, id="limesurvey"),
        pytest.param(tools.GOOGLE_FORMS.encode("cp1252"), id="google-forms"),
        pytest.param(
            tools.GOOGLE_FORMS.replace(",4,", ",4.0E+00,").replace(",2,", ",2e0,"), id="exponent"
        ),
    ],
)
def test_each_tools_export_gives_the_same_ratings_once(bring, study, content):
    assert "Added 7 ratings by 2 people" in bring(content)
    assert stored(study) == tools.RATINGS
    assert [item.dealt for item in study.tuples.all()[:3]] == [2, 2, 0]

    assert "Added 0 ratings by 0 people. 2 were here already" in bring(content)
    assert stored(study) == tools.RATINGS


@pytest.mark.parametrize("name", ["QUALTRICS", "QUALTRICS_LEGACY", "LIMESURVEY", "GOOGLE_FORMS"])
def test_addresses_names_and_places_are_never_stored(client, study, name):
    client.post(url("imports", study), {"file": upload(getattr(tools, name))})
    waiting = RatingImport.objects.get()
    kept = load_frame(waiting.file).to_csv() + str(waiting.summary)
    assert "Slightly" in kept or ",4," in kept
    assert not any(private in kept for private in ("192.0.2", "example.org", "Example", "51."))


def test_previews_and_partials_are_counted_and_demographics_kept(bring, study):
    assert "Left out: 1 preview or test, and 1 unfinished" in bring(tools.QUALTRICS)
    assert [person.demographics for person in study.participants.order_by("pk")] == [
        {"role": "public"},
        {},
    ]
    assert not RatingImport.objects.get().file


def test_a_later_export_adds_only_the_new_respondents(bring, study):
    bring(tools.GOOGLE_FORMS)
    resaved = tools.GOOGLE_FORMS.replace("2026/03/01 10:05:09 AM GMT+1", "3/1/2026 9:05")
    assert "by 1 person. 2 were here" in bring(resaved + "3/2/2026 8:30,,5,4,1,6\n")


@pytest.mark.parametrize(
    "later",
    [
        pytest.param(
            "Timestamp,t1_age,Remarks\n10:05,3,Too long\n10:12,5,\n10:30,4,Ask ann@example.org\n",
            id="a newcomer's remark has the column dropped",
        ),
        pytest.param("Timestamp,t1_age\n10:05,3\n10:12,5\n10:30,4\n", id="the column is deleted"),
    ],
)
def test_respondents_with_no_id_are_known_whatever_else_the_file_holds(bring, study, later):
    bring("Timestamp,t1_age,Remarks\n10:05,3,Too long\n10:12,5,\n")
    bring(later)
    assert stored(study) == [[3], [5], [4]]


def test_codes_out_of_order_wait_for_the_researcher(bring, study):
    content = "id,t1_age\na,1\nb,2\nc,8\n"
    assert "This field is required" in bring(content)
    assert not Rating.objects.exists()
    bring(content, {"point_0": 1, "point_1": 7, "point_2": 4})
    assert stored(study) == [[1], [7], [4]]


@pytest.mark.parametrize(
    ("answers", "points"),
    [
        (["1", "7.0", "FAIR", "n/a", "3 - so-so"], [1, 7, 7, BLANK, 3]),
        (["0", "1", "6"], [None, None, None]),
        (["2.5", "Meh", "1 Fair"], [None, None, 7]),
    ],
)
def test_answers_are_proposed_only_where_they_are_clear(answers, points):
    assert list(propose_points(answers, ASKED).values()) == points


@pytest.mark.parametrize(
    ("columns", "targets", "by_order"),
    [
        (["Tuple 4: Donor age", "4_Q1 age", "age"], [(4, "donor_age"), (4, "age"), None], False),
        (["Q1", "Q2", "Q3"], [(1, "overall"), (1, "age"), (1, "donor_age")], True),
        (["Q1", "Q2"], [None, None], False),
    ],
)
def test_columns_are_proposed_by_name_or_else_by_order(columns, targets, by_order):
    proposal, ordered = propose_columns(pd.DataFrame("3", [0], columns), {}, ASKED)
    assert ([proposal.get(name) for name in columns], ordered) == (targets, by_order)


@pytest.mark.parametrize(
    "content",
    [
        "Ratings from site B\n\nParticipant; Tuple ;ATTRIBUTE;Rating\n007;1;Age;3,0\n\n7;1;age;5\n",
        (HEADER + "007,1.0,age,3\r\n7,1,age,5\r\n").encode("utf-16"),
    ],
)
def test_our_format_as_people_save_it(bring, study, content):
    bring(content)
    assert stored(study) == [[3], [5]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "a,1,age,3\nb,1,age,9\n", "row 2: 'rating' is"),
        (HEADER + "a,1,age,3\nb,13,age,2\n", "this study has tuples 1 to 12"),
        (HEADER + "a,1,age,3\nb,1,height,2\n", 'asks about "overall", "age"'),
        (HEADER + "a,1,age,3\na,1,age,4\n", "two different ratings of tuple 1"),
        (HEADER[:-1] + ",gap_SP,gap_AE\na,1,age,3,0.987,0.1\n", "of other tuples"),
        (HEADER[:-1] + ",gap_SP\na,1,age,3,0.987\n", "of other tuples"),
        ("tuple,attribute,rating\n1,age,3\n", 'no column "participant"'),
        ("id,t1_age\na,3\na,4\n", "twice"),
        ("name,email\nAnn,ann@example.org\n", "no column of ratings"),
        ("", "empty"),
    ],
)
def test_a_bad_file_names_its_fault_and_stores_no_rating(bring, content, cause):
    assert cause in bring(content)
    assert not Participant.objects.exists()


def test_the_same_id_with_other_ratings_needs_a_source(bring, study):
    bring(HEADER + "1,1,age,3\n")
    assert "name its source" in bring(HEADER + "1,2,age,5\n")
    bring(HEADER + "1,2,age,5\n", source="Site B")
    assert stored(study) == [[3], [5]]


@pytest.mark.parametrize("table", ["ratings", "ratings-wide"])
def test_a_studys_own_export_adds_nothing(client, bring, study, table):
    visit(study.channels.get()).finish()
    export = b"".join(client.get(url("export", study, table)).streaming_content)
    assert "0 people. 1 was here already" in bring(export)


def test_an_old_export_does_not_bring_back_someone_who_withdrew(client, bring, study):
    for seed in range(2):
        visit(study.channels.get(), seed=seed).finish()
    export = client.get(url("export", study, "ratings")).getvalue()
    withdraw(participant=study.participants.first())
    assert "withdrew or was removed" in bring(export)
    assert study.participants.count() == 1


@pytest.mark.parametrize("erase", ["discard", "lock", "delete"])
def test_an_id_quoted_by_a_failed_import_goes_with_its_file(bring, study, erase):
    assert "pid-77" in bring(HEADER + "pid-77,1,age,3\npid-77,1,age,4\n")
    close_study(study=study, user=study.owner)
    if erase == "discard":
        remove_import(upload=RatingImport.objects.get(), user=study.owner)
    else:
        {"lock": lock_study, "delete": delete_study}[erase](study=study, user=study.owner)
    assert "pid-77" not in str(list(Job.objects.values()))


def test_trying_an_import_again_erases_the_earlier_error(client, bring, study):
    bring("id,t1_age\npid-77,3\n")
    assert "pid-77" in bring("id,t1_age\npid-77,4\n")
    submit(client, url("import_answers", study, RatingImport.objects.last().pk))
    assert "pid-77" not in str(list(Job.objects.values()))


def test_an_import_can_be_undone(client, bring, study):
    before = ratings_checksum(study)
    bring(tools.LIMESURVEY)
    client.post(url("drop_import", study, RatingImport.objects.get()))
    assert (ratings_checksum(study), Rating.objects.count()) == (before, 0)
    assert {item.dealt for item in study.tuples.all()} == {0}


@pytest.mark.parametrize("whole_study", [False, True])
def test_ratings_are_deleted_without_being_joined_to_themselves(study, whole_study):
    import_ratings(study=study, frame=make_ratings(study, 2))
    close_study(study=study, user=study.owner)
    with CaptureQueriesContext(connection) as made:
        if whole_study:
            delete_study(study=study, user=study.owner)
        else:
            remove_import(upload=RatingImport.objects.get(), user=study.owner)
    deletions = [q["sql"] for q in made if q["sql"].startswith('DELETE FROM "survey_rating" ')]
    assert {sql.count('FROM "survey_rating"') for sql in deletions} == {1}


def test_the_quality_rule_judges_imported_people_too(study):
    frame = make_ratings(study, 2, each=6)
    frame.loc[frame["participant"] == "r0", "rating"] = 4
    import_ratings(study=study, frame=frame)
    assert ratings_frame(study)["participant"].nunique() == 1


def test_importing_freezes_a_draft_and_a_locked_study_refuses(draft):
    import_ratings(study=draft, frame=make_ratings(draft, 1))
    assert draft.status == "paused"
    close_study(study=draft, user=draft.owner)
    lock_study(study=draft, user=draft.owner)
    with pytest.raises(InputError, match="locked"):
        import_ratings(study=draft, frame=make_ratings(draft, 1))


def test_one_written_answer_neither_hides_a_column_of_ratings_nor_is_stored(bring, study):
    content = tools.GOOGLE_FORMS.replace("I can’t tell", "ask me at ann@example.org")
    assert "Added 7 ratings by 2 people" in bring(content, {"point_0": str(BLANK)})
    assert stored(study) == tools.RATINGS
    assert "example.org" not in str(RatingImport.objects.get().summary)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("simulated", "TRUE", "holds simulated ratings"), ("standing", "excluded", "were left out")],
)
def test_ratings_marked_as_not_counting_are_refused(bring, study, column, value, message):
    assert message in bring(f"{HEADER.strip()},{column}\nr1,1,age,3,{value}\n")
    assert stored(study) == []


def test_a_large_file_is_read_by_its_job_and_then_erased(bring, study, monkeypatch):
    monkeypatch.setattr("survey.studies.uploads.READ_AT_ONCE_BYTES", 0)
    assert "Added 2 ratings by 1 person" in bring(HEADER + "007,1,overall,3\n007,1,age,2\n")
    assert stored(study) == [[3, 2]]
    assert not RatingImport.objects.get().file
