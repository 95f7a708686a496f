import io
import zipfile

import pandas as pd
import pytest

from accounts.models import AuditEntry
from survey.design.formats import check_ratings
from survey.models import Participant, Rating
from survey.quality import exclude
from survey.studies.exports import TABLES
from survey.studies.ratings import ratings_frame
from tests.accounts.factories import make_user
from tests.survey.factories import add_ratings, make_study
from tests.survey.participation.fieldwork import visit
from tests.survey.studies.pages import text, url


def download(client, study, table, **options):
    response = client.get(url("export", study, table, **options))
    assert response.streaming
    return response, b"".join(response.streaming_content)


def table(client, study, name, **options):
    return pd.read_csv(io.BytesIO(download(client, study, name, **options)[1]))


@pytest.fixture
def people(study):
    """One who took part here, then an included, an excluded and a returned one."""
    visit(study.channels.get()).finish()
    people = add_ratings(study, 3)
    Participant.objects.filter(pk=people[0].pk).update(recruiter_id="5f3a", comment="=1+1")
    exclude(participant=people[2], reason="Duplicate", user=study.owner)
    Participant.objects.filter(pk=people[3].pk).update(returned=True)
    Rating.objects.filter(participant=people[0], position=2, attribute="age").update(value=None)
    return people


def test_the_long_file_is_what_a_fit_reads_in_any_batches(client, study, people, monkeypatch):
    whole = ratings_frame(study)
    monkeypatch.setattr("survey.studies.ratings.PEOPLE_PER_BATCH", 1)
    exported = table(client, study, "ratings")
    pd.testing.assert_frame_equal(check_ratings(exported), check_ratings(whole))
    assert len(exported) == 40 + 16


def test_the_wide_file_follows_each_persons_own_order(client, study, people):
    wide = table(client, study, "ratings-wide").set_index("participant")

    assert list(wide.index) == [str(people[0]), str(people[1])]
    for rating in people[0].ratings.select_related("tuple"):
        line = wide.loc[str(people[0])]
        assert line[f"tuple_{rating.position}"] == rating.tuple.number
        given = line[f"{rating.attribute}_{rating.position}"]
        assert pd.isna(given) if rating.value is None else given == rating.value
    assert wide.loc[str(people[1])].filter(like="tuple_").dropna().tolist() == [1, 2, 3, 4]


def test_counts_and_exclusions_agree_on_page_header_note_and_log(client, study, people):
    response, content = download(client, study, "everything")
    archive = zipfile.ZipFile(io.BytesIO(content))
    rated = pd.read_csv(archive.open("ratings.csv"))["rating"].count()
    note = archive.read("README.txt").decode()

    assert "Participants: 2 of the 4 on record" in note
    assert f"Ratings: {rated}, and {56 - rated} blank" in note
    for said in (note, text(client.get(url("downloads", study)))):
        assert "Excluded by a researcher: 1" in said
        assert "Returned on Prolific: 1" in said
    assert response["Fairsay-Left-Out"] == "returned=1, excluded=1"
    assert AuditEntry.objects.get(action="export study data").details["people"] == 2


def test_ids_and_free_text_come_only_when_an_editor_asks(client, study, people):
    for name in TABLES:
        content = download(client, study, name)[1]
        assert b"5f3a" not in content and b"1+1" not in content

    asked = table(client, study, "participants", recruiter_ids="true", comments="true")
    assert asked.loc[0, ["recruiter_id", "comment"]].tolist() == ["5f3a", "'=1+1"]

    study.viewers.add(viewer := make_user())
    client.force_login(viewer)
    assert client.get(url("export", study, "participants", comments="true")).status_code == 403


def test_those_left_out_can_be_added_but_never_one_who_returned(client, study, people):
    exported = table(client, study, "ratings", left_out="true")
    standings = exported.groupby("participant", sort=False)["standing"].first()
    assert standings.tolist() == ["included", "included", "excluded"]


def test_the_codebook_explains_every_column_even_of_an_empty_study(client, researcher):
    study = make_study(researcher, simulated=True)
    codebook = table(client, study, "codebook")
    for name in ("ratings", "ratings-wide", "participants", "tuples"):
        columns = table(client, study, name, recruiter_ids="true", comments="true").columns
        described = codebook[
            [name in files.split(", ") or files == "all" for files in codebook.files]
        ]
        assert set(columns) <= set(described["column"])
    values = codebook.set_index("column")["values"]
    assert values["rating"].startswith("1 = Completely unfair; 2 = Moderately unfair")
    assert "gender = Male minus Female" in values["gap_SP"]
    assert table(client, study, "tuples")["simulated"].all()


def test_the_people_shown_give_each_tuples_gaps_and_need_the_cohort(client, study):
    shown = table(client, study, "shown")
    assert set(study.person_columns) < set(shown)
    rates = shown.groupby(["tuple", "group_age"])["predicted"].mean().unstack()
    gaps = table(client, study, "tuples").query("attribute == 'age'")["gap_SP"]
    assert list(rates["under 50"] - rates["50 and over"]) == pytest.approx(list(gaps), nan_ok=True)

    client.force_login(editor := make_user())
    study.editors.add(editor)
    assert client.get(url("export", study, "shown")).status_code == 403
