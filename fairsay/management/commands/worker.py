from argparse import SUPPRESS, ArgumentParser
from typing import Any
from uuid import UUID

from django.core.management.base import BaseCommand

from fairsay.serving import make_worker, stop_politely_on_terminate
from jobs.worker import run_jobs_for


class Command(BaseCommand):
    help = "Run one more worker. It needs the server's database and file store, and nothing else."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--runner-for", type=UUID, help=SUPPRESS)

    def handle(self, *, runner_for: UUID | None, **options: Any) -> None:
        if runner_for:
            run_jobs_for(runner_for)
        stop_politely_on_terminate()
        self.stderr.write("The worker is running (Ctrl-C stops it).", str)
        make_worker().run()
