from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand
from django.utils import timezone

from fairsay.backup.archive import back_up
from fairsay.serving import explaining_outages


class Command(BaseCommand):
    help = "Copy the database and its files into one zip file. The server can keep running."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        where = parser.add_mutually_exclusive_group()
        where.add_argument(
            "path",
            nargs="?",
            type=Path,
            help="a new file, or a folder for a dated one (default: the current folder)",
        )
        where.add_argument("--out", type=Path, help="the same as giving the path")
        parser.add_argument(
            "--skip-missing", action="store_true", help="go on if the file store has lost a file"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["path"] or options["out"] or Path()
        if path.is_dir():
            path /= f"fairsay-{timezone.now():%Y-%m-%d-%H%M%S}.zip"
        with explaining_outages():
            manifest = back_up(path=path, skip_missing=options["skip_missing"])
        for name in manifest.missing_files:
            self.stderr.write(f"Left out {name}, which the file store lacks.")
        self.stdout.write(f"Wrote {manifest} to {path}. It is not encrypted: keep it private.")
