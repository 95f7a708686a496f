"""The three statements behind every page, in SQL that SQLite and PostgreSQL share.

Building them through the ORM took half of a submission's CPU. Only fields' own names are ever put
into the SQL; every value is a parameter.
"""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

from survey.models import Participant

FIND = """
    SELECT id, study_id, channel_id, texts_id, language, token, plan, step, page, tuples_rated,
        arrangement, last_seen_at, hold_until, page_seconds, comprehension_failures,
        attention_failures,
        (SELECT status FROM survey_study WHERE id = study_id) AS study_status,
        (SELECT changed_at FROM survey_channel WHERE id = channel_id) AS channel_changed_at
    FROM survey_participant WHERE token = %s
"""
# Whoever updates the row first has it; for anyone else the conditions no longer hold.
ADVANCE = """
    UPDATE survey_participant SET {}
    WHERE token = %s AND step = %s AND comprehension_failures = %s
"""
RATE = """
    INSERT INTO survey_rating (participant_id, tuple_id, attribute, value, position, seconds)
    VALUES {}
"""
RatingRow = tuple[int, int, str, int | None, int | None, float | None]
MOST_PARAMETERS = 60_000


def find_participant(token: str) -> Any:
    """The Participant, with `study_status` and `channel_changed_at`; None if there is none.

    Fields that few pages need are deferred, and so load when they are read.
    """
    return next(iter(Participant.objects.raw(FIND, [token])), None)


def advance(participant: Participant, values: Mapping[str, Any]) -> bool:
    """Save `values`, unless another request has moved the participant on since they were read."""
    connection = connections[DEFAULT_DB_ALIAS]
    fields: list[Any] = [Participant._meta.get_field(name) for name in values]
    assignments = ", ".join(f"{field.column} = %s" for field in fields)
    parameters = [field.get_db_prep_save(values[field.name], connection) for field in fields]
    as_read = [participant.token, participant.step, participant.comprehension_failures]
    with connection.cursor() as cursor:
        cursor.execute(ADVANCE.format(assignments), [*parameters, *as_read])
        return cursor.rowcount == 1


def insert_ratings(rows: Iterable[RatingRow]) -> None:
    """Imports use this too: `bulk_create` spends most of its time making and reading objects."""
    connection, remaining = connections[DEFAULT_DB_ALIAS], iter(rows)
    most = (connection.features.max_query_params or MOST_PARAMETERS) // 6
    with connection.cursor() as cursor:
        while batch := list(islice(remaining, most)):
            placeholders = ", ".join(["(%s, %s, %s, %s, %s, %s)"] * len(batch))
            cursor.execute(RATE.format(placeholders), [cell for row in batch for cell in row])
