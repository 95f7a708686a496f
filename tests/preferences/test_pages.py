import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from accounts.models import AuditEntry
from preferences.models import Fit
from preferences.presentation.findings import Findings
from preferences.presentation.sentences import headline
from survey.texts import save_texts
from tests.accounts.factories import make_user
from tests.preferences.conftest import PATIENTS, PUBLIC
from tests.preferences.factories import attribute_weights, make_fit
from tests.survey.factories import add_ratings, make_study

pytestmark = pytest.mark.django_db
SECTIONS = ("detail", "people", "checks", "downloads", "report")


def text_of(response, status=200):
    assert response.status_code == status
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def read(client, name, *args):
    return text_of(client.get(reverse(f"preferences:{name}", args=args)))


def test_the_weights_page_gives_each_weight_with_its_interval(client, fitted):
    page = read(client, "detail", fitted.pk)
    for entry in fitted.weights_document()["attributes"].values():
        sp = entry["estimates"][0]
        interval = f"({100 * sp['low']:.0f}–{100 * sp['high']:.0f})"
        assert f"Statistical parity The same chance of a yes {sp['weight']:.0%} {interval}" in page
        assert all(note in page for note in entry["notes"])
    assert "Equal opportunity and overall misclassification rate" in page
    assert "How much each attribute counts" in page


def test_both_estimators_are_shown_with_their_held_out_fit(client, fitted):
    page = read(client, "checks", fitted.pk)
    held_out = fitted.analysis["attributes"]["gender"]["held_out"]
    assert "Notion Mixed model SAFF" in page
    assert all(f"{held_out[model]:.3f}" in page for model in ("mixed", "saff", "ignore_tuple"))


def test_groups_are_compared_and_a_small_one_shows_nowhere(client, fitted):
    page = read(client, "people", fitted.pk)
    assert f"{PATIENTS} (30 people) {PUBLIC} (20 people)" in page
    assert "These groups differ in their weights" in page
    assert "1 group of fewer than 10 people is not shown" in page
    stored = fitted.analysis_json + fitted.weights_json
    assert "donor" not in page + read(client, "report", fitted.pk) + stored


def test_stated_shares_move_the_weights_towards_the_group_given_more(fitted):
    sampled, reweighted = (
        fitted.weights_document(name)["attributes"]["age"]["weights"]["AE"]
        for name in ("mixed", "reweighted")
    )
    assert reweighted > sampled + 0.2


def test_stating_shares_starts_a_new_fit(client, fitted):
    url = reverse("preferences:people", args=[fitted.pk]) + "?by=role"
    names = {group: name for name, group in client.get(url).context["form"].groups.items()}
    refused = client.post(url, {names[PATIENTS]: 50, names[PUBLIC]: 10})
    assert "must add up to 100%" in text_of(refused)
    started = client.post(url, {names[PATIENTS]: 25, names[PUBLIC]: 75})
    new = Fit.objects.exclude(pk=fitted.pk).get()
    assert started.url == new.get_absolute_url()
    assert (new.shares, new.seed) == ({"role": {PATIENTS: 0.25, PUBLIC: 0.75}}, 3)


def test_every_kind_of_chart_is_shown_and_downloads(client, fitted):
    pages = "".join(
        client.get(reverse(f"preferences:{s}", args=[fitted.pk])).text for s in SECTIONS
    )
    charts = Findings(fitted).charts
    assert all(f"{chart.url}?download=pdf" in pages for chart in charts.values())
    for name in ("weights", "regret"):
        assert b"<svg" in client.get(charts[name].url).content
    assert client.get(charts["groups1-1"].url, {"download": "pdf"}).content.startswith(b"%PDF")
    assert AuditEntry.objects.get(action="export").details == {"file": "groups1-1.pdf"}
    assert client.get(reverse("preferences:chart", args=[fitted.pk, "nope"])).status_code == 404


