"""A backup is one zip file: `manifest.json`, `tables/APP.MODEL.jsonl` and `files/NAME`."""

import hashlib
import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import msgspec
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.core.exceptions import SuspiciousFileOperation, ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import DataError, IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from cohorts.errors import InputError
from cohorts.writing import atomic_path
from fairsay.backup import tables

FORMAT = 1
TRIES = 5


class Manifest(msgspec.Struct):
    format: int
    release: str
    created_at: str
    migrations: list[tables.Migration]
    rows: dict[str, int] = {}
    last_ids: dict[str, int] = {}
    files: list[str] = []
    missing_files: list[str] = []

    def __str__(self) -> str:
        return f"{sum(self.rows.values()):,} rows and {len(self.files):,} files"


class _FileDeletedMeanwhile(Exception):
    pass


def back_up(*, path: Path, skip_missing: bool = False) -> Manifest:
    """Copy the database as it stands now, and the files that it names, while others keep writing.

    Stored files never change and are saved before their rows, so the only race is a deletion
    between reading a row and reading its file. We then start again.
    """
    if path.exists():
        raise InputError(f"{path} already exists. Name a new file, such as fairsay-backup.zip.")
    migrations = tables.applied_migrations()
    if not migrations:
        raise InputError(
            "This database holds no Fairsay data. Set DATABASE_URL and FAIRSAY_DATA_DIR as the "
            "server has them."
        )
    for _ in range(TRIES):
        with suppress(_FileDeletedMeanwhile), atomic_path(path) as draft:
            draft.touch()
            draft.chmod(0o600)
            with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                return _write(archive, migrations, skip_missing)
    raise InputError("Files kept being deleted while they were copied. Run the backup again.")


def _write(archive: ZipFile, migrations: list[tables.Migration], skip_missing: bool) -> Manifest:
    manifest = Manifest(FORMAT, version("fairsay"), timezone.now().isoformat(), migrations)
    ours = tables.tables_at(migrations, "The database")
    with tables.snapshot():
        for label, table in ours.items():
            with archive.open(f"tables/{label}.jsonl", "w", force_zip64=True) as out:
                manifest.rows[label] = tables.dump(table, out)
        manifest.last_ids = tables.last_ids(ours)
        names = tables.file_names(ours.values())
    for name in sorted(names):
        try:
            stored = default_storage.open(name)
        except FileNotFoundError:
            if name not in tables.file_names(ours.values()):
                raise _FileDeletedMeanwhile from None
            if not skip_missing:
                raise InputError(
                    f"The file store lacks {name}. Set FAIRSAY_DATA_DIR or FAIRSAY_S3_BUCKET as "
                    "the server has it or, if the file is lost, add --skip-missing."
                ) from None
            manifest.missing_files.append(name)
            continue
        # A bare ZipInfo is not compressed: Parquet files and tensors would gain nothing.
        with stored, archive.open(ZipInfo(f"files/{name}"), "w", force_zip64=True) as out:
            shutil.copyfileobj(stored, out)
        manifest.files.append(name)
    archive.writestr("manifest.json", msgspec.json.encode(manifest))
    return manifest


def restore(*, path: Path) -> Manifest:
    """Bring a backup into a database that holds no data, wholly or not at all."""
    with _explaining_damage(path), ZipFile(path) as archive:
        manifest = _read_manifest(archive, path)
        theirs = tables.tables_at(manifest.migrations, str(path))
        _require_empty()
        tables.migrate_to(manifest.migrations)
        with _files_restored(archive, manifest.files), transaction.atomic():
            _require_empty()  # again, in case a server is running
            _unclaimed_accounts(theirs["accounts.user"]).delete()
            for label, table in theirs.items():
                with archive.open(f"tables/{label}.jsonl") as lines:
                    if tables.load(table, lines) != manifest.rows[label]:
                        raise BadZipFile(f"rows of {label} are missing")
            tables.reset_sequences(theirs, manifest.last_ids)
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    return manifest


def _read_manifest(archive: ZipFile, path: Path) -> Manifest:
    document = json.loads(archive.read("manifest.json"))
    if document["format"] > FORMAT:
        raise InputError(
            f"{path} is a backup of format {document['format']}, and this release reads up to "
            f"{FORMAT}. Upgrade Fairsay first."
        )
    return msgspec.convert(document, Manifest)


def _unclaimed_accounts(users: tables.Table) -> QuerySet:
    """The first admin that `fairsay serve` makes is not data until someone has claimed it."""
    return users._base_manager.filter(
        username="admin", last_login=None, password__startswith=UNUSABLE_PASSWORD_PREFIX
    )


def _require_empty() -> None:
    for label, table in tables.tables_at(tables.applied_migrations(), "The database").items():
        rows = table._base_manager.all()
        if label == "accounts.user":
            rows = rows.exclude(pk__in=_unclaimed_accounts(table))
        if rows.exists():
            raise InputError(
                f"This database already holds data ({table._meta.verbose_name_plural}), and "
                "restoring never overwrites. Point DATABASE_URL at an empty database, or "
                "FAIRSAY_DATA_DIR at a new folder."
            )


@contextmanager
def _files_restored(archive: ZipFile, names: list[str]) -> Iterator[None]:
    """Store the files, and take them out again if what follows fails."""
    saved = []
    try:
        for name in names:
            with archive.open(f"files/{name}") as content:
                if not default_storage.exists(name):
                    saved.append(default_storage.save(name, File(content)))
                    continue
                # The same file is no conflict: only the database is moving, or this is a retry.
                with default_storage.open(name) as stored:
                    digests = {hashlib.file_digest(f, "sha256").digest() for f in (content, stored)}  # type: ignore[arg-type]
                if len(digests) > 1:
                    raise InputError(
                        f"The file store already holds a different {name}, and restoring never "
                        "overwrites. Use an empty folder or bucket."
                    )
        yield
    except BaseException:
        for name in saved:
            default_storage.delete(name)
        raise


@contextmanager
def _explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (DataError, IntegrityError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The database refused a row of {path}: {cause}.") from error
    except (
        BadZipFile,
        EOFError,
        zlib.error,
        LookupError,
        TypeError,
        ValueError,
        ValidationError,
        SuspiciousFileOperation,
    ) as error:
        raise InputError(
            f"{path} is damaged or is not a Fairsay backup ({error}). Nothing was restored."
        ) from error
