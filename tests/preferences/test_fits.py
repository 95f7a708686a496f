import numpy as np
import pytest
from django.core.exceptions import PermissionDenied

from accounts.models import AuditEntry
from cohorts.domain import purge_cohort
from cohorts.errors import InputError
from jobs.models import Job
from jobs.queue import cancel_job
from preferences.domain import start_fit
from preferences.models import Fit, FitSource
from preferences.record import gather, rating_ids, recover
from survey.models import Rating
from survey.participation.privacy import lock_study, withdraw
from survey.quality import exclude, restore
from survey.studies.domain import close_study, delete_study
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_cohort
from tests.cohorts.samples import make_schema
from tests.preferences.factories import add_raters, make_fit, run_fit
from tests.survey.factories import add_ratings, make_study

pytestmark = pytest.mark.django_db


def rated_study(owner=None, participants=3, **settings):
    """Too few people for weights, which makes its fit quick."""
    study = make_study(owner, **settings)
    add_ratings(study, participants)
    return study


def study_with_attributes(owner, **attributes):
    cohort = make_cohort(owner, schema=make_schema(attributes=attributes))
    return rated_study(owner, scores=cohort.scores.get())


def test_a_fit_records_exactly_the_ratings_that_counted():
    study = rated_study(participants=4)
    left_out = study.participants.first()
    exclude(participant=left_out, reason="Staff", user=study.owner)
    Rating.objects.filter(pk=Rating.objects.exclude(participant=left_out)[0].pk).update(value=None)

    source = run_fit(study).sources.get()

    counted = Rating.objects.exclude(participant=left_out).order_by("pk")
    assert rating_ids(source).tolist() == [rating.pk for rating in counted]
    assert source.counts == {
        "participants": 3,
        "ratings": 47,
        "blanks": 1,
        "tuples": 12,
        "left_out": {"excluded": 1},
    }
    assert AuditEntry.objects.filter(action="fit", target_id=str(source.fit_id)).count() == 1


def test_a_fit_cannot_be_changed():
    fit = make_fit()
    fit.seed = 9
    with pytest.raises(TypeError, match="never changed"):
        fit.save()


def test_running_its_job_again_leaves_a_finished_fit_alone(run_jobs):
    study = rated_study()
    fit = run_fit(study)
    before = list(Fit.objects.values()), rating_ids(fit.sources.get()).tolist()
    add_ratings(study, 1, prefix="late")
    Job.objects.filter(pk=fit.job_id).update(status="queued")
    run_jobs()
    assert (list(Fit.objects.values()), rating_ids(fit.sources.get()).tolist()) == before


def test_a_double_click_starts_one_fit():
    study = rated_study()
    first, second = (start_fit(studies=[study], user=study.owner) for _ in range(2))
    assert first == second
    assert start_fit(studies=[study], user=study.owner, seed=1) != first
    assert Fit.objects.count() == FitSource.objects.count() == 2


def test_a_cancelled_fit_has_no_weights(run_jobs):
    study = rated_study()
    fit = start_fit(studies=[study], user=study.owner)
    cancel_job(job=fit.job, user=study.owner)
    run_jobs()
    with pytest.raises(InputError, match="has not finished"):
        Fit.objects.get().weights_document()


def test_a_fit_is_out_of_date_while_other_ratings_count():
    study = rated_study()
    run_fit(study)
    person = study.participants.first()
    assert not Fit.objects.get().out_of_date
    exclude(participant=person, reason="Staff", user=study.owner)
    assert Fit.objects.get().out_of_date
    restore(participant=person, reason="Not staff", user=study.owner)
    assert not Fit.objects.get().out_of_date
    add_ratings(study, 1, prefix="late")
    assert Fit.objects.get().out_of_date


def test_later_ratings_stay_out_of_what_a_fit_recovers():
    study = rated_study()
    fit = run_fit(study)
    used = recover(fit).ratings
    add_ratings(study, 2, prefix="late")
    assert recover(fit).ratings.equals(used)
    assert len(used) == 48


def test_a_withdrawn_persons_ratings_cannot_be_had_from_a_fit():
    study = rated_study()
    fit = run_fit(study)
    withdraw(participant=study.participants.first())
    assert Fit.objects.get().out_of_date
    with pytest.raises(InputError, match="16 of this fit's ratings have since been withdrawn"):
        recover(fit)


def test_a_fit_keeps_no_mean_of_so_few_ratings_that_it_gives_them_away():
    study = make_study(tuples=60, attributes=["age"])
    add_raters(study, 12, weights={"age": {"SP": 1}})
    study.participants.update(straight_lining=False)
    points = run_fit(study).analysis["attributes"]["age"]["tuples"]
    sizes, means = ([point[name] for point in points] for name in ("ratings", "observed"))
    given = Rating.objects.filter(attribute="age").values_list("value", flat=True)
    assert (min(sizes) >= 10, len(sizes) > 5, sum(sizes)) == (True, True, len(given))
    assert np.average(means, weights=sizes) == pytest.approx(np.mean(list(given)), abs=0.01)


