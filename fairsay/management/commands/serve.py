from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from fairsay.serving import serve


class Command(BaseCommand):
    help = "Migrate the database, then run the server and one worker."
    requires_system_checks = ()  # migrating runs them

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="address to listen on")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        serve(host, port)
