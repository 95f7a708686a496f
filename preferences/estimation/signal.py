"""The test of whether ratings follow the gaps at all."""

from dataclasses import dataclass

import numpy as np

from preferences.estimation.forms import GapForms
from preferences.estimation.regression import Regression, TupleResponse

LEVEL = 0.05
DOUBTFUL = 0.005
REVERSED = 0.002  # the one-sided p-value at which ratings are taken to rise with the gaps
ROOM_FOR_CURVE = 30  # tuples from which the test allows for a curved response to the covariates
# How the level is shared among the ways of following the gaps.
SHARES = {"mean": 0.3, "absolute": 0.3, "one-sided": 0.15, "net": 0.125, "net squared": 0.125}


@dataclass(frozen=True)
class SignalTest:
    p_value: float
    reversed_scale: bool = False


def find_signal(
    response: TupleResponse, forms: GapForms, covariates: np.ndarray, remedies: np.ndarray
) -> SignalTest:
    """Test whether tuples with larger gaps were rated lower, all else equal.

    `response` must come from a fit that knew nothing of the gaps. The F test finds any weights;
    the t test on the mean gap keeps its power when tuples are few; the others find raters whose
    gaps cancel or count one way. They are combined by weighted Bonferroni.
    """
    base = np.column_stack([covariates, remedies])
    if len(response.rated) >= ROOM_FOR_CURVE:
        base = np.column_stack([base, covariates**2])
    variance = response.tuple_variance(np.column_stack([base, forms.sizes]))
    regression = Regression(response, base, variance)
    p_values = {
        "mean": regression.t_test(forms.sizes.mean(axis=1)),
        "absolute": regression.f_test(forms.sizes),
    }
    if regression.t_test(-forms.sizes.mean(axis=1)) < REVERSED:
        return SignalTest(1.0, reversed_scale=True)
    if forms.two_sided.any():
        p_values["one-sided"] = regression.f_test(forms.one_sided().columns)
    if forms.can_cancel:
        for name, power in (("net", 1), ("net squared", 2)):
            # The search is the costly part, and cannot change a verdict that is beyond doubt.
            p_values[name] = 1.0
            if min(p_values.values()) > 1e-6:
                net = forms.net(regression, power).columns
                explained = regression.fit(net, np.ones(net.shape[1], bool))[1]
                p_values[name] = regression.p_value(explained, net.shape[1])
    total = sum(SHARES[name] for name in p_values)
    return SignalTest(min(1.0, *(p * total / SHARES[name] for name, p in p_values.items())))
