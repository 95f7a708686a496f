"""The pages that one participant will see, fixed when they consent."""

from collections import Counter
from random import Random
from typing import Any

from survey.models import Channel, Participant, Study

Page = Participant.Page
Plan = list[dict[str, Any]]


def deal(study: Study, count: int, random: Random) -> list[int]:
    """The numbers of the least dealt tuples, in random order.

    A comparison study's two predictors take turns, and nobody gets the same rows under both.
    """
    pool = list(study.tuples.values_list("dealt", "number", "scores_id", "pair"))
    random.shuffle(pool)
    pool.sort(key=lambda entry: entry[0])
    hand: list[int] = []
    taken: Counter[object] = Counter()
    while pool and len(hand) < count:
        # `min` keeps the first of equals, which is the least dealt.
        _, number, predictor, pair = min(pool, key=lambda entry: taken[entry[2]])
        hand.append(number)
        taken[predictor] += 1
        pool = [rest for rest in pool if rest[1] != number and (pair is None or rest[3] != pair)]
    random.shuffle(hand)
    return hand


def make_plan(study: Study, channel: Channel, random: Random) -> Plan:
    tuples: Plan = [
        {"page": Page.TUPLE, "tuple": number} for number in deal(study, channel.tuples_each, random)
    ]
    checks = min(channel.attention_checks, len(tuples))
    for check in range(checks):
        # Spread evenly, and at opposite ends of the scale, so that no one answer passes two.
        place = (2 * check + 1) * len(tuples) // (2 * checks)
        tuples[place]["attention"] = attention_answers(study.scale)[check % 2]
    # Questions with a quota come first, so that nobody is turned away after doing the work.
    questions = [question["name"] for question in study.demographics]
    first = [name for name in questions if study.quotas.get(name)]
    last = [name for name in questions if name not in first]
    steps: list[dict[str, Any] | None] = [
        {"page": Page.SCREENING, "ask": first} if first else None,
        {"page": Page.BACKGROUND},
        {"page": Page.EXAMPLE},
        {"page": Page.COMPREHENSION} if channel.comprehension_checks else None,
        *tuples,
        {"page": Page.DEMOGRAPHICS, "ask": last} if last else None,
        {"page": Page.COMMENT} if study.ask_comment else None,
        {"page": Page.END},
    ]
    return [step for step in steps if step]


def attention_answers(scale: int) -> tuple[int, int]:
    return (2, scale - 1) if scale > 3 else (1, scale)


def tuple_numbers(plan: Plan) -> list[int]:
    return [step["tuple"] for step in plan if "tuple" in step]
