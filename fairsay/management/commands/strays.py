from argparse import ArgumentParser
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.core.files.storage import default_storage
from django.core.management.base import BaseCommand
from django.utils import timezone

from cohorts.errors import InputError
from fairsay.backup.tables import file_names
from fairsay.serving import explaining_outages
from jobs.models import Worker

# A file is stored a little before the row that names it.
GRACE = timedelta(hours=1)


def stored_names(folder: str = "") -> Iterator[str]:
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:  # nothing has been stored yet
        return
    yield from (folder + name for name in files)
    for name in folders:
        yield from stored_names(f"{folder}{name}/")


class Command(BaseCommand):
    help = "List stored files that nothing refers to, such as those of a job killed while saving."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--delete", action="store_true", help="delete them as well")

    @explaining_outages()
    def handle(self, *, delete: bool, **options: Any) -> None:
        # To a database that is no longer in use, every newer file would look like a stray.
        if delete and not Worker.objects.alive().exists():
            raise InputError(
                "No worker is using this database, so it may not be the one that the files "
                "belong to. Check DATABASE_URL, or start the worker first."
            )
        stored, named = set(stored_names()), file_names(apps.get_models())
        if named - stored:
            raise InputError(
                f"The file store lacks {min(named - stored)}, so it may not belong to this "
                "database. Check DATABASE_URL and the file store's settings."
            )
        before = timezone.now() - GRACE
        strays = [
            n for n in sorted(stored - named) if default_storage.get_modified_time(n) < before
        ]
        for name in strays:
            self.stdout.write(name)
            if delete:
                default_storage.delete(name)
        self.stderr.write(f"{len(strays)} stray files {'deleted' if delete else 'found'}.", str)
