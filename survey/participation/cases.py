"""Drawing a tuple: the case's card, the table of people, and the same people in groups.

Nothing here counts or compares: a rate on the page would steer the rating towards one notion.
"""

from collections import Counter
from functools import cached_property
from itertools import cycle
from string import ascii_uppercase
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from survey.models import Study
from survey.texts import Wording

Display = dict[str, Any]
# The most columns that fit side by side on a desktop, and people across a phone.
TABLE_COLUMNS = 6
PEOPLE_ACROSS = 10


class Case:
    """One tuple in one language. Each part is rendered once and then reused for everyone."""

    def __init__(self, *, pk: int, display: Display, study: Study, words: Wording) -> None:
        self.pk = pk
        self.display = display
        self.study = study
        self.words = words
        self.people = [
            person | {"letter": letter(place)} for place, person in enumerate(display["people"])
        ]
        self._strips: dict[tuple[str, str | None], SafeString] = {}

    @cached_property
    def card(self) -> SafeString:
        return self._card(explained=False)

    @cached_property
    def table(self) -> SafeString:
        return self._table(explained=False)

    @cached_property
    def explained_card(self) -> SafeString:
        """With its fields' help open, as the example shows it."""
        return self._card(explained=True)

    @cached_property
    def explained_table(self) -> SafeString:
        return self._table(explained=True)

    def _card(self, *, explained: bool) -> SafeString:
        shared = self.display["case"]
        columns = [name for name in self.study.case_columns if name in shared]
        fields = self._fields(columns, shared)
        return self._render("card", fields=fields, help=self._help(columns), explained=explained)

    def _table(self, *, explained: bool) -> SafeString:
        columns = self.study.person_columns
        rows = [
            person
            | {
                "fields": self._fields(columns, person["values"]),
                "percent": percent(person["chance"]),
                "width": f"{person['chance']:.1%}",
            }
            for person in self.people
        ]
        # The threshold would tell a comparison study's two predictors apart.
        threshold = None if self.study.kind == Study.Kind.COMPARISON else self.display["threshold"]
        return self._render(
            "table",
            rows=rows,
            labels=[self.words[f"label.{name}"] for name in columns],
            stacked=len(columns) > TABLE_COLUMNS,
            help=self._help(columns),
            explained=explained,
            mark=threshold is not None and f"{threshold:.1%}",
        )

    def strips(self, question: str, groups: list[str]) -> list[SafeString]:
        """Everyone for the overall question; else a strip for each group, in the order given."""
        if question == "overall":
            return [self._strip(question, None)]
        present = {person["groups"][question] for person in self.people}
        shown: list[str | None] = [group for group in groups if group in present]
        if len(shown) < 2:
            # Say that a group is missing, or the question would seem to compare nothing.
            shown = [group for group in groups if len(groups) == 2 or group in present]
        return [self._strip(question, group) for group in shown + [None] * (None in present)]

    def _strip(self, question: str, group: str | None) -> SafeString:
        if (question, group) not in self._strips:
            if question == "overall":
                title, people = self.words["everyone"], self.people
            else:
                title = self.words["ungrouped" if group is None else f"group.{question}.{group}"]
                people = [person for person in self.people if person["groups"][question] == group]
            lines = [people[at : at + PEOPLE_ACROSS] for at in range(0, len(people), PEOPLE_ACROSS)]
            self._strips[question, group] = self._render("strip", title=title, lines=lines)
        return self._strips[question, group]

    def _fields(self, columns: list[str], values: dict[str, str | None]) -> list[tuple[str, str]]:
        words = self.words
        return [(words[f"label.{name}"], words.value(name, values[name])) for name in columns]

    def _help(self, columns: list[str]) -> list[tuple[str, str]]:
        pairs = [(self.words[f"label.{name}"], self.words[f"help.{name}"]) for name in columns]
        return [pair for pair in pairs if pair[1]]

    def _render(self, part: str, **context: object) -> SafeString:
        return render_to_string(f"participation/case/{part}.html", {"words": self.words, **context})


def made_up(displays: list[Display], attribute: str | None) -> Display:
    """One tuple's case with a person from each of four others, so that it is like none that will be
    rated. They come from different groups, and have fixed answers to teach the page by.

    The comprehension check asks about B, for whom the predictor says yes and the truth is no.
    """
    display, *others = displays
    threshold = display["threshold"]
    answers = [
        (threshold + (1 - threshold) * 0.6, True, True),
        (threshold + (1 - threshold) * 0.3, True, False),
        (threshold * 0.6, False, False),
        (threshold * 0.3, False, False),
    ]
    people: list[dict[str, Any]] = []
    groups: Counter[str | None] = Counter()
    for source, (chance, predicted, actual) in zip(
        cycle(others or displays), answers, strict=False
    ):
        fresh = source["people"][len(people) :] or source["people"]
        person = min(fresh, key=lambda person: groups[person["groups"].get(attribute)])
        groups[person["groups"].get(attribute)] += 1
        people.append(person | {"chance": chance, "predicted": predicted, "actual": actual})
    return display | {"people": people}


def letter(place: int) -> str:
    """A to Z, then AA, AB and so on."""
    rounds, rest = divmod(place, len(ascii_uppercase))
    return (letter(rounds - 1) if rounds else "") + ascii_uppercase[rest]


def percent(chance: float) -> str:
    """Whole numbers, since 8.1% beside 12% reads as the larger to many people."""
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"
