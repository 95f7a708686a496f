"""Run the whole loop on synthetic kidney offers with simulated participants, then serve it."""

import argparse
import socket

from cohorts.errors import InputError
from fairsay.environment import data_dir, isolate

HOST = "127.0.0.1"
USUAL_PORT = 8000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help=f"{USUAL_PORT}, or any free one, by default")
    parser.add_argument("--no-serve", action="store_true", help="stop once the loop has run")


def run(args: argparse.Namespace) -> None:
    port = (args.port or USUAL_PORT) if args.no_serve else free_port(args.port)
    isolate(data_dir() / "demo")

    import django

    django.setup()
    # These need Django's settings, which had to wait for the demo's own environment.
    from fairsay.demo import run_demo
    from fairsay.serving import migrate, serve

    migrate()
    run_demo(f"http://{HOST}:{port}")
    if not args.no_serve:
        serve(HOST, port)


def free_port(wanted: int | None) -> int:
    """Found before the loop runs, so that nobody waits a minute to hear that it is taken."""
    for port in (USUAL_PORT, 0) if wanted is None else (wanted,):
        try:
            with socket.create_server((HOST, port)) as probe:
                return probe.getsockname()[1]
        except (OSError, OverflowError):
            continue
    raise InputError(f"Port {wanted} is in use or not allowed. Choose another with --port.")
