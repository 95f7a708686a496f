"""The test of whether ratings follow the gaps at all."""

import numpy as np

from preferences.estimation.forms import GapForms
from preferences.estimation.regression import Regression, TupleResponse

LEVEL = 0.05
ROOM_FOR_CURVE = 30  # tuples from which the test allows for a curved response to the covariates
# How the level is shared among the ways of following the gaps.
SHARES = {"mean": 0.35, "absolute": 0.35, "one-sided": 0.15, "net": 0.15}


def signal_p_value(
    response: TupleResponse, forms: GapForms, covariates: np.ndarray, remedies: np.ndarray
) -> float:
    """Return the p-value that tuples with larger gaps were rated no lower, all else equal.

    `response` must come from a fit that knew nothing of the gaps. The F test finds any weights;
    the t test on the mean gap keeps its power when tuples are few; the other two find raters whose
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
    if forms.two_sided.any():
        p_values["one-sided"] = regression.f_test(forms.one_sided().columns)
    # The search is the costly part, and cannot change a verdict that is beyond doubt.
    if forms.can_cancel and min(p_values.values()) > 1e-6:
        net = forms.net(regression).columns
        explained = regression.fit(net, np.ones(net.shape[1], bool))[1]
        p_values["net"] = regression.p_value(explained, net.shape[1])
    total = sum(SHARES[name] for name in p_values)
    return min(1.0, *(p_value * total / SHARES[name] for name, p_value in p_values.items()))
