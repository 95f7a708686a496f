import pytest
from django.db import transaction
from django.test import override_settings

from preferences.models import Fit
from survey.quality import exclude
from tests.preferences.factories import add_raters, run_fit
from tests.survey.factories import make_study

PATIENTS = "Someone whom such predictions could affect"
PUBLIC = "A member of the public"


@pytest.fixture(scope="module")
def _fitted_once(django_db_setup, django_db_blocker, tmp_path_factory):
    store = override_settings(MEDIA_ROOT=tmp_path_factory.mktemp("files"))
    with django_db_blocker.unblock(), store, transaction.atomic():
        study = make_study(tuples=60, attributes=["age", "gender"])
        for seed, (role, people, notion) in enumerate(
            [("patient", 30, "SP"), ("public", 21, "AE"), ("donor", 9, "SP")]
        ):
            weights = {"age": {notion: 1}, "gender": {"SP": 0.6, "AE": 0.4}}
            add_raters(study, people, weights=weights, role=role, seed=seed)
        study.participants.update(straight_lining=False)
        left_out = study.participants.filter(demographics__role="public").first()
        exclude(participant=left_out, reason="A member of staff", user=study.owner)
        study.participants.update(comment="=cmd|private remark", recruiter_study="study-77")
        study.participants.filter(pk=study.participants.first().pk).update(
            recruiter_id="prolific-1"
        )
        yield run_fit(study, seed=3, shares={"role": {"patient": 20, PUBLIC: 80}}).pk
        transaction.set_rollback(True)


@pytest.fixture
def fitted(_fitted_once, db, client):
    """A real fit, made once for each module, with its owner logged in.

    For age, 30 patients and 9 donors mind SP, and 20 of the public mind AE. One more is excluded.
    """
    fit = Fit.objects.get(pk=_fitted_once)
    client.force_login(fit.created_by)
    return fit
