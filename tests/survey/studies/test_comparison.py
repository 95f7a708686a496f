from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.comparison import simulate
from cohorts.domain import store_scores
from cohorts.errors import InputError
from survey.models import Study
from survey.studies.comparison import comparison_verdict, comparison_verdicts, create_comparison
from survey.studies.domain import launch_study
from survey.studies.importing import import_ratings
from survey.studies.preparing import amend_texts, update_study
from survey.studies.ratings import tuples_frame
from survey.studies.verdict import estimate_difference
from survey.texts import wording_of
from tests.cohorts.factories import make_scores
from tests.survey.participation.fieldwork import visit
from tests.survey.studies.pages import submit, text, url


@pytest.fixture
def comparison(researcher):
    rows = np.arange(600)
    old = make_scores(owner=researcher, name="Old", held_out=rows < 480)
    new = make_scores(old.cohort, name="New", held_out=rows >= 120, seed=1)
    study = create_comparison(owner=researcher, name="Fairer?", old=old, new=new, pairs=10)
    launch_study(study=study, user=researcher)
    return study


def rate(study, shift):
    data = simulate(np.random.default_rng(1), 30, 10, 10, shift, 0.1, 0.1)
    number = 2 * data["pair"] + 1 + data["is_new"]
    frame = pd.DataFrame(data).assign(tuple=number, attribute="overall")
    import_ratings(study=study, frame=frame)
    return frame.groupby("is_new")["rating"].mean().diff().iloc[-1]


def test_both_predictors_score_the_same_rows_that_neither_was_trained_on(comparison):
    tuples = list(comparison.tuples.all())
    for old, new in zip(tuples[::2], tuples[1::2], strict=True):
        assert (old.scores.name, new.scores.name) == ("Old", "New")
        assert (old.pair, old.rows) == (new.pair, new.rows)
        assert 120 <= min(old.rows) <= max(old.rows) < 480
        assert sorted(str(person["values"]) for person in old.display["people"]) == sorted(
            str(person["values"]) for person in new.display["people"]
        )
    assert tuples_frame(comparison)["predictor"].value_counts().to_dict() == {"old": 30, "new": 30}


def test_a_participant_rates_both_predictors_equally_and_no_rows_twice(comparison):
    visit(comparison.channels.get()).finish()
    shown = comparison.participants.get().ratings.filter(attribute="overall")
    assert Counter(shown.values_list("tuple__scores__name", flat=True)) == {"Old": 5, "New": 5}
    assert len(set(shown.values_list("tuple__pair"))) == 10


@pytest.mark.parametrize(
    ("shift", "sentence"),
    [(1, "new predictor fairer"), (-1, "less fair"), (0, "no clear difference")],
)
def test_the_verdict_follows_the_ratings(client, comparison, shift, sentence):
    difference = rate(comparison, shift)
    verdict = comparison_verdict(comparison)
    page = text(client.get(url("verdict", comparison)))

    assert verdict.overall.estimate == pytest.approx(difference)
    assert sentence in page and f"{difference:+.2f} points" in page
    assert {found.outcome for found in verdict.attributes} == {"too-few"}


def test_verdicts_of_several_studies_come_from_two_queries(
    client, comparison, django_assert_num_queries
):
    old, new = comparison.previous_scores, comparison.scores
    other = create_comparison(owner=comparison.owner, name="Again", old=old, new=new, pairs=10)
    assert "too few ratings" in text(client.get(url("verdict", other)))
    rate(comparison, 1)
    rate(other, -1)
    with django_assert_num_queries(2):
        found = comparison_verdicts([comparison, other])
    assert [found[study.pk].outcome for study in (comparison, other)] == ["fairer", "less-fair"]
    assert b"<svg" in client.get(url("verdict_chart", other)).content


def test_the_form_proposes_the_last_rounds_scores_and_wording(client, study, run_jobs):
    amend_texts(study=study, user=study.owner, texts={"word_person": "patient"})
    new = make_scores(study.cohort, name="Retrained")
    submit(client, url("compare"))
    run_jobs()

    made = Study.objects.get(kind="comparison")
    assert (made.previous_scores, made.scores, made.tuples.count()) == (study.scores, new, 150)
    assert wording_of(made)["word_person"] == "patient"
    with pytest.raises(InputError, match="random tuples"):
        update_study(study=made, user=made.owner, changes={"tuple_method": "designed"})


def test_a_predictor_is_not_compared_with_itself_or_across_cohorts(researcher):
    one, other = make_scores(owner=researcher), make_scores(owner=researcher)
    for new in (one, other):
        with pytest.raises(InputError, match="two different predictors' scores for the same"):
            create_comparison(owner=researcher, name="No", old=one, new=new)


def test_when_only_the_rows_differ_the_interval_is_the_paired_t_tests():
    effects = np.random.default_rng(0).normal(0.3, 1, 12)
    person, pair = np.divmod(np.arange(40 * 12), 12)
    is_new = (person + pair) % 2
    rating = person % 3 + effects[pair] * (is_new - 0.5)
    found = estimate_difference("q", participant=person, pair=pair, is_new=is_new, rating=rating)
    low, high = stats.ttest_1samp(effects, 0).confidence_interval()
    assert found.estimate == pytest.approx(effects.mean())
    assert found.high - found.low == pytest.approx(high - low, rel=0.06)


@pytest.mark.parametrize(("pair_sd", "person_sd"), [(0.7, 0), (0, 0.9)])
def test_false_verdicts_stay_near_one_in_twenty(pair_sd, person_sd):
    rng = np.random.default_rng(0)
    studies = [simulate(rng, 60, 20, 10, 0, pair_sd, person_sd) for _ in range(300)]
    wrong = [estimate_difference("q", **data).outcome != "unclear" for data in studies]
    assert 0.02 <= np.mean(wrong) <= 0.08


def test_a_draft_says_when_the_predictors_barely_differ(client, comparison):
    assert "will take many" not in text(client.get(url("detail", comparison)))
    old = comparison.scores
    twin = store_scores(
        cohort=old.cohort, name="Twin", threshold=old.threshold, **old.load()._asdict()
    )
    study = create_comparison(owner=comparison.owner, name="Twins", old=old, new=twin, pairs=10)
    page = text(client.get(url("detail", study)))
    assert "differently about 0 of the people shown" in page and "will take many" in page
