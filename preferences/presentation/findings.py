"""Everything that the results page and the report say about a finished fit."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from django.urls import reverse

from cohorts.notions import NAMES, NOTIONS
from preferences.models import Fit, FitSource
from preferences.presentation import charts, sentences
from preferences.presentation.charts import Bar, Chart
from survey.quality import STANDINGS
from survey.texts.catalogue import capitalised

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from preferences.estimation.documents import AttributeWeights, Comparison, Estimate

ESTIMATOR_NAMES = {"mixed": "Mixed model", "saff": "SAFF", "reweighted": "Reweighted"}
HELD_OUT_NAMES = {"mixed": "Mixed model", "saff": "SAFF", "ignore_tuple": "Ignoring the tuple"}
WEIGHT_AXIS = "Weight, with its 95% interval"
MOST_SERIES = 8  # the palette's length


def as_bars(estimates: Sequence[Estimate]) -> list[Bar]:
    return [
        Bar(capitalised(sentences.named(e["notions"])), e["weight"], e["low"], e["high"])
        for e in estimates
    ]


@dataclass(frozen=True)
class Table:
    """Series of bars side by side: the numbers behind a chart."""

    series: dict[str, list[Bar]]

    @property
    def columns(self) -> list[str]:
        return list(self.series)

    @property
    def rows(self) -> list[tuple[str, list[Bar | None]]]:
        by_label = [{bar.label: bar for bar in bars} for bars in self.series.values()]
        labels = dict.fromkeys(label for own in by_label for label in own)
        return [(label, [own.get(label) for own in by_label]) for label in labels]


class Findings:
    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.documents = {name: fit.weights_document(name) for name in ["mixed", *fit.estimators]}
        self.analysis = fit.analysis
        self.attributes = [
            AttributeFindings(self, number, attribute["name"], attribute["groups"])
            for number, attribute in enumerate(fit.attributes, 1)
            if attribute["name"] in self.documents["mixed"]["attributes"]
        ]
        self.weighted = [attribute for attribute in self.attributes if attribute.ok]

    @cached_property
    def sources(self) -> list[FitSource]:
        return list(self.fit.sources.select_related("study").defer("rating_ids"))

    @cached_property
    def counts(self) -> dict[str, int]:
        totals = {
            name: sum(source.counts[name] for source in self.sources)
            for name in ("participants", "ratings", "blanks", "tuples")
        }
        return totals | {"left_out": sum(self.left_out.values())}

    @property
    def left_out(self) -> dict[str, int]:
        """How many participants were left out for each reason."""
        totals = sum((Counter(source.counts["left_out"]) for source in self.sources), Counter())
        return {STANDINGS.get(standing, standing): count for standing, count in totals.items()}

    @property
    def unshared_attributes(self) -> list[str]:
        """Those that some of the studies ask about, but not all alike."""
        asked = (attribute["name"] for s in self.sources for attribute in s.study.attributes)
        fitted = {attribute["name"] for attribute in self.fit.attributes}
        return [name for name in dict.fromkeys(asked) if name not in fitted]

    @property
    def estimator_names(self) -> dict[str, str]:
        return {estimator: ESTIMATOR_NAMES[estimator] for estimator in self.documents}

    @property
    def meanings(self) -> list[tuple[str, str]]:
        return [
            (
                f"{capitalised(NAMES[notion])} ({notion})",
                sentences.meaning(notion, self.fit.wording),
            )
            for notion in NOTIONS
        ]

    @property
    def overall(self) -> dict[str, Any] | None:
        return self.documents["mixed"].get("overall")

    @cached_property
    def importance(self) -> list[Bar]:
        labels = {attribute.name: attribute.title for attribute in self.attributes}
        return [
            Bar(labels[e["attribute"]], e["weight"], e["low"], e["high"])
            for e in (self.overall or {}).get("estimates", [])
        ]

    @property
    def importance_table(self) -> Table:
        return Table({"Share": self.importance})

    @property
    def stated_shares(self) -> tuple[str, dict[str, float]] | None:
        return next(iter(self.documents.get("reweighted", {}).get("shares", {}).items()), None)

    @cached_property
    def questions(self) -> list[str]:
        """What people can be compared by: their role and demographics."""
        asked = (c.question for a in self.weighted for c in a.comparisons if c.found["groups"])
        return sorted(dict.fromkeys(asked), key=lambda question: question != "role")

    def compared_by(self, question: str) -> list[GroupFindings]:
        return [c for a in self.weighted for c in a.comparisons if c.question == question]

    @property
    def notable_comparisons(self) -> list[GroupFindings]:
        """What a report prints in full: the weights by role, and any that differ."""
        every = (c for question in self.questions for c in self.compared_by(question))
        return [c for c in every if c.found["differ"] or c.question == "role"]

    @property
    def comparison_rows(self) -> list[tuple[str, list[GroupFindings | None]]]:
        by_question = [{c.question: c for c in a.comparisons} for a in self.weighted]
        return [(q, [own.get(q) for own in by_question]) for q in self.questions]

    def chart(self, name: str, alt: str, caption: str, draw: Callable[[Figure], None]) -> Chart:
        url = reverse("preferences:chart", args=[self.fit.pk, name])
        return self.placed(Chart(name, url, alt, caption, draw))

    def placed(self, chart: Chart) -> Chart:
        """A page fetches each chart from its address. The report's file embeds them instead."""
        return chart

    @property
    def weights_chart(self) -> Chart | None:
        if not self.weighted:
            return None
        panels = {attribute.title: attribute.bars for attribute in self.weighted}
        draw = partial(charts.bars, panels=panels, axis=WEIGHT_AXIS)
        return self.chart("weights", "The weights of every attribute.", "", draw)

    @property
    def importance_chart(self) -> Chart | None:
        if not self.importance:
            return None
        panels = {"How much each attribute counts": self.importance}
        draw = partial(charts.bars, panels=panels, axis="Share, with its 95% interval")
        return self.chart("importance", _read_out(self.importance), "", draw)

    @property
    def regret_chart(self) -> Chart | None:
        models = {a.title: a.entry("saff")["model"] for a in self.weighted}
        curves: dict[str, Any] = {name: m.get("regret_curve") for name, m in models.items() if m}
        if not curves:
            return None
        return self.chart(
            "regret",
            "SAFF's regret by epoch, for each attribute.",
            "Regret is the squared distance between SAFF's predictions and the answers given.",
            partial(charts.regret, curves=curves),
        )

    @property
    def charts(self) -> dict[str, Chart]:
        offered = [self.weights_chart, self.importance_chart, self.regret_chart]
        offered += [chart for attribute in self.weighted for chart in attribute.charts()]
        return {chart.name: chart for chart in offered if chart}


