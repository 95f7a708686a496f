"""The two scores that US kidney allocation ranks donors and candidates by."""

import numpy as np
import pandas as pd


def kdri(donors: pd.DataFrame) -> pd.Series:
    """The Kidney Donor Risk Index, as refitted without race in October 2024. Low is good."""
    age, creatinine = donors["age"], donors["creatinine"].clip(upper=8)
    return np.exp(
        0.0092 * (age - 40)
        + 0.0113 * (age - 18).clip(upper=0)
        + 0.0067 * (age - 50).clip(lower=0)
        - 0.0557 * (donors["height_cm"] - 170) / 10
        - 0.0333 * (donors["weight_kg"] - 80).clip(upper=0) / 5
        + 0.1106 * donors["hypertension"]
        + 0.2577 * donors["diabetes"]
        + 0.0743 * donors["stroke"]
        + 0.2128 * (creatinine - 1)
        - 0.2199 * (creatinine - 1.5).clip(lower=0)
        + 0.1966 * donors["circulatory_death"]
    )


def raw_epts(candidates: pd.DataFrame) -> pd.Series:
    """Estimated Post-Transplant Survival, before it is made a percentile. Low is longer life."""
    diabetes, years = candidates["diabetes"], candidates["dialysis_years"]
    return (
        (0.047 - 0.015 * diabetes) * (candidates["age"] - 25).clip(lower=0)
        + (0.398 - 0.237 * diabetes) * candidates["earlier_transplant"]
        + (0.315 - 0.099 * diabetes) * np.log1p(years)
        + (0.130 - 0.348 * diabetes) * (years == 0)
        + 1.262 * diabetes
    )


def percentile(score: pd.Series) -> pd.Series:
    """KDPI and EPTS are the percentiles of the two scores, here within the given population."""
    return (100 * score.rank(pct=True)).round().astype(int)