def test_locking_and_purging_leave_a_fit_current_and_reproducible():
    study = rated_study()
    fit = run_fit(study)
    used = recover(fit).ratings
    close_study(study=study, user=study.owner)
    lock_study(study=study, user=study.owner)
    purge_cohort(cohort=study.cohort, user=study.owner)
    assert not Fit.objects.get().out_of_date
    assert recover(fit).ratings.equals(used)


def test_a_rating_edited_in_the_database_is_noticed():
    fit = run_fit(rated_study())
    rating = Rating.objects.first()
    Rating.objects.filter(pk=rating.pk).update(value=rating.value % 7 + 1)
    with pytest.raises(InputError, match="differ from those that this fit used"):
        recover(fit)


def test_pooled_studies_keep_their_tuples_and_people_apart(researcher):
    fit = run_fit(rated_study(researcher), rated_study(researcher, name="Clinic", seed=1))
    pooled = recover(fit)
    assert fit.name == "Pilot + Clinic"
    assert pooled.ratings[["participant", "tuple"]].nunique().tolist() == [6, 24]
    assert pooled.people()["participant"].tolist() == [1, 2, 3, 4, 5, 6]
    assert fit.weights_document()["attributes"]["age"]["participants"] == 6


def test_pooling_takes_shared_attributes_and_turns_reversed_gaps_round(researcher):
    def study(cut, reference):
        return study_with_attributes(
            researcher,
            age={"column": "age", "cuts": [cut]},
            gender={"column": "gender", "reference": reference},
        )

    studies = [study(50, "Male"), study(60, "Female")]
    # The same rows in both studies, so that their gaps differ in sign alone.
    for first, second in zip(*(own.tuples.all() for own in studies), strict=True):
        second.gaps["gender"] = [gap and -gap for gap in first.gaps["gender"]]
        second.save()

    fit = start_fit(studies=studies, user=researcher)

    assert fit.attributes == [{"name": "gender", "groups": ["Male", "Female"]}]
    ratings = gather(fit).ratings
    assert set(ratings["attribute"]) == {"gender", "overall"}
    first, second = np.split(ratings.query("attribute == 'gender'")["gap_SP"].to_numpy(), 2)
    assert np.nansum(np.abs(first)) > 0
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("unlike", "message"),
    [
        ({"scale": 5}, "7-point scale and “Pilot” a 5-point"),
        ({"simulated": True}, "one is simulated and one is real"),
        ({"attributes": ["gender"]}, "share no attribute"),
    ],
)
def test_unlike_studies_are_not_pooled(researcher, unlike, message):
    studies = [rated_study(researcher, attributes=["age"]), rated_study(researcher, **unlike)]
    with pytest.raises(InputError, match=message):
        start_fit(studies=studies, user=researcher)
    assert not Fit.objects.exists()


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ({"role": {"a": 30, "b": 30}}, "they make 60"),
        ({"role": {"a": 120, "b": -20}}, "from 0 to 100"),
        ({"role": {"a": float("nan")}}, "from 0 to 100"),
        ({"role": {"a": 1}, "age": {"b": 1}}, "one question at a time"),
        ({"height": {"tall": 1}}, "not asked about “height”"),
        ({"role": {"patient": 0.5, "doctor": 0.5}}, "no role “doctor”. Choose from “patient”"),
    ],
)
def test_impossible_shares_are_refused(shares, message):
    study = rated_study()
    with pytest.raises(InputError, match=message):
        start_fit(studies=[study], user=study.owner, shares=shares)


def test_a_study_with_no_ratings_is_refused():
    study = make_study()
    with pytest.raises(InputError, match="no ratings to fit yet"):
        start_fit(studies=[study], user=study.owner)


def test_a_pooled_fit_shows_only_to_those_who_see_every_study(researcher, admin):
    studies = [rated_study(researcher), rated_study(researcher)]
    fit = start_fit(studies=studies, user=researcher)
    colleague = make_user()
    studies[0].viewers.add(colleague)
    assert not Fit.objects.visible_to(colleague).exists()
    studies[1].viewers.add(colleague)
    assert list(Fit.objects.visible_to(colleague)) == list(Fit.objects.visible_to(admin)) == [fit]
    with pytest.raises(PermissionDenied):
        start_fit(studies=studies, user=colleague)


def test_deleting_a_study_deletes_the_fits_that_used_it(researcher):
    kept, deleted = rated_study(researcher), rated_study(researcher)
    start_fit(studies=[kept, deleted], user=researcher)
    own = start_fit(studies=[kept], user=researcher)
    close_study(study=deleted, user=researcher)
    delete_study(study=deleted, user=researcher)
    assert list(Fit.objects.all()) == [own]
    assert FitSource.objects.get().fit == own