class AttributeFindings:
    def __init__(self, findings: Findings, number: int, name: str, groups: list[str]) -> None:
        self.findings, self.number, self.name, self.groups = findings, number, name, groups
        self.label = findings.fit.wording.get(f"attribute.{name}", name)
        self.title = capitalised(self.label)
        self.mixed = self.entry("mixed")
        self.ok = self.mixed["status"] == "ok"
        self.bars = as_bars(self.mixed["estimates"])
        self.analysis = findings.analysis["attributes"].get(name, {})

    def entry(self, estimator: str) -> AttributeWeights:
        return self.findings.documents[estimator]["attributes"][self.name]

    @property
    def headline(self) -> str:
        return sentences.headline(self.mixed)

    @property
    def notes(self) -> list[str]:
        """Why weights are withheld, or the remedies adopted and what the tuples cannot tell."""
        protection = sentences.protection(self.mixed, self.groups)
        return [note for note in [*self.mixed["notes"], protection] if note]

    @property
    def explained_bars(self) -> list[tuple[Bar, str]]:
        gists = (capitalised(sentences.gist(e["notions"])) for e in self.mixed["estimates"])
        return list(zip(self.bars, gists, strict=True))

    @property
    def estimators_table(self) -> Table:
        return self._side_by_side({"mixed": "Mixed model", "saff": "SAFF"})

    @property
    def reweighted_table(self) -> Table | None:
        if "reweighted" not in self.findings.documents:
            return None
        return self._side_by_side({"mixed": "As sampled", "reweighted": "Reweighted"})

    @property
    def reweighted_notes(self) -> list[str]:
        return [n for n in self.entry("reweighted")["notes"] if n not in self.mixed["notes"]]

    @property
    def fitting_notes(self) -> list[str]:
        mixed = sentences.mixed_fitting(self.mixed)
        own = [note for note in self.entry("saff")["notes"] if note not in self.mixed["notes"]]
        return [*mixed, *own]

    @property
    def held_out_rows(self) -> list[tuple[str, float, float]]:
        """Each model's log-likelihood per rating, and the probability that it stands for."""
        scores = self.analysis.get("held_out") or {}
        return [(n, scores[k], math.exp(scores[k])) for k, n in HELD_OUT_NAMES.items() if scores]

    @property
    def held_out_verdict(self) -> str:
        scores = self.analysis.get("held_out")
        return sentences.held_out_verdict(scores) if scores else ""

    @property
    def disagreement_verdict(self) -> str:
        found = self.analysis.get("disagreement")
        return sentences.disagreement_verdict(found) if found else ""

    @cached_property
    def comparisons(self) -> list[GroupFindings]:
        found = self.analysis.get("comparisons", [])
        return [GroupFindings(self, number, c) for number, c in enumerate(found, 1)]

    def chart(self, kind: str, alt: str, caption: str, draw: Callable[[Figure], None]) -> Chart:
        return self.findings.chart(f"{kind}-{self.number}", f"{self.title}. {alt}", caption, draw)

    @property
    def weights_chart(self) -> Chart:
        peers = [bar for attribute in self.findings.weighted for bar in attribute.bars]
        draw = partial(charts.bars, panels={self.title: self.bars}, axis=WEIGHT_AXIS, peers=peers)
        return self.chart("weights", _read_out(self.bars), "", draw)

    @property
    def estimators_chart(self) -> Chart:
        return self.compared_chart("estimators", "by each estimator", self.estimators_table)

    @property
    def reweighted_chart(self) -> Chart | None:
        table = self.reweighted_table
        return self.compared_chart("reweighted", "with stated shares", table) if table else None

    def compared_chart(self, kind: str, by: str, table: Table) -> Chart:
        title = f"{self.title}, {by}"
        series = dict(list(table.series.items())[:MOST_SERIES])
        draw = partial(charts.compared, title=title, series=series, axis=WEIGHT_AXIS)
        return self.chart(kind, f"Weights {by}. The table has the same numbers.", "", draw)

    @property
    def observed_chart(self) -> Chart | None:
        if not (tuples := self.analysis.get("tuples")):
            return None
        return self.chart(
            "observed",
            "A scatter plot of observed against predicted mean ratings.",
            "Each mark is the mean of 10 ratings or more, of one tuple or of a few predicted "
            "alike. The nearer it is to the dashed line, the better it was predicted.",
            partial(
                charts.observed_against_predicted,
                title=f"{self.title}: tuples' ratings",
                tuples=tuples,
                scale=self.findings.fit.scale,
            ),
        )

    @property
    def answers_chart(self) -> Chart | None:
        if not (shares := self.analysis.get("rating_shares")):
            return None
        return self.chart(
            "answers",
            "How often each rating was given, and how often each estimator expects it.",
            "A model that suits these people follows the tops of the bars.",
            partial(charts.rating_shares, title=f"{self.title}: answers given", shares=shares),
        )

    @property
    def disagreement_chart(self) -> Chart | None:
        found = self.analysis.get("disagreement")
        if not (found and found["index"]):  # bare dots would read as proof that all agree
            return None
        spreads = as_bars(found["spreads"])
        series = {"Spread": spreads}
        title = f"{self.title}: personal weights"
        return self.chart(
            "disagreement",
            _read_out(spreads),
            "The dot is the shared weight. Eight people in ten are estimated to hold a personal "
            "weight along the line.",
            partial(charts.compared, title=title, series=series, axis="Weight"),
        )

    def charts(self) -> Iterator[Chart | None]:
        yield from (self.weights_chart, self.estimators_chart, self.reweighted_chart)
        yield from (self.observed_chart, self.answers_chart, self.disagreement_chart)
        yield from (comparison.chart for comparison in self.comparisons)

    def _side_by_side(self, names: dict[str, str]) -> Table:
        return Table({name: as_bars(self.entry(key)["estimates"]) for key, name in names.items()})


class GroupFindings:
    """One attribute's weights by one question about the participants, such as their role."""

    def __init__(self, attribute: AttributeFindings, number: int, found: Comparison) -> None:
        self.attribute, self.number, self.found = attribute, number, found
        self.question = found["column"]
        self.verdict = sentences.comparison_verdict(found)
        adjusted = found["adjusted_p_value"]
        self.p_value = "" if adjusted is None else sentences.p_value(adjusted)
        largest_first = sorted(found["groups"], key=lambda group: -group["participants"])
        self.without_weights = [g["group"] for g in largest_first if not g["estimates"]]
        self.table = Table(
            {
                f"{group['group']} ({group['participants']:,} people)": as_bars(group["estimates"])
                for group in largest_first
                if group["estimates"]
            }
        )

    @property
    def chart(self) -> Chart | None:
        if not self.table.series:
            return None
        by = f"by participants' {self.question}"
        return self.attribute.compared_chart(f"groups{self.number}", by, self.table)


def _read_out(bars: Sequence[Bar]) -> str:
    return " ".join(f"{b.label}: {b.value:.0%}, from {b.low:.0%} to {b.high:.0%}." for b in bars)
