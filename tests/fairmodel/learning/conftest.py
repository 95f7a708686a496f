from dataclasses import replace

import pytest

from fairmodel.learning.presets import PRESETS
from fairmodel.learning.settings import TrainingSettings
from fairmodel.learning.training import train
from tests.fairmodel.learning.tables import make_dataset, make_weights


@pytest.fixture(scope="session")
def biased_cohort():
    return make_dataset()


@pytest.fixture(scope="session")
def social_run(biased_cohort):
    settings = TrainingSettings(method="social", epochs=4)
    return train(biased_cohort, settings, make_weights())


@pytest.fixture
def small_published(monkeypatch):
    """The paper's recipe on a network small enough for a test."""
    preset = PRESETS["published"]
    shape = replace(
        preset.architecture, width=8, layers=2, attention_heads=2, feed_forward=8, head=8
    )
    monkeypatch.setitem(
        PRESETS, "published", replace(preset, architecture=shape, half_precision=False)
    )
    return PRESETS["published"]
