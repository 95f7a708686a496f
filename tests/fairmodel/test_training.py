import numpy as np
import pytest
from django.core.exceptions import PermissionDenied

from accounts.models import AuditEntry
from cohorts.domain import delete_cohort, purge_cohort
from cohorts.errors import InputError
from fairmodel import domain, tasks
from fairmodel.lineage import card_text, lineage, out_of_date_among
from fairmodel.models import Predictor, Run
from fairmodel.stored import open_predictor
from fairmodel.version import code_version
from jobs.models import Job
from jobs.queue import cancel_job
from survey.studies.domain import close_study, delete_study
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_cohort
from tests.cohorts.samples import make_schema
from tests.fairmodel.conftest import WEIGHTS
from tests.fairmodel.factories import make_predictor
from tests.survey.factories import add_ratings, make_study


def test_a_predictors_scores_are_its_own_and_start_the_next_study(retrained, cohort):
    dataset, scores = cohort.load_dataset(), retrained.scores.load()
    own = open_predictor(retrained).predict(dataset.frame)
    assert np.array_equal(scores.values, own["score"])
    assert np.array_equal(scores.values >= retrained.scores.threshold, own["decision"])
    right = (own["decision"] == dataset.y)[scores.held_out]
    assert len(right) == retrained.comparison["rows"]
    assert right.mean() == pytest.approx(retrained.headline["accuracy"], abs=1e-4)

    study = make_study(scores=retrained.scores, tuples=5)
    assert all(scores.held_out[shown.rows].all() for shown in study.tuples.all())


def test_a_double_click_starts_one_run(cohort, researcher, run_jobs):
    first, second = (domain.start_baseline(cohort=cohort, user=researcher, epochs=2) for _ in "12")
    assert first == second
    assert AuditEntry.objects.filter(action="train baseline").count() == 1
    assert run_jobs() == 1

    again = domain.start_baseline(cohort=cohort, user=researcher, epochs=2)
    blind = domain.start_baseline(cohort=cohort, user=researcher, epochs=2, blind=True)
    assert [str(run) for run in (first, again, blind)] == ["Baseline 1", "Baseline 2", "Baseline 3"]


def test_only_admins_train_with_weights_and_only_editors_train_at_all(cohort, researcher):
    with pytest.raises(PermissionDenied):
        domain.start_retraining(cohort=cohort, user=researcher, weights=WEIGHTS)
    cohort.viewers.add(viewer := make_user())
    with pytest.raises(PermissionDenied):
        domain.start_baseline(cohort=cohort, user=viewer)
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ({}, "needs weights"),
        ({"weights": {}}, "above zero"),
        ({"weights": {"age": {"SP": 0}}}, "all zero"),
        ({"weights": {"height": {"SP": 1}}}, "height"),
        ({"weights": WEIGHTS, "budget": 97}, "budget"),
        ({"weights": WEIGHTS, "split": "date", "split_column": "day"}, '"day"'),
        ({"weights": WEIGHTS, "use_importance": True}, "importance"),
    ],
)
def test_a_hopeless_request_is_refused_before_any_job(cohort, admin, request_, reason):
    with pytest.raises(InputError, match=reason):
        domain.start_retraining(cohort=cohort, user=admin, **request_)
    assert not Job.objects.exists()
    assert not Run.objects.exists()


def test_weights_without_signal_or_from_other_groups_are_refused(fit, cohort, admin):
    with pytest.raises(InputError, match="no signal"):
        domain.start_retraining(cohort=cohort, user=admin, fit=fit, attributes=["race"])
    other = make_cohort(schema=make_schema(attributes={"age": {"column": "age", "cuts": [40]}}))
    with pytest.raises(InputError, match="learned on the groups"):
        domain.start_retraining(cohort=other, user=admin, fit=fit)


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_run_stopped_while_publishing_leaves_nothing(
    cohort, researcher, run_jobs, monkeypatch, stored_files, ending
):
    before = stored_files()
    run = domain.start_baseline(cohort=cohort, user=researcher, epochs=2)
    zipped = tasks.zipped

    def cancel_at_the_last_moment(files):
        cancel_job(job=run.job, user=researcher)
        return zipped(files)

    if ending == "cancelled":
        monkeypatch.setattr(tasks, "zipped", cancel_at_the_last_moment)
    else:
        monkeypatch.setattr(tasks, "code_version", lambda: 1 / 0)
    run_jobs()

    run = Run.objects.get()
    assert (run.job.status, run.report, run.predictor) == (ending, None, None)
    assert not Predictor.objects.exists()
    assert cohort.scores.count() == 1  # the table's own
    assert stored_files() == before


