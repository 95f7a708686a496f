"""A study as one channel presents it in one language, with its pages' fixed parts kept ready."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from uuid import UUID

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from survey.models import Channel, Study, TextVersion
from survey.participation.cases import Case, made_up
from survey.texts import wording_of

CANNOT_TELL = "cannot-tell"
EXAMPLE_SOURCES = 5
MINUTES_OF_READING = 5
MINUTES_PER_TUPLE = 1.5


@dataclass(frozen=True)
class Question:
    """A set of radio buttons. `options` pairs each value with its label."""

    name: str
    legend: str
    options: tuple[tuple[str, str], ...]
    is_scale: bool = False
    heading: str = ""

    def chosen_in(self, answers: Mapping[str, object] | None) -> str | None:
        """The option picked, if the answer is one of them."""
        value = answers.get(self.name) if answers else None
        return next((option for option, _ in self.options if option == value), None)


class Questionnaire:
    def __init__(
        self, channel: Channel, version: TextVersion | None, language: str, *, preview: bool = False
    ) -> None:
        self.channel = channel
        self.study = study = channel.study
        self.preview = preview
        self.words = wording_of(study, language, version)
        # A comparison study's pairs count once, since nobody sees both.
        pool = study.tuples.count() // (2 if study.kind == Study.Kind.COMPARISON else 1)
        tuples = min(channel.tuples_each, pool)
        self.words.placeholders |= {
            "tuples": str(tuples),
            "minutes": str(round(MINUTES_OF_READING + MINUTES_PER_TUPLE * tuples)),
            "contact": channel.contact,
        }
        self.groups = {attribute["name"]: attribute["groups"] for attribute in study.attributes}
        self.stand_ins = study.shows_stand_ins
        self.simulated = study.simulated or study.cohort.simulated
        self.right_to_left = self.words.language.split("-")[0] in settings.LANGUAGES_BIDI
        self._cases: dict[int, Case] = {}
        self._blank_questions: dict[Question, SafeString] = {}

    @cached_property
    def consent_text(self) -> str:
        """What the consent page says, as it is stored."""
        words = self.words
        parts = [f"# {words['title']}", words[f"consent.{self.channel.slug}"]]
        parts += [words["care"]] * self.channel.is_clinic
        parts += [words["contact"]] * bool(self.channel.contact)
        return "\n\n".join([*parts, f"[{words['agree']}]"])

    def case(self, number: int) -> Case:
        if number not in self._cases:
            pk, display = self.study.tuples.values_list("pk", "display").get(number=number)
            self._cases[number] = Case(pk=pk, display=display, study=self.study, words=self.words)
        return self._cases[number]

    @cached_property
    def example(self) -> Case:
        displays = list(self.study.tuples.values_list("display", flat=True)[:EXAMPLE_SOURCES])
        display = made_up(displays, next(iter(self.groups), None))
        return Case(pk=0, display=display, study=self.study, words=self.words)

    @cached_property
    def scale(self) -> tuple[tuple[str, str], ...]:
        points = self.study.scale
        labels = [(str(n), self.words[f"scale.{points}.{n}"]) for n in range(1, points + 1)]
        return (*labels, (CANNOT_TELL, self.words["cannot_tell"]))

    @cached_property
    def rating_questions(self) -> dict[str, Question]:
        return {
            name: self._scale_question(
                f"rating_{name}", self.words.heading(name), self.words.question(name)
            )
            for name in self.study.questions
        }

    def attention_question(self, answer: int) -> Question:
        legend = self.words.fill("attention", answer=self.scale[answer - 1][1])
        return self._scale_question("attention", self.words["attention_title"], legend)

    def _scale_question(self, name: str, heading: str, legend: str) -> Question:
        return Question(name, legend, self.scale, is_scale=True, heading=heading)

    def demographic_question(self, name: str) -> Question:
        options = next(item["options"] for item in self.study.demographics if item["name"] == name)
        labels = [(option, self.words[f"option.{name}.{option}"]) for option in options]
        skip = ("", self.words["rather_not_say"])
        return Question(f"about_{name}", self.words[f"ask.{name}"], (*labels, skip))

    def render(
        self, question: Question, chosen: str | None = None, *, missing: bool = False
    ) -> SafeString:
        blank = chosen is None and not missing
        if blank and question in self._blank_questions:
            return self._blank_questions[question]
        context = {"words": self.words, "question": question, "chosen": chosen, "missing": missing}
        html = render_to_string("participation/question.html", context)
        if blank:
            self._blank_questions[question] = html
        return html


@lru_cache(maxsize=32)
def launched_questionnaire(
    study_id: UUID, channel_id: int, version_id: UUID | None, language: str, changed_at: datetime
) -> Questionnaire:
    """Shared by a process's requests. It cannot go stale: a launched study's tuples and questions
    are frozen, a version of its texts never changes, and editing the channel moves `changed_at`.
    """
    channel = Channel.objects.select_related("study__cohort").get(pk=channel_id, study=study_id)
    version = TextVersion.objects.get(pk=version_id) if version_id else None
    return Questionnaire(channel, version, language)
