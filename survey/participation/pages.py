"""The pages between consent and the end. Each draws itself and reads its own form; none stores
anything, so participants, previews and the printed questionnaire all use the same ones.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from survey.models import Participant
from survey.participation.answering import Answer
from survey.participation.arrangement import group_order, question_order
from survey.participation.plan import tuple_numbers
from survey.participation.questionnaire import CANNOT_TELL, Question, Questionnaire
from survey.quality import COMPREHENSION_TRIES

LONGEST_COMMENT = 5000
# Each check's options in the order shown. A value gives only its place, not whether it is right.
CHECKS = {
    "check_reading": ("wrong_1", "right", "wrong_2"),
    "check_task": ("right", "wrong_1", "wrong_2"),
}


class Page:
    """`form` is what was just submitted, if anything."""

    name: ClassVar[str]

    def __init__(
        self,
        questionnaire: Questionnaire,
        participant: Participant,
        form: Mapping[str, Any] | None = None,
    ) -> None:
        self.questionnaire = questionnaire
        self.words = questionnaire.words
        self.participant = participant
        self.step = participant.plan[participant.step]
        self.form = form

    @property
    def title(self) -> str:
        return self.words[f"{self.name}_title"]

    @property
    def button(self) -> str:
        is_last = self.participant.step == len(self.participant.plan) - 2
        return self.words["finish" if is_last else "next"]

    def context(self) -> dict[str, Any]:
        return {}

    def required(self) -> list[Question]:
        return []

    def answer(self) -> Answer | None:
        """None if the page must be shown again."""
        return Answer()

    def missing(self) -> list[Question]:
        if self.form is None:
            return []
        return [question for question in self.required() if question.chosen_in(self.form) is None]

    def body(self) -> SafeString:
        context = {"words": self.words, **self.context()}
        return render_to_string(f"participation/pages/{self.name}.html", context)

    def draw(self, question: Question) -> SafeString:
        chosen = question.chosen_in(self.form)
        return self.questionnaire.render(question, chosen, missing=question in self.missing())


class Background(Page):
    name = "background"

    def context(self) -> dict[str, Any]:
        return {"text": self.words.html("background")}


class Example(Page):
    name = "example"

    def context(self) -> dict[str, Any]:
        questionnaire = self.questionnaire
        question = next(iter(questionnaire.groups), "overall")
        return {
            "case": questionnaire.example,
            "heading": self.words.heading(question),
            "strips": questionnaire.example.strips(question, _groups(self, question)),
            "question": self.words.question(question),
            "scale": [label for _, label in questionnaire.scale[:-1]],
        }


class Comprehension(Page):
    """Two tries with the instructions in view. Then the answers, unless the channel turns away."""

    name = "comprehension"

    @property
    def out_of_tries(self) -> bool:
        return self.participant.comprehension_failures >= COMPREHENSION_TRIES

    def required(self) -> list[Question]:
        if self.out_of_tries:
            return []
        unsure = (CANNOT_TELL, self.words["cannot_tell"])
        questions = []
        for check, options in CHECKS.items():
            labels = [(str(n), self.words[f"{check}_{key}"]) for n, key in enumerate(options, 1)]
            questions.append(Question(check, self.words[check], (*labels, unsure)))
        return questions

    def context(self) -> dict[str, Any]:
        return {
            "case": self.questionnaire.example,
            "failures": self.participant.comprehension_failures,
            "questions": [self.draw(question) for question in self.required()],
            "answers": [(self.words[check], self.words[f"{check}_right"]) for check in CHECKS],
            "background": self.words.html("background"),
        }

    def answer(self) -> Answer | None:
        failures = self.participant.comprehension_failures
        # A double click sends one try twice, and must not use up both.
        if self.form is None or self.form.get("failures") != str(failures):
            return Answer(stays=True)
        if self.missing():
            return None
        if all(
            question.chosen_in(self.form) == str(CHECKS[question.name].index("right") + 1)
            for question in self.required()
        ):
            return Answer()
        fields = {"comprehension_failures": failures + 1}
        if failures + 1 == COMPREHENSION_TRIES and self.questionnaire.channel.turn_away:
            return Answer(fields, ends_as=Participant.Status.TURNED_AWAY)
        return Answer(fields, stays=True)


class Tuple(Page):
    name = "tuple"

    @property
    def title(self) -> str:
        numbers = tuple_numbers(self.participant.plan)
        number = numbers.index(self.step["tuple"]) + 1
        return self.words.fill("tuple_title", number=number, tuples=len(numbers))

    @property
    def button(self) -> str:
        return self.words["save_and_next"]

    def _questions(self) -> list[tuple[str | None, Question]]:
        """Each with the attribute that it is about; an attention check has none."""
        ratings = list(self.questionnaire.rating_questions.items())
        questions: list[tuple[str | None, Question]] = [
            *question_order(ratings, self.participant.arrangement)
        ]
        if "attention" in self.step:
            check = self.questionnaire.attention_question(self.step["attention"])
            questions.insert((len(questions) + 1) // 2, (None, check))
        return questions

    def required(self) -> list[Question]:
        return [question for _, question in self._questions()]

    def context(self) -> dict[str, Any]:
        questionnaire = self.questionnaire
        case = questionnaire.case(self.step["tuple"])
        blocks = [
            (asked.heading, name and case.strips(name, _groups(self, name)), self.draw(asked))
            for name, asked in self._questions()
        ]
        return {"case": case, "blocks": blocks, "stand_ins": questionnaire.stand_ins}

    def answer(self) -> Answer | None:
        answer = Answer()
        for name, question in self._questions():
            chosen = question.chosen_in(self.form)
            if chosen is None:
                return None
            if name:
                answer.ratings[name] = None if chosen == CANNOT_TELL else int(chosen)
            elif chosen != str(self.step["attention"]):
                answer.fields["attention_failures"] = self.participant.attention_failures + 1
        return answer


class Demographics(Page):
    name = "demographics"

    def _questions(self) -> dict[str, Question]:
        return {name: self.questionnaire.demographic_question(name) for name in self.step["ask"]}

    def context(self) -> dict[str, Any]:
        return {"questions": [self.draw(question) for question in self._questions().values()]}

    def answer(self) -> Answer:
        given = {
            name: chosen
            for name, question in self._questions().items()
            if (chosen := question.chosen_in(self.form))
        }
        return Answer({"demographics": self.participant.demographics | given})


class Screening(Demographics):
    @property
    def title(self) -> str:
        return self.words["screening_title"]


class Comment(Page):
    name = "comment"

    @property
    def comment(self) -> str:
        text = self.form.get("comment", "") if self.form else ""
        return text.replace("\r\n", "\n").replace("\0", "").strip()

    def context(self) -> dict[str, Any]:
        too_long = self.words.fill("comment_too_long", count=f"{LONGEST_COMMENT:,}")
        return {
            "comment": self.comment,
            "longest": str(LONGEST_COMMENT),
            "error": too_long if len(self.comment) > LONGEST_COMMENT else "",
        }

    def answer(self) -> Answer | None:
        return Answer({"comment": self.comment}) if len(self.comment) <= LONGEST_COMMENT else None


PAGES: dict[str, type[Page]] = {
    Participant.Page.SCREENING: Screening,
    Participant.Page.BACKGROUND: Background,
    Participant.Page.EXAMPLE: Example,
    Participant.Page.COMPREHENSION: Comprehension,
    Participant.Page.TUPLE: Tuple,
    Participant.Page.DEMOGRAPHICS: Demographics,
    Participant.Page.COMMENT: Comment,
}


def _groups(page: Page, question: str) -> list[str]:
    questionnaire = page.questionnaire
    groups = questionnaire.groups.get(question, [])
    return group_order(groups, page.participant.arrangement, len(questionnaire.rating_questions))
