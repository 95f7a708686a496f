import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from fairmodel import domain
from fairmodel.models import CohortCheck, Evaluation, Run
from fairmodel.views.predictors import TABS
from jobs.models import Job
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_cohort
from tests.cohorts.samples import make_frame, make_schema
from tests.fairmodel.factories import make_predictor


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def test_a_researcher_trains_a_baseline_and_watches_its_losses(cohort, client, run_jobs):
    client.force_login(cohort.owner)
    address = reverse("fairmodel:baseline", args=[cohort.pk])
    assert "use the sensitive columns (age, gender, race)?" in words(client.get(address))
    page = client.post(address, {"blind": "aware", "epochs": 2}, follow=True)
    assert "Cancel" in words(page)

    run = Run.objects.get()
    record = {"model": "baseline", "tasks": ["age: under 50", "age: 50 and over"]}
    losses = [record | {"epoch": n, "train_loss": [1 / n, None]} for n in (1, 2)]
    Job.objects.update(details={"losses": losses})
    assert 'points="44.0,10.0 350.0,150.0"' in client.get(run.get_absolute_url()).text

    run_jobs()
    page = client.get(run.get_absolute_url())
    assert "Gaps between groups" in words(page)
    assert "Promote" not in words(page)
    assert f"?scores={run.predictor.scores_id}" in page.text


def test_the_retrain_form_passes_on_each_answer(fit, cohort, admin, client):
    address = f"{reverse('fairmodel:retrain')}?fit={fit.pk}"
    client.force_login(cohort.owner)
    assert client.get(address).status_code == 403
    client.force_login(admin)
    make_cohort(name="Another")
    answers = {"fit": fit.pk, "estimator": "saff", "blind": "blind", "selection_rate": 12.5}
    answers |= {"split": "column", "split_column": "donor_id", "attributes": ["age"], "seed": 3}

    assert "Give a percentage" in words(client.post(address, answers | {"budget": 0.9}))
    assert "no signal" in words(client.post(address, answers | {"attributes": ["race"]}))
    client.post(address, answers | {"budget": 0})

    run = Run.objects.get()
    assert (run.cohort, run.fit, run.estimator) == (cohort, fit, "saff")
    expected = {"method": "social", "blind": True, "budget": 0, "selection_rate": 0.125, "seed": 3}
    expected |= {"split": "column", "split_column": "donor_id", "attributes": ["age"]}
    assert {name: run.settings[name] for name in expected} == expected


def test_an_admin_may_type_weights(cohort, admin, client):
    client.force_login(admin)
    assert "No study has weights yet" in words(client.get(reverse("fairmodel:retrain")))
    address = f"{reverse('fairmodel:retrain')}?typed=1&cohort={cohort.pk}"
    assert "above zero" in words(client.post(address, {"blind": "aware"}))
    client.post(address, {"blind": "aware", "weight-2-EO": 3, "weight-2-SP": 1, "weight-0-C": 0})
    assert Run.objects.get().weights["attributes"] == {"race": {"weights": {"EO": 3, "SP": 1}}}


def test_the_summary_shows_the_reports_own_gaps(retrained, admin, client):
    client.force_login(admin)
    shown = words(client.get(retrained.get_absolute_url()))
    gap = retrained.comparison["attributes"][0]["gaps"]["SP"]
    cells = " ".join(
        "{:.1f} {:.1f} to {:.1f}".format(
            *(100 * gap[when][key] for key in ("value", "low", "high"))
        )
        for when in ("before", "after")
    )
    assert f"Statistical parity weight 60% share predicted yes {cells}" in shown
    assert "Who gains and who loses a yes" in shown

    assert "In use" in words(
        client.post(reverse("fairmodel:promote", args=[retrained.pk]), follow=True)
    )
    back = client.post(reverse("fairmodel:roll_back", args=[retrained.pk]), follow=True)
    assert "has no predictor in use" in words(back)


