import numpy as np
import pandas as pd
import pytest

from survey.models import Rating
from survey.quality import exclude, restore
from survey.studies.importing import import_ratings
from survey.studies.ratings import (
    people_frame,
    ratings_checksum,
    ratings_frame,
    standing_counts,
    tuples_frame,
)
from tests.survey.factories import add_ratings, make_ratings, make_study

pytestmark = pytest.mark.django_db


def test_ratings_come_back_as_stored_with_their_tuples_gaps():
    study = make_study()
    given = make_ratings(study, 3)
    import_ratings(study=study, frame=given)

    frame = ratings_frame(study, with_ids=True)

    columns = ["tuple", "attribute", "rating"]
    pd.testing.assert_frame_equal(frame[columns], given[columns], check_dtype=False)
    assert list(frame["participant"].unique()) == [
        str(person) for person in study.participants.order_by("pk")
    ]
    assert Rating.objects.get(pk=frame["rating_id"][5]).value == frame["rating"][5]
    line = frame.query("tuple == 2 and attribute == 'race'").filter(like="gap_").iloc[0]
    np.testing.assert_array_equal(line, np.array(study.tuples.get(number=2).gaps["race"], float))
    assert frame.query("attribute == 'overall'").filter(like="gap_").isna().all(axis=None)


def test_tuples_list_the_rows_that_give_their_gaps():
    study = make_study()
    line = tuples_frame(study).query("tuple == 3 and attribute == 'age'").iloc[0]

    rows = study.cohort.load_dataset().frame.iloc[[int(n) - 1 for n in line["rows"].split()]]

    yes, young = rows["arp"] >= 0.5, rows["age"] < 50
    assert line["gap_SP"] == pytest.approx(yes[young].mean() - yes[~young].mean())
    assert line["yes_share"] == pytest.approx(yes.mean())


def test_a_study_without_ratings_gives_empty_frames():
    study = make_study()
    assert ratings_frame(study).shape == (0, 12)
    assert people_frame(study).shape == (0, 6)
    assert standing_counts(study) == {}


def test_an_exclusion_changes_frames_and_checksum_until_it_is_undone():
    study = make_study()
    first, second, _ = add_ratings(study, 3)
    before = ratings_checksum(study)

    exclude(participant=first, reason="Test", user=study.owner)
    without_first = ratings_checksum(study)
    assert str(first) not in {*ratings_frame(study).participant, *people_frame(study).participant}
    assert standing_counts(study) == {"included": 2, "excluded": 1}

    restore(participant=first, reason="Mistake", user=study.owner)
    assert ratings_checksum(study) == before
    exclude(participant=second, reason="Test", user=study.owner)
    assert len({before, without_first, ratings_checksum(study)}) == 3


def test_people_have_their_answers_in_words():
    study = make_study()
    add_ratings(study, 2)
    people = people_frame(study)
    assert people["role"][1] == "A member of the public"
    assert people["age"].isna().all()
