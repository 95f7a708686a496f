import numpy as np
import pytest
from django.core.exceptions import PermissionDenied

from cohorts import domain
from cohorts.errors import InputError
from cohorts.models import Cohort
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_cohort, make_scores
from tests.cohorts.samples import make_frame, make_schema

pytestmark = pytest.mark.django_db


def stored(file_store):
    return [path for path in file_store.rglob("*") if path.is_file()]


def test_a_cohort_comes_back_as_it_was_stored():
    frame = make_frame()
    frame.loc[0, "accepted"] = "B"
    schema = make_schema(leave_out=["B"])
    cohort = Cohort.objects.get(pk=make_cohort(frame=frame, schema=schema).pk)
    dataset = cohort.load_dataset()
    assert cohort.schema == schema
    assert dataset.frame.equals(frame[1:].reset_index(drop=True))
    assert dataset.row_numbers[0] == 2
    assert list(cohort.groups.items()) == [
        ("age", ["under 50", "50 and over"]),
        ("gender", ["Male", "Female"]),
        ("race", ["Other", "Black"]),
    ]
    values, held_out = cohort.scores.get().load()
    assert values.tolist() == frame["arp"][1:].tolist()
    assert held_out.all()


def test_scores_are_audited_on_their_held_out_rows():
    scores = make_scores(held_out=np.arange(600) < 200)
    assert scores.audit["rows"] == scores.held_out_count == 200
    assert scores.audit["yes_share"] == (scores.load().values[:200] >= 0.5).mean()


def test_a_failure_while_storing_leaves_nothing(file_store, monkeypatch):
    def fail(*arguments, **details):
        raise OSError("No space left")

    monkeypatch.setattr(domain, "record", fail)
    with pytest.raises(OSError):
        make_cohort()
    assert not Cohort.objects.exists()
    assert stored(file_store) == []


def test_a_purge_removes_every_file_and_keeps_the_gaps(
    file_store, django_capture_on_commit_callbacks
):
    cohort = make_cohort()
    dataset, audit = cohort.load_dataset(), cohort.scores.get().audit
    stale = Cohort.objects.get()
    assert len(stored(file_store)) == 2
    with django_capture_on_commit_callbacks(execute=True):
        domain.purge_cohort(cohort=cohort, user=cohort.owner)
    assert cohort.scores.get().audit == audit
    with pytest.raises(InputError, match="purged"):
        cohort.load_dataset()
    with pytest.raises(InputError, match="purged"):
        domain.store_scores(
            cohort=stale, name="Late", values=dataset.scores, threshold=0.5, dataset=dataset
        )
    assert stored(file_store) == []


def test_deleting_removes_the_files(file_store, django_capture_on_commit_callbacks):
    cohort = make_cohort()
    with django_capture_on_commit_callbacks(execute=True):
        domain.delete_cohort(cohort=cohort, user=cohort.owner)
    assert not Cohort.objects.exists()
    assert stored(file_store) == []


@pytest.mark.parametrize("action", [domain.purge_cohort, domain.delete_cohort])
def test_an_editor_may_neither_purge_nor_delete(action):
    cohort, editor = make_cohort(), make_user()
    cohort.editors.add(editor)
    with pytest.raises(PermissionDenied):
        action(cohort=cohort, user=editor)