def test_every_tab_and_chart_keeps_users_text_as_text(admin, client, remembered_training):
    hostile = "<script>$\\x_{$"
    frame = make_frame().replace({"gender": {"Male": hostile}})
    schema = make_schema(attributes={hostile: {"column": "gender"}})
    cohort = make_cohort(name=hostile, frame=frame, schema=schema, synthetic="kidney")
    predictor = make_predictor(cohort, weights={hostile: {"SP": 1}})
    client.force_login(admin)
    charts = []
    for tab in TABS:
        page = client.get(reverse(f"fairmodel:{tab}", args=[predictor.pk]))
        assert hostile in words(page)
        assert hostile not in page.text
        assert "Simulated data" in page.text
        charts += re.findall(r'<img src="(/predictors/[^"]+)"', page.text)
    assert len(charts) == 5
    for address in charts:
        drawing = client.get(address).text
        assert "Simulated data" in drawing
        assert "<script>" not in drawing


def test_a_stranger_finds_nothing(retrained, client):
    client.force_login(make_user())
    addresses = [reverse(f"fairmodel:{name}", args=[retrained.pk]) for name in (*TABS, "download")]
    addresses += [
        retrained.run.get_absolute_url(),
        reverse("fairmodel:baseline", args=[retrained.run.cohort_id]),
        f"{reverse('fairmodel:list')}?cohort={retrained.run.cohort_id}",
        f"{reverse('fairmodel:list')}?cohort=nonsense",
    ]
    assert {client.get(address).status_code for address in addresses} == {404}
    assert "No predictor has been trained yet" in words(client.get(reverse("fairmodel:list")))


@pytest.mark.parametrize("name", ["fairmodel:list", "api:run-list", "api:predictor-list"])
def test_lists_make_no_more_queries_as_they_grow(fit, admin, client, name):
    client.force_login(admin)
    counts = []
    for _ in range(2):
        domain.promote(predictor=make_predictor(fit=fit), user=admin)
        with CaptureQueriesContext(connection) as queries:
            assert "Retrained 1" in client.get(reverse(name)).text
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_predictor_is_evaluated_on_a_later_cohort(baseline, researcher, client, run_jobs):
    later = make_cohort(researcher, name="Next year", frame=make_frame(300, seed=9))
    short = make_cohort(researcher, name="Short", frame=make_frame(300).drop(columns="wait"))
    client.force_login(researcher)
    address = reverse("fairmodel:later", args=[baseline.pk])
    assert 'Short has no column "wait"' in words(client.post(address, {"cohort": short.pk}))
    client.post(address, {"cohort": later.pk})
    run_jobs()

    check = CohortCheck.objects.get()
    rows = later.load_dataset()
    answers = domain.predict_rows(predictor=baseline, rows=rows.frame.to_dict("records"))
    right = (rows.y == [answer["decision"] for answer in answers]).mean()
    assert f"Right predictions {right:.1%}" in words(client.get(check.get_absolute_url()))
    assert "under 50" in client.get(reverse("fairmodel:check_chart", args=[check.pk, 1])).text


def test_the_evaluation_runs_a_job_for_each_fold_and_can_be_resumed(cohort, client, run_jobs):
    client.force_login(cohort.owner)
    answers = {"blind": "aware", "attributes": ["age"], "epochs": 1, "per_attribute": "on"}
    for _ in "12":
        client.post(reverse("fairmodel:evaluate", args=[cohort.pk]), answers)
    evaluation = Evaluation.objects.get()
    assert Job.objects.count() == 5

    stopped = client.post(reverse("fairmodel:evaluation_cancel", args=[evaluation.pk]), follow=True)
    assert "Run the missing folds" in words(stopped)
    assert run_jobs() == 0
    client.post(reverse("fairmodel:evaluation_resume", args=[evaluation.pk]))
    assert run_jobs() == 5

    parity = evaluation.summary["attributes"][0]["methods"][0]["demographic_parity"]
    page = client.get(evaluation.get_absolute_url())
    assert f"Demographic parity Baseline {parity['mean']:.3f} ± {parity['sd']:.3f}" in words(page)
    charts = re.findall(r'<img src="(/evaluations/[^"]+)"', page.text)
    assert ["under 50" in client.get(address).text for address in charts] == [True] * 3
    table = client.get(reverse("fairmodel:evaluation_table", args=[evaluation.pk])).getvalue()
    assert len(table.splitlines()) == 1 + 3 * 3
