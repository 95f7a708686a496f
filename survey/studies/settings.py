"""A study's settings: what each may be, and which of them launching freezes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypedDict

import msgspec
from django.db import transaction
from msgspec import Meta

from cohorts.errors import InputError
from cohorts.values import name_key, quoted
from survey.design.formats import OVERALL, SCALES
from survey.design.pool import MOST_TUPLES
from survey.models import Study
from survey.quality import FLAGS, QualityRule

MOST_PLACES = 10_000_000
MOST_SHOWN_COLUMNS = 12

Line = Annotated[str, Meta(max_length=200, pattern=r"\A[^\x00-\x1f]*\Z")]
ShortName = Annotated[str, Meta(min_length=1, max_length=60, pattern=r"\A[^\x00-\x1f]*\Z")]
Places = Annotated[int, Meta(ge=0, le=MOST_PLACES)]
Columns = Annotated[list[str], Meta(max_length=MOST_SHOWN_COLUMNS)]


class DemographicQuestion(TypedDict):
    name: Annotated[str, Meta(max_length=40, pattern=r"\A[^\W\d_](_?[^\W_])*\Z")]
    options: Annotated[list[ShortName], Meta(min_length=2, max_length=30)]


# Changing one of these makes the tuples, or what their pages show, again.
CHOOSES_TUPLES: dict[str, Any] = {
    "attributes": Annotated[list[str], Meta(min_length=1)],
    "tuple_method": Literal["designed", "random", "uploaded"],
    "tuple_count": Annotated[int, Meta(ge=1, le=MOST_TUPLES)],
    "tuple_size": Annotated[int, Meta(ge=2, le=50)],
    "seed": Annotated[int, Meta(ge=0, lt=2**31)],
}
SHAPES_DISPLAYS: dict[str, Any] = {
    "case_columns": Columns,
    "person_columns": Columns,
    "approval_reference": Line,
}
FROZEN_AT_LAUNCH: dict[str, Any] = {
    "scale": Annotated[int, Meta(ge=SCALES[0], le=SCALES[-1])],
    "ask_overall": bool,
    "ask_comment": bool,
    "demographics": Annotated[list[DemographicQuestion], Meta(max_length=20)],
    "quality_rule": dict[str, bool | int | float],
}
ALWAYS_OPEN: dict[str, Any] = {
    "name": Line,
    "cap": Annotated[int, Meta(ge=1, le=MOST_PLACES)] | None,
    "quotas": dict[str, dict[str, Places]],
    "target_shares": dict[str, dict[str, Annotated[float, Meta(ge=0, le=1)]]],
}
PREPARED = CHOOSES_TUPLES | SHAPES_DISPLAYS
SETTINGS = PREPARED | FROZEN_AT_LAUNCH | ALWAYS_OPEN

# Exports put each demographic question in a column beside these.
RESERVED_NAMES = {
    *("participant", "tuple", "attribute", "rating", "study", "standing", "simulated", "channel"),
    *("language", "seconds", "comment", "imported_from", "text_version", "tuples_rated", *FLAGS),
}


def settings_of(study: Study) -> dict[str, Any]:
    """Every setting, in the form that `apply_settings` takes."""
    values = {name: getattr(study, name) for name in SETTINGS}
    return values | {"attributes": [attribute["name"] for attribute in study.attributes]}


def apply_settings(study: Study, changes: Mapping[str, Any]) -> None:
    """Check `changes` and set them on `study`, without saving it."""
    for name, value in changes.items():
        if name not in SETTINGS:
            raise InputError(f"A study has no setting {name!r}. It has {', '.join(SETTINGS)}.")
        try:
            value = msgspec.convert(value, SETTINGS[name])
        except msgspec.ValidationError as error:
            raise InputError(f"The setting {name!r} is not valid. {error}.") from None
        setattr(study, name, _attributes(study, value) if name == "attributes" else value)
    study.name = study.name.strip()
    if not study.name:
        raise InputError("Give the study a name.")
    if study.kind == Study.Kind.COMPARISON and study.tuple_method != Study.TupleMethod.RANDOM:
        raise InputError("A comparison needs random tuples: chosen ones could favour a predictor.")
    if study.kind == Study.Kind.COMPARISON and not study.ask_overall:
        raise InputError("A comparison needs the overall question, which gives its verdict.")
    QualityRule.from_dict(study.quality_rule)
    _check_demographics(study, changes)


@transaction.atomic
def change_settings(*, study: Study, changes: Mapping[str, Any]) -> None:
    """Save settings that leave the tuples as they are. `update_study` takes any."""
    held = Study.hold(study.pk)
    changes = changed(held, changes)
    assert not set(changes) & set(PREPARED)
    if set(changes) & set(FROZEN_AT_LAUNCH):
        require_draft(held)
    apply_settings(held, changes)
    held.save(update_fields=[*changes, "quotas", "target_shares"])
    study.refresh_from_db()


def changed(study: Study, values: Mapping[str, Any]) -> dict[str, Any]:
    current = settings_of(study)
    return {name: value for name, value in values.items() if current.get(name, ...) != value}


def require_draft(study: Study) -> None:
    if study.status != Study.Status.DRAFT:
        raise InputError(
            "This study has been launched, so its tuples, questions and quality rule are frozen. "
            "Copy it to make a study with other ones."
        )


def _attributes(study: Study, names: list[str]) -> list[dict[str, Any]]:
    groups = study.cohort.groups
    spelt = {name_key(name): name for name in groups}
    for name in names:
        if name_key(name) not in spelt:
            raise InputError(
                f'"{study.cohort}" has no attribute "{name}". It has {quoted(groups)}.'
            )
        if name_key(name) == OVERALL:
            raise InputError(f'An attribute cannot be called "{OVERALL}". Rename it in the schema.')
    chosen = dict.fromkeys(spelt[name_key(name)] for name in names)
    return [{"name": name, "groups": groups[name]} for name in chosen]


def _check_demographics(study: Study, changes: Mapping[str, Any]) -> None:
    options = {question["name"]: question["options"] for question in study.demographics}
    if len(options) < len(study.demographics):
        raise InputError("Two questions about participants have the same name. Rename one.")
    for name, answers in options.items():
        if name.casefold() in RESERVED_NAMES:
            raise InputError(f'A question cannot be called "{name}": exports have that column.')
        if len(set(map(name_key, answers))) < len(answers):
            raise InputError(f'The question "{name}" has the same answer twice.')
    for setting in ("quotas", "target_shares"):
        kept: dict[str, dict[str, float]] = {}
        for name, numbers in getattr(study, setting).items():
            for answer, number in numbers.items():
                if answer in options.get(name, ()):
                    kept.setdefault(name, {})[answer] = number
                elif setting in changes:  # otherwise it goes with its question
                    raise InputError(f'{setting}: participants cannot answer "{answer}" to {name}.')
        setattr(study, setting, kept)
    for name, shares in study.target_shares.items():
        if sum(shares.values()) > 1.015:
            raise InputError(f'The target shares for "{name}" add up to more than 100%.')
