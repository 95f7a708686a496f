"""How several files become one table: which to join, which rows to keep, how many to sample."""

from typing import Annotated, Literal

import msgspec

from cohorts.errors import InputError

Test = Literal["is", "is not", "at least", "at most", "is filled in"]


class Column(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A column of one of the files; by default, of the main one."""

    name: str
    file: str | None = None


class Join(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Add to each row the one row of `file` whose `key` equals the row's value of `on`."""

    file: str
    key: str
    on: Column
    keep_unmatched: bool = False


class Filter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Keep the rows that pass. A bound is a number, or a date such as 2020-12-31."""

    column: Column
    test: Test
    values: tuple[str, ...] = ()


class Sample(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Keep all the rows of `size` values of `by`, drawn at random; without `by`, `size` rows."""

    size: Annotated[int, msgspec.Meta(ge=1, le=10**9)]
    by: Column | None = None
    seed: Annotated[int, msgspec.Meta(ge=0, le=10**9)] = 0


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`main` is the file with one row for each row of the cohort; by default, the first.

    `columns` lists the columns to keep by file, and a file that it omits keeps them all.
    `dates` settles dates such as 01/02/2020.
    """

    main: str | None = None
    columns: dict[str, tuple[str, ...]] = {}
    joins: tuple[Join, ...] = ()
    filters: tuple[Filter, ...] = ()
    sample: Sample | None = None
    dates: Literal["month first", "day first"] | None = None


def parse_plan(document: object) -> Plan:
    try:
        return msgspec.convert(document, Plan)
    except msgspec.ValidationError as error:
        raise InputError(f"The plan is not valid: {error}.") from None
