import pandas as pd
import pytest

WEIGHTS = {"age": {"SP": 0.6, "PE": 0.4}}

_results = {}


@pytest.fixture
def remembered_training(monkeypatch):
    """Real training, done once for each request: the same seed gives the same result anyway."""
    from fairmodel.learning import training

    train = training.train

    def remembering(dataset, settings, weights=None, **callbacks):
        rows = int(pd.util.hash_pandas_object(dataset.frame).sum())
        stated = weights and repr((weights.usable, weights.left_out))
        key = (rows, tuple(dataset.groupings), settings, stated)
        if key not in _results:
            _results[key] = train(dataset, settings, weights, **callbacks)
        return _results[key]

    monkeypatch.setattr(training, "train", remembering)


@pytest.fixture
def cohort(researcher, remembered_training):
    from tests.cohorts.factories import make_cohort

    return make_cohort(researcher)


@pytest.fixture
def fit(cohort):
    from tests.preferences.factories import make_fit
    from tests.survey.factories import make_study

    study = make_study(scores=cohort.scores.get(), name="Patients' panel")
    return make_fit(study, weights=WEIGHTS | {"race": "no-signal"})


@pytest.fixture
def baseline(cohort):
    from tests.fairmodel.factories import make_predictor

    return make_predictor(cohort)


@pytest.fixture
def retrained(cohort):
    from tests.fairmodel.factories import make_predictor

    return make_predictor(cohort, weights=WEIGHTS)


@pytest.fixture
def stored_files(file_store):
    return lambda: {path for path in file_store.rglob("*") if path.is_file()}