def test_a_picked_point_becomes_a_predictor_on_the_same_held_out_rows(retrained, admin, run_jobs):
    run = retrained.run
    other = run.predictors.exclude(pk=retrained.pk).order_by("point").last()
    assert list(Predictor.objects.visible_to(admin)) == [retrained]
    with pytest.raises(PermissionDenied):
        domain.pick_point(run=run, point=other.point, user=run.cohort.owner)
    with pytest.raises(InputError, match="no such point"):
        domain.pick_point(run=run, point=99, user=admin)

    domain.pick_point(run=run, point=other.point, user=admin)
    run_jobs()

    picked = run.predictor
    assert (picked, picked.picked_by) == (other, admin)
    scores, first = picked.scores.load(), retrained.scores.load()
    assert np.array_equal(scores.held_out, first.held_out)
    assert not np.array_equal(scores.values, first.values)
    assert domain.pick_point(run=run, point=retrained.point, user=admin) is None
    assert run.predictor == retrained


def test_rolling_back_restores_each_earlier_promotion_once(baseline, retrained, cohort, admin):
    with pytest.raises(PermissionDenied):
        domain.promote(predictor=baseline, user=cohort.owner)
    for predictor in (baseline, retrained, retrained):
        domain.promote(predictor=predictor, user=admin)
    assert domain.promoted_predictor(cohort) == retrained

    assert domain.roll_back(predictor=retrained, user=admin) == baseline
    with pytest.raises(InputError, match="nothing was rolled back"):
        domain.roll_back(predictor=retrained, user=admin)
    assert domain.roll_back(predictor=baseline, user=admin) is None
    logged = AuditEntry.objects.filter(target_kind="predictor").values_list("action", flat=True)
    assert list(logged) == ["roll back", "roll back", "promote", "promote"]


def test_the_card_traces_a_predictor_even_after_its_study_is_deleted(fit, cohort, admin):
    predictor, study = make_predictor(fit=fit), fit.studies.get()
    traces = [predictor.run_id, fit.pk, study.pk, cohort.pk, code_version(), "| Seed | 0 |"]
    assert not predictor.run.out_of_date
    assert "no signal" in card_text(predictor, admin)

    add_ratings(study)
    run = Run.objects.get()
    assert run.out_of_date
    assert out_of_date_among([run]) == {run.pk}

    close_study(study=study, user=admin)
    delete_study(study=study, user=admin)
    card = card_text(Predictor.objects.get(pk=predictor.pk), admin)
    assert [trace for trace in traces if str(trace) not in card] == []
    assert "Out of date" in card
    assert "not cleared for clinical decisions" in card


def test_lineage_names_a_study_only_to_those_who_can_see_it(fit, cohort, admin):
    run = domain.start_retraining(cohort=cohort, user=admin, fit=fit)
    cohort.viewers.add(viewer := make_user())
    assert "Patients' panel" in str(lineage(run, cohort.owner))
    assert "Patients' panel" not in str(lineage(run, viewer))


def test_typed_weights_are_recorded_as_typed(retrained, admin):
    run = retrained.run
    assert run.weights["attributes"] == {"age": {"weights": WEIGHTS["age"]}}
    assert f"Typed by {run.created_by}" in card_text(retrained, admin)
    assert AuditEntry.objects.get(action="retrain").details["weights"] == "typed"


def test_live_losses_stay_few_and_end_with_the_latest():
    class Progress:
        job = Job()

        def __call__(self, fraction, message, losses):
            self.epochs = [record["epoch"] for record in losses if record["model"] == "baseline"]

    live = tasks.LiveLosses(progress := Progress())
    for epoch in range(1, 1001):
        live({"model": "baseline", "epoch": epoch})
        live({"model": "feri", "epoch": epoch})
    assert len(progress.epochs) == tasks.LIVE_EPOCHS
    assert progress.epochs == sorted(progress.epochs)
    assert progress.epochs[-1] == 1000


@pytest.mark.django_db(transaction=True)
def test_purging_leaves_only_predictors_and_deleting_leaves_nothing(
    retrained, cohort, admin, stored_files, file_store
):
    from tests.fairmodel.test_predicting import upload

    rows = cohort.load_dataset().frame
    domain.start_prediction(predictor=retrained, user=admin, table=upload(rows), keep=["donor_id"])
    domain.start_prediction(predictor=retrained, user=admin, table=upload(rows, "rows.csv.gz"))
    waiting = domain.start_baseline(cohort=cohort, user=admin)
    domain.promote(predictor=retrained, user=admin)

    purge_cohort(cohort=cohort, user=admin)
    assert stored_files() == {file_store / each.archive.name for each in Predictor.objects.all()}
    assert Job.objects.get(pk=waiting.job_id).status == "cancelled"
    assert "purged" in card_text(Predictor.objects.get(pk=retrained.pk), admin)
    with pytest.raises(InputError, match="purged"):
        domain.start_baseline(cohort=cohort, user=admin)

    delete_cohort(cohort=cohort, user=admin)
    assert stored_files() == set()
    assert not Job.objects.exists()
