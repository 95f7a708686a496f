import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from io import StringIO
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from accounts.audit import record
from accounts.models import AuditEntry, User
from accounts.people import first_admin_invitation
from cohorts.errors import InputError
from cohorts.models import Cohort
from fairsay.backup import tables
from fairsay.backup.archive import back_up, restore
from jobs.models import Worker
from preferences.models import Fit
from survey.models import Study
from survey.studies.importing import remove_import
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_cohort
from tests.preferences.factories import make_fit
from tests.processes import environment, fairsay
from tests.s3 import local_bucket
from tests.survey.factories import add_ratings, make_study

pytestmark = pytest.mark.django_db(transaction=True)


def contents(path):
    with ZipFile(path) as archive:
        return {
            name: list(map(json.loads, archive.open(name)))
            if name.startswith("tables/")
            else archive.read(name)
            for name in archive.namelist()
            if name != "manifest.json"
        }


def rewrite(path, changes):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, changes.get(name, bytes)(content))


def from_another_connection(action):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(action).result()
        pool.submit(lambda: connection.close()).result()


@pytest.fixture
def cohort(researcher):
    cohort = make_cohort(researcher, name='Größe 腎 "quoted"\nline')
    cohort.viewers.add(make_user())
    record(researcher, "export", cohort, share=0.1 + 0.2)
    return cohort


@pytest.fixture
def backup(cohort, tmp_path):
    back_up(path=tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


@pytest.fixture
def start_afresh(settings, tmp_path):
    def empty_everything():
        call_command("flush", interactive=False)
        settings.MEDIA_ROOT = tmp_path / "new-store"
        return settings.MEDIA_ROOT

    return empty_everything


def test_a_backup_moves_to_sqlite_and_s3_and_back_unchanged(cohort, backup, start_afresh, tmp_path):
    rows, stamp = cohort.load_dataset().frame, cohort.created_at
    with local_bucket() as bucket:
        elsewhere = environment(tmp_path / "elsewhere", **bucket)
        for command in (["restore", backup], ["backup", tmp_path / "second.zip"]):
            result = fairsay(*command, env=elsewhere)
            assert result.returncode == 0, result.stderr
    assert not (tmp_path / "elsewhere/files").exists()

    start_afresh()
    first_admin_invitation()
    restore(path=tmp_path / "second.zip")
    back_up(path=tmp_path / "third.zip")
    assert contents(tmp_path / "third.zip") == contents(backup)
    assert Cohort.objects.get().created_at == stamp
    assert Cohort.objects.get().load_dataset().frame.equals(rows)
    assert make_user().pk > max(user.pk for user in cohort.viewers.all())
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600


def test_after_a_restore_nobody_gets_the_id_of_someone_erased(start_afresh, tmp_path):
    study = make_study()
    add_ratings(study, 1)
    _, erased = add_ratings(study, 1, prefix="erased")
    make_fit(study)
    remove_import(upload=erased.source, user=study.owner)
    back_up(path=tmp_path / "backup.zip")
    start_afresh()
    restore(path=tmp_path / "backup.zip")

    _, newcomer = add_ratings(Study.objects.get(), 1, prefix="new")

    assert Fit.objects.get().out_of_date
    assert newcomer.pk > erased.pk


def test_a_backup_holds_one_moment_and_does_not_hold_up_writers(cohort, tmp_path, monkeypatch):
    dump, before = tables.dump, User.objects.count()

    def dump_while_others_write(table, out):
        count = dump(table, out)
        from_another_connection(lambda: record(make_user(), "late", None))
        return count

    entries = AuditEntry.objects.count()
    monkeypatch.setattr(tables, "dump", dump_while_others_write)
    rows = back_up(path=tmp_path / "backup.zip").rows
    assert (rows["accounts.user"], rows["accounts.auditentry"]) == (before, entries)


def test_a_backup_starts_again_if_a_file_is_deleted_under_it(cohort, tmp_path, monkeypatch):
    file_names = tables.file_names

    def delete_once_listed(ours):
        names = file_names(ours)
        from_another_connection(Cohort.objects.all().delete)
        return names

    monkeypatch.setattr(tables, "file_names", delete_once_listed)
    manifest = back_up(path=tmp_path / "backup.zip")
    assert (manifest.rows["cohorts.cohort"], manifest.files) == (0, [])


def test_a_lost_file_stops_a_backup_unless_it_is_skipped(cohort, tmp_path):
    default_storage.delete(cohort.rows_file.name)
    path = tmp_path / "backup.zip"
    with pytest.raises(InputError, match="--skip-missing"):
        back_up(path=path)
    assert not path.exists()
    assert back_up(path=path, skip_missing=True).missing_files == [cohort.rows_file.name]


def test_nothing_is_overwritten(cohort, backup):
    with pytest.raises(InputError, match="already exists"):
        back_up(path=backup)
    with pytest.raises(InputError, match="already holds data"):
        restore(path=backup)
    call_command("flush", interactive=False)
    name = cohort.rows_file.name
    default_storage.delete(name)
    default_storage.save(name, ContentFile(b"someone else's"))
    with pytest.raises(InputError, match="already holds a different"):
        restore(path=backup)
    default_storage.delete(name)
    assert restore(path=backup).rows["cohorts.cohort"] == Cohort.objects.count() == 1


def test_a_damaged_or_later_backup_restores_nothing(backup, start_afresh):
    store, intact = start_afresh(), backup.read_bytes()
    for member, change, message in [
        ("manifest.json", lambda text: text.replace(b'"format":1', b'"format":2'), "format 2"),
        ("manifest.json", lambda text: text.replace(b"0001_", b"9999_"), "later release"),
        ("tables/cohorts.scores.jsonl", lambda text: text.splitlines()[0], "damaged"),
    ]:
        rewrite(backup, {member: change})
        with pytest.raises(InputError, match=message):
            restore(path=backup)
        backup.write_bytes(intact)
    backup.write_bytes(intact[:-100])
    with pytest.raises(InputError, match="not a Fairsay backup"):
        restore(path=backup)
    assert not User.objects.exists()
    assert not [path for path in store.rglob("*") if path.is_file()]


def test_a_backup_from_before_some_migrations_is_restored_then_migrated(
    researcher, start_afresh, tmp_path, monkeypatch
):
    current = tables.applied_migrations()
    with monkeypatch.context() as older:
        earlier = [key for key in current if key[0] != "fairmodel"]
        older.setattr(tables, "applied_migrations", lambda: earlier)
        assert "fairmodel.run" not in back_up(path=tmp_path / "old.zip").rows
    start_afresh()
    restore(path=tmp_path / "old.zip")
    assert tables.applied_migrations() == current
    assert User.objects.get() == researcher


def test_only_old_files_that_no_row_names_are_strays(cohort, file_store):
    old = default_storage.save("predictors/old", ContentFile(b"x"))
    for path in file_store.rglob("*"):
        os.utime(path, (0, 0))
    fresh = default_storage.save("predictors/fresh", ContentFile(b"x"))
    with pytest.raises(InputError, match="No worker is using this database"):
        call_command("strays", delete=True)
    Worker.objects.create(name="one", seen_at=timezone.now())
    for delete in (False, True):
        call_command("strays", delete=delete, stdout=(listed := StringIO()))
        assert listed.getvalue().split() == [old]
        assert default_storage.exists(old) != delete
    assert default_storage.exists(fresh)
    assert default_storage.exists(cohort.rows_file.name)
