"""The order of questions and of groups, balanced between people."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def balanced(items: Sequence[Item], turn: int) -> list[Item]:
    """A row of a Williams design: over a cycle of turns, each item comes in each place, and
    straight after each other item, equally often. For four items the rows are
    0 1 3 2, 1 2 0 3, 2 3 1 0 and 3 0 2 1; an odd number needs their mirror images too.
    """
    count = len(items)
    zigzag = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(count)]
    row = [items[(offset + turn) % count] for offset in zigzag]
    return row[::-1] if turn % cycle(count) >= count else row


def cycle(count: int) -> int:
    return max(1, count * 2 if count % 2 else count)


def question_order(questions: Sequence[Item], arrangement: int) -> list[Item]:
    return balanced(questions, arrangement)


def group_order(groups: Sequence[Item], arrangement: int, questions: int) -> list[Item]:
    """Moves on once per cycle of question orders, so that every pairing of the two occurs."""
    return balanced(groups, arrangement // cycle(questions))
