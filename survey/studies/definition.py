"""A study's definition: one JSON document from which the same study can be made again.

It holds settings, channels, texts and the tuples' row numbers. It holds no participant, link or
row of the cohort, and no approval reference: an approval covers the study that it was given for.
"""

from collections.abc import Mapping
from typing import IO, Any

import msgspec
from django.db import transaction

from accounts.audit import record
from accounts.models import User
from cohorts.documents import check_format
from cohorts.errors import InputError
from cohorts.models import Cohort, Scores
from cohorts.reading.columns import find_column
from cohorts.reading.encoding import read_document
from survey.models import Channel, Study
from survey.participation.channels import add_channel
from survey.studies.channels import CHANNEL_SETTINGS
from survey.studies.domain import draft_study
from survey.studies.preparing import start_preparing
from survey.studies.settings import settings_of
from survey.texts import replace_texts

FORMAT = 1
CONTENT = "fairsay study"
# As many tuples in all as a study of weights has by default.
COMPARISON_PAIRS = 75


class _Tuple(msgspec.Struct):
    rows: list[int]
    gaps: dict[str, list[float | None]]


class _Definition(msgspec.Struct):
    settings: dict[str, Any]
    channels: list[dict[str, str | int | bool | None]]
    main_language: str
    texts: dict[str, dict[str, str]]
    tuples: list[_Tuple] = []


def definition_of(study: Study) -> dict[str, Any]:
    settings = settings_of(study)
    del settings["approval_reference"]
    tuples = study.tuples.filter(scores=study.scores_id).values_list("row_numbers", "gaps")
    return {
        "format": FORMAT,
        "content": CONTENT,
        "kind": study.kind,
        "simulated": study.simulated,
        "cohort": study.cohort.name,
        "scores": study.scores.name,
        "settings": settings,
        "channels": list(study.channels.values("kind", "slug", *CHANNEL_SETTINGS)),
        "main_language": study.texts.main_language if study.texts else "en",
        "texts": study.texts.languages if study.texts else {"en": {}},
        "tuples": [{"rows": rows, "gaps": gaps} for rows, gaps in tuples],
    }


def export_definition(*, study: Study, user: User) -> dict[str, Any]:
    record(user, "export study definition", study)
    return definition_of(study)


def read_definition(file: IO[bytes], name: str) -> Any:
    text, name = read_document(file, name)
    try:
        return msgspec.json.decode(text.removeprefix("\ufeff"))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{name} is not a study's definition ({error}). Use the .json file from a study's "
            "Downloads page."
        ) from None


@transaction.atomic
def start_study(
    *,
    owner: User,
    name: str,
    scores: Scores,
    previous_scores: Scores | None = None,
    definition: Any = None,
    **settings: Any,
) -> Study:
    """A new draft, by default or from a definition, with a job that prepares its tuples.

    A definition's own tuples are kept if these scores give them the same gaps.
    """
    given = None if definition is None else _checked(definition)
    inherited = _fitted(given.settings, scores.cohort) if given else {}
    if previous_scores is not None and (not given or definition.get("kind") != "comparison"):
        inherited |= {"tuple_method": "random", "tuple_count": COMPARISON_PAIRS}
        inherited["ask_overall"] = True
    study = draft_study(
        owner=owner,
        name=name,
        scores=scores,
        previous_scores=previous_scores,
        settings=inherited | settings,
    )
    if given:
        study.channels.all().delete()
        for channel in given.channels:
            _add_channel(study, channel)
        replace_texts(
            study=study, languages=given.texts, main_language=given.main_language, user=owner
        )
    # A comparison draws afresh: tuples picked under one predictor would favour the other.
    reusable = given.tuples if given and previous_scores is None and not settings else []
    start_preparing(study=study, user=owner, earlier=msgspec.to_builtins(reusable))
    return study


def _checked(document: Any) -> _Definition:
    if not isinstance(document, Mapping) or document.get("content") != CONTENT:
        raise InputError(
            "This is not a study's definition. Use the .json file from a study's Downloads page."
        )
    check_format(document, FORMAT)
    try:
        return msgspec.convert(document, _Definition)
    except msgspec.ValidationError as error:
        raise InputError(f"The study's definition is damaged. {error}.") from None


def _fitted(settings: dict[str, Any], cohort: Cohort) -> dict[str, Any]:
    """A definition's settings, less the columns and attributes that this cohort lacks."""
    fitted = {name: value for name, value in settings.items() if name != "approval_reference"}
    for name, present in (
        ("attributes", list(cohort.groups)),
        ("case_columns", cohort.feature_columns if cohort.schema.case else []),
        ("person_columns", cohort.feature_columns),
    ):
        if isinstance(fitted.get(name), list):
            found = [find_column(str(item), present) for item in fitted.pop(name)]
            if any(found):
                fitted[name] = list(filter(None, found))
    return fitted


def _add_channel(study: Study, channel: dict[str, Any]) -> None:
    blank = Channel()
    for name, value in channel.items():
        if name not in ("kind", "slug", *CHANNEL_SETTINGS):
            raise InputError(f"A channel has no setting {name!r}.")
        default = getattr(blank, name)
        kind = str if isinstance(default, str) else bool if isinstance(default, bool) else int
        if not isinstance(value, kind | type(default)) or "\0" in str(value):
            raise InputError(f"A channel's {name} cannot be {value!r}.")
    add_channel(study=study, **channel)
