from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from fairsay.backup.archive import restore
from fairsay.serving import explaining_outages


class Command(BaseCommand):
    help = "Bring a backup into an empty SQLite or PostgreSQL database. It never overwrites data."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a file that `fairsay backup` wrote")

    def handle(self, *, path: Path, **options: Any) -> None:
        with explaining_outages():
            manifest = restore(path=path)
        self.stdout.write(f"Restored {manifest}, as they were at {manifest.created_at[:19]} UTC.")
