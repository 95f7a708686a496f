"""How an existing predictor does on a later cohort. Imports no torch."""

import numpy as np

from cohorts import notions
from cohorts.dataset import Dataset
from cohorts.notions import NOTIONS
from cohorts.progress import Progress, silent, stage
from cohorts.values import canonical_value, name_key
from cohorts.weights import Weights
from fairmodel.learning.comparison import ACCURACY, YES_SHARE
from fairmodel.learning.notes import NOTABLE_DRIFT
from fairmodel.learning.plan import usable_weights, weight_notes
from fairmodel.learning.predictor import Predictor
from fairmodel.learning.resampling import Resamples, estimate, estimates
from fairmodel.learning.results import REPORT_FORMAT, AttributeAudit, CohortEvaluation, GroupAudit
from fairmodel.learning.scores import calibration_bins, ranking
from fairmodel.learning.settings import TrainingSettings


def evaluate_predictor(
    predictor: Predictor,
    dataset: Dataset,
    weights: Weights | None = None,
    *,
    seed: int = 0,
    source: str = "The cohort",
    progress: Progress = silent,
) -> CohortEvaluation:
    """Score every row at the stored threshold, and measure it in the cohort's own groups."""
    model, schema, y = predictor.description, dataset.schema, dataset.y
    same_label = name_key(schema.label) == name_key(model.label)
    same_positive = canonical_value(schema.positive) == canonical_value(model.positive)
    groups = {name: grouping.groups for name, grouping in dataset.groupings.items()}
    social = usable_weights(groups, TrainingSettings(), weights)
    notes = [*dataset.notes, *weight_notes(social)]
    answers = predictor.predict(
        dataset.frame, source=source, progress=stage(progress, 0, 0.7), on_note=notes.append
    )
    scores, decisions = answers["score"].to_numpy(), answers["decision"].to_numpy(dtype=bool)
    resamples = Resamples(y, decisions[None], dataset.groupings, dataset.cases, seed)
    progress(0.9, "Measuring the gaps")
    overall = estimates(notions.rates(resamples.cells(0)[:, 0]))
    attributes: list[AttributeAudit] = []
    for name, grouping in dataset.groupings.items():
        rates = notions.rates(resamples.cells(0, grouping))
        audits: list[GroupAudit] = [
            {
                "name": group,
                "rows": int(rows.sum()),
                "positives": int(y[rows].sum()),
                "rates": dict(zip(NOTIONS, estimates(rates[:, code]), strict=True)),
                "ranking": ranking(y[rows], scores[rows]),
                "calibration": calibration_bins(y[rows], scores[rows]),
            }
            for code, group in enumerate(grouping.groups)
            for rows in [grouping.codes == code]
        ]
        attributes.append(
            {
                "name": name,
                "gaps": dict(zip(NOTIONS, estimates(np.abs(notions.gaps(rates))), strict=True)),
                "groups": audits,
                "ungrouped_rows": int((grouping.codes < 0).sum()),
            }
        )
    if not (same_label and same_positive):
        notes.append(
            f'The predictor was trained on "{model.label}" being "{model.positive}", and is '
            f'judged here on "{schema.label}" being "{schema.positive}".'
        )
    if abs(decisions.mean() / model.selection_rate - 1) > NOTABLE_DRIFT:
        notes.append(
            f"It says yes to {decisions.mean():.1%} of these rows, against "
            f"{model.selection_rate:.1%} of those it was trained on."
        )
    return {
        "format": REPORT_FORMAT,
        "rows": len(y),
        "positives": int(y.sum()),
        "unfairness": estimate(resamples.unfairness(0, social)) if social.vectors else None,
        "accuracy": overall[ACCURACY],
        "yes_share": overall[YES_SHARE],
        "ranking": ranking(y, scores),
        "calibration": calibration_bins(y, scores),
        "attributes": attributes,
        "notes": notes,
    }
