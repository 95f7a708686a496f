"""Tables as JSON lines that mean the same on SQLite and PostgreSQL.

Rows go through the models as they stood at a recorded set of migrations, not through today's
models. So a release can back up a database that it has yet to migrate, and can restore an older
release's backup and then migrate it.
"""

import base64
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from typing import IO, Any

from django.core.management.color import no_style
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from cohorts.errors import InputError

Migration = tuple[str, str]
Table = type[models.Model]

# Sessions, login failures, heartbeats and Django's own bookkeeping are not worth restoring.
LEFT_OUT = {"auth", "axes", "contenttypes", "sessions", "jobs.worker"}
ROWS_PER_LINE = 1000

READ_SEQUENCE = {
    "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(%(table)s, %(column)s))",
    "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = %(table)s",
}
SET_SEQUENCE = {
    "postgresql": ["SELECT setval(pg_get_serial_sequence(%(table)s, %(column)s), %(last)s)"],
    "sqlite": [
        "DELETE FROM sqlite_sequence WHERE name = %(table)s",
        "INSERT INTO sqlite_sequence (name, seq) VALUES (%(table)s, %(last)s)",
    ],
}


def applied_migrations() -> list[Migration]:
    applied = MigrationLoader(connection).applied_migrations
    return sorted(key for key in applied if key[0] not in LEFT_OUT)


def tables_at(migrations: list[Migration], source: str) -> dict[str, Table]:
    loader = MigrationLoader(None, replace_migrations=False)
    for app, name in migrations:
        if (app, name) not in loader.graph.nodes:
            raise InputError(
                f"{source} comes from a later release of Fairsay (it has the migration "
                f"{app}.{name}). Upgrade this installation first."
            )
    return {
        table._meta.label_lower: table
        for table in loader.project_state(migrations).apps.get_models(include_auto_created=True)
        if not {table._meta.app_label, table._meta.label_lower} & LEFT_OUT and not table._meta.proxy
    }


def migrate_to(migrations: list[Migration]) -> None:
    """Give an empty database exactly these migrations, undoing any later ones."""
    executor = MigrationExecutor(connection)
    if later := set(applied_migrations()) - set(migrations):
        newest_first = reversed(
            executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
        )
        undo = [(step, True) for step, _ in newest_first if (step.app_label, step.name) in later]
        executor.migrate([], plan=undo)
        executor = MigrationExecutor(connection)
    missing = [key for key in migrations if key not in executor.loader.applied_migrations]
    graph = executor.loader.graph
    needed = {step for key in missing for step in graph.forwards_plan(key)}
    todo = needed - set(executor.loader.applied_migrations)
    executor.migrate([], plan=[(graph.nodes[key], False) for key in todo])


@contextmanager
def snapshot() -> Iterator[None]:
    """Read the database as it stood at one moment, without holding up those who write."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    else:
        # Not atomic(): on SQLite our transactions begin by taking the write lock.
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")


def columns_of(table: Table) -> list[str]:
    return [field.attname for field in table._meta.local_concrete_fields if not field.generated]


def file_names(tables: Iterable[Table]) -> set[str]:
    """The stored files that rows point to."""
    return {
        name
        for table in tables
        for field in table._meta.local_concrete_fields
        if isinstance(field, models.FileField)
        for name in table._base_manager.values_list(field.attname, flat=True)
        if name
    }


class _ExactEncoder(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        if isinstance(value, datetime | time):
            return value.isoformat()  # Django's encoder rounds to milliseconds
        if isinstance(value, bytes | memoryview):
            return base64.b64encode(value).decode()
        return super().default(value)


def dump(table: Table, out: IO[bytes]) -> int:
    """Write the column names, then batches of rows, a JSON array a line. Returns the row count."""
    columns, count = columns_of(table), 0
    out.write(json.dumps(columns).encode() + b"\n")
    rows = table._base_manager.order_by("pk").values_list(*columns).iterator(ROWS_PER_LINE)
    while batch := list(islice(rows, ROWS_PER_LINE)):
        out.write(json.dumps(batch, cls=_ExactEncoder, separators=(",", ":")).encode() + b"\n")
        count += len(batch)
    return count


def load(table: Table, lines: IO[bytes]) -> int:
    by_column = {field.attname: field for field in table._meta.local_concrete_fields}
    fields = [by_column[column] for column in json.loads(lines.readline())]
    for field in fields:
        if isinstance(field, models.DateField | models.TimeField):
            field.auto_now = field.auto_now_add = False  # our own copy of the model
    count = 0
    for line in lines:
        batch = [
            table(**{f.attname: f.to_python(value) for f, value in zip(fields, row, strict=True)})
            for row in json.loads(line)
        ]
        count += len(table._base_manager.bulk_create(batch))
    return count


def last_ids(tables: Mapping[str, Table]) -> dict[str, int]:
    """The last id that each table gave out, whether or not its row is still there."""
    found = {}
    with connection.cursor() as cursor:
        for label, table in tables.items():
            if isinstance(table._meta.pk, models.AutoField):
                cursor.execute(READ_SEQUENCE[connection.vendor], _sequence_of(table))
                if (row := cursor.fetchone()) and row[0]:
                    found[label] = row[0]
    return found


def reset_sequences(tables: Mapping[str, Table], last: Mapping[str, int]) -> None:
    """Have new rows numbered after the restored ones, and after any that had been deleted.

    Fits know people by their ids, so a newcomer with a withdrawn person's id would pass for them.
    """
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
        for label, last_id in last.items():
            if not tables[label]._base_manager.filter(pk__gte=last_id).exists():
                for statement in SET_SEQUENCE[connection.vendor]:
                    cursor.execute(statement, _sequence_of(tables[label]) | {"last": last_id})


def _sequence_of(table: Table) -> dict[str, Any]:
    return {"table": table._meta.db_table, "column": table._meta.pk.column}
