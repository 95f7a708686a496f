"""Training once for each split, however many sets of weights are tried on it."""

from dataclasses import replace

from cohorts.dataset import Dataset
from cohorts.weights import Weights
from fairmodel.learning.plan import check_training
from fairmodel.learning.settings import TrainingSettings
from fairmodel.learning.training import TrainingResult, conclude, train_networks


class Trained:
    """One split's two networks. They do not depend on the weights, so `result` gives what
    `train` would for any weights, budget and selection rate, without training again."""

    def __init__(self, dataset: Dataset, seed: int, **choices) -> None:
        self.dataset, self.settings = dataset, TrainingSettings(seed=seed, **choices)
        self.plan = check_training(dataset, self.settings)
        self.baseline, self.plain = train_networks(dataset, self.settings, self.plan)

    def result(self, weights: Weights, **choices) -> TrainingResult:
        settings = replace(self.settings, method="social", **choices)
        plan = check_training(self.dataset, settings, weights)
        return conclude(self.baseline, self.plain, settings, plan)
