"""What the small hand-written files (schemas, weights) have in common."""

from collections.abc import Mapping
from typing import Any, TypeGuard

from cohorts.errors import InputError


def is_number(value: object) -> TypeGuard[float]:
    """Whether a parsed value is a number that fits a float (true and false are not)."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def check_format(document: Mapping[str, Any], newest: int) -> None:
    """Refuse a document written by a later release."""
    number = document.get("format", 1)
    if not is_number(number) or not 1 <= number <= newest:
        raise InputError(
            f"It is in format {number}, and this release reads up to format {newest}. "
            "Upgrade Fairsay to open it."
        )
