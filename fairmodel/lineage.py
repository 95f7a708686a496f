"""Where a run or an evaluation came from, as one reader may see it."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from accounts.models import Visitor
from fairmodel.learning.card import model_card
from fairmodel.models import Experiment, Predictor, WeightsSource
from fairmodel.stored import open_predictor
from preferences.models import ESTIMATORS, Fit, outdated
from survey.models import Study


class Source(NamedTuple):
    label: str
    name: str
    id: str = ""
    url: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.id else self.name


def out_of_date_among(experiments: Iterable[Experiment]) -> set[UUID]:
    """The ids of those that are `out_of_date`, in a fixed number of queries."""
    fitted = [each for each in experiments if each.weights_source == WeightsSource.FIT]
    fits = Fit.objects.filter(pk__in=[each.fit_id for each in fitted if each.fit_id])
    stale = outdated(fits.only("finished_at"))
    return {each.pk for each in fitted if each.fit_id is None or each.fit_id in stale}


def lineage(experiment: Experiment, reader: Visitor) -> list[Source]:
    cohort = experiment.cohort
    purged = ", its rows since purged" if cohort.purged_at else ""
    started = f"{experiment.created_at:%Y-%m-%d %H:%M} UTC, by {experiment.created_by}"
    sources = [
        Source(type(experiment).__name__, str(experiment), str(experiment.pk)),
        Source("Started", started),
        Source("Cohort", cohort.name + purged, str(cohort.pk), cohort.get_absolute_url()),
        Source("Weights", _weights(experiment)),
        *_fit_and_studies(experiment, reader),
        Source("Seed", str(experiment.training_settings.seed)),
        Source("Code version", experiment.code_version),
    ]
    if experiment.simulated:
        simulated = "The cohort's rows" if cohort.simulated else "The ratings"
        sources.append(Source("Simulated data", f"{simulated} were simulated, not real people's."))
    return [source for source in sources if source.name]


def predictor_lineage(predictor: Predictor, reader: Visitor) -> list[Source]:
    sources = [Source("Predictor", predictor.name, str(predictor.pk))]
    if predictor.picked_by:
        picked = f"{predictor.point + 1}, picked by {predictor.picked_by} over the budget's choice"
        sources.append(Source("Frontier point", picked))
    return sources + lineage(predictor.run, reader)


def card_text(predictor: Predictor, reader: Visitor) -> str:
    sources = {source.label: str(source) for source in predictor_lineage(predictor, reader)}
    assert predictor.run.report is not None
    return model_card(open_predictor(predictor), predictor.run.report, predictor.point, sources)


def _weights(experiment: Experiment) -> str:
    if experiment.weights_source == WeightsSource.TYPED:
        return f"Typed by {experiment.created_by}, not learned from anyone's ratings"
    if experiment.weights_source == WeightsSource.FIT:
        stale = ". Out of date: the ratings have changed since" if experiment.out_of_date else ""
        return f"Learned from ratings. Estimator: {dict(ESTIMATORS)[experiment.estimator]}{stale}"
    return "None"


def _fit_and_studies(experiment: Experiment, reader: Visitor) -> list[Source]:
    if not (origin := experiment.origin):
        return []
    fit = Fit.objects.visible_to(reader).filter(pk=origin["fit"]).only("name").first()
    visible = Study.objects.visible_to(reader).filter(pk__in=origin["studies"])
    studies = {str(study.pk): study for study in visible}
    absent = "Not shared with you" if experiment.fit_id else "Deleted, or not shared with you"

    def source(label: str, pk: str, row: Fit | Study | None) -> Source:
        return (
            Source(label, str(row), pk, row.get_absolute_url())
            if row
            else Source(label, absent, pk)
        )

    several = len(origin["studies"]) > 1
    return [
        source("Fit", origin["fit"], fit),
        *(
            source(f"Study {number}" if several else "Study", pk, studies.get(pk))
            for number, pk in enumerate(origin["studies"], 1)
        ),
        Source("Ratings' checksum", origin["ratings_digest"]),
    ]
