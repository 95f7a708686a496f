"""Following each study round the loop: its weights, the predictor they trained, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from uuid import UUID

from django.db.models import F

from accounts.models import User
from fairmodel.models import Predictor
from preferences.models import Fit, FitSource, outdated
from survey.models import Study

if TYPE_CHECKING:
    from survey.studies.verdict import Difference


@dataclass
class Round:
    """As far as one study has come. Each step is one that came from the step before."""

    study: Study
    fit: Fit | None = None
    predictor: Predictor | None = None
    comparison: Study | None = None
    verdict: "Difference | None" = None
    out_of_date: bool = False

    @property
    def reach(self) -> int:
        return sum(step is not None for step in (self.fit, self.predictor, self.comparison))


def follow_rounds(studies: Sequence[Study], user: User) -> list[Round]:
    """Each study's furthest chain that the user may see; of those as far, the latest."""
    from survey.studies.comparison import comparison_verdicts  # brings in pandas

    fits = Fit.objects.visible_to(user).finished()
    sources = list(
        FitSource.objects.filter(study__in=studies, fit__in=fits)
        .select_related("fit")
        .defer("rating_ids", "fit__analysis_json")
        .order_by("fit__created_at")
    )
    predictors = list(
        Predictor.objects.visible_to(user)
        .filter(run__fit__in=[source.fit_id for source in sources])
        .annotate(fit_id=F("run__fit"))
        .order_by("picked_at")
    )
    comparisons: dict[UUID | None, Study] = {
        comparison.scores_id: comparison
        for comparison in Study.objects.visible_to(user)
        .filter(kind=Study.Kind.COMPARISON, scores__predictor__in=predictors)
        .order_by(F("launched_at").asc(nulls_first=True))
    }

    chains = {study.pk: [Round(study)] for study in studies}
    for source in sources:
        study = chains[source.study_id][0].study
        chains[study.pk] += [Round(study, source.fit)] + [
            Round(study, source.fit, predictor, comparisons.get(predictor.scores_id))
            for predictor in predictors
            if predictor.fit_id == source.fit_id
        ]
    rounds = [max(reversed(found), key=lambda chain: chain.reach) for found in chains.values()]

    stale = outdated(chain.fit for chain in rounds if chain.fit)
    verdicts = comparison_verdicts([chain.comparison for chain in rounds if chain.comparison])
    for chain in rounds:
        chain.out_of_date = chain.fit is not None and chain.fit.pk in stale
        chain.verdict = verdicts[chain.comparison.pk] if chain.comparison else None
    return rounds