def test_notions_are_explained_in_the_studys_own_words(client, researcher):
    study = make_study(researcher)
    words = {"word_people": "<b>tenants</b>", "word_outcome": "a lease {0}", "attribute.age": "$x$"}
    save_texts(study=study, texts=words)
    fit = make_fit(study)
    client.force_login(researcher)
    assert "<b>tenants</b> whose case did end in a lease {0} are" in read(client, "detail", fit.pk)
    assert b"<!-- $x$ -->" in client.get(Findings(fit).charts["weights-1"].url).content


def test_withheld_weights_are_explained_and_cannot_be_retrained_with(client, admin):
    fit = make_fit(weights={"age": "no-signal", "gender": "too-few"})
    client.force_login(admin)
    page = read(client, "detail", fit.pk)
    assert "No weights: the ratings do not follow the gaps" in page
    assert "No weights: there are too few ratings" in page
    assert "Retrain" not in page
    assert "Retrain with these weights" in read(client, "detail", make_fit().pk)
    for section in ("people", "checks"):
        assert "Collect more ratings, then fit again" in read(client, section, fit.pk)
    assert "so we report no weights" in read(client, "report", fit.pk)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"SP": 0.2, "AE": 0.8}, "People care most about accuracy equality (80%)"),
        ({"SP": 0.45, "AE": 0.55}, "not clearly ahead of statistical parity (45%)"),
        ({"SP": 0.2, "C": 0.25, "AE": 0.3, "PE": 0.25}, "No notion is clearly ahead yet"),
    ],
)
def test_a_favourite_is_named_only_when_it_is_clearly_ahead(weights, expected):
    assert expected in headline(attribute_weights(weights))


def test_the_fit_button_leads_through_progress_to_the_result(client, researcher, run_jobs):
    study = make_study(researcher, simulated=True)
    client.force_login(researcher)
    assert "no ratings to fit yet" in read(client, "study", study.pk)
    add_ratings(study, 3)
    waiting = client.post(reverse("preferences:study", args=[study.pk]), follow=True)
    assert "Fitting the weights of Pilot Queued" in text_of(waiting)
    run_jobs()
    fit = Fit.objects.get(studies=study)
    page = read(client, "detail", fit.pk)
    assert "Simulated data" in page
    assert "5 participants or more" in page

    add_ratings(study, 1, prefix="late")
    assert "Out of date" in read(client, "detail", fit.pk)
    assert "Out of date" in read(client, "list")
    client.post(reverse("preferences:again", args=[fit.pk]))
    assert study.fits.count() == 2


def test_a_viewer_reads_but_starts_nothing_and_a_stranger_gets_nothing(client, fitted):
    study, other = fitted.studies.get(), make_user()
    posts = [reverse(f"preferences:{name}", args=[study.pk]) for name in ("study", "plan")]
    posts.append(reverse("preferences:again", args=[fitted.pk]))
    gets = [reverse(f"preferences:{section}", args=[fitted.pk]) for section in SECTIONS]
    gets += [reverse("preferences:chart", args=[fitted.pk, "importance"]), *posts[:2]]
    gets += [reverse("preferences:export", args=[fitted.pk, "weights.json"])]
    gets += [f"/api/v1/fits/{fitted.pk}/{end}" for end in ("", "weights/", "analysis/")]
    gets += [f"/api/v1/studies/{study.pk}/weights/"]
    form = {"width": 20, "per_participant": 10}
    client.force_login(other)

    assert {client.get(url).status_code for url in gets} == {404}
    assert {client.post(url, form).status_code for url in posts} == {404}
    assert "There are no fits yet" in read(client, "list")
    study.viewers.add(other)
    assert {client.get(url).status_code for url in gets} == {200}
    assert {client.post(url, form).status_code for url in posts} == {403}


def test_lists_make_no_more_queries_as_fits_are_added(client, researcher):
    def queries():
        urls = [reverse("preferences:list"), reverse("preferences:study", args=[study.pk])]
        with CaptureQueriesContext(connection) as captured:
            assert {client.get(url).status_code for url in [*urls, "/api/v1/fits/"]} == {200}
        return len(captured)

    client.force_login(researcher)
    study = make_study(researcher)
    make_fit(study)
    few = queries()
    for own in (study, study, make_study(researcher, scores=study.scores)):
        make_fit(own)
    assert queries() == few
