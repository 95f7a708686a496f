"""The built-in server, and the worker that goes with it."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import waitress
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.db import OperationalError, connection

from accounts.people import first_admin_invitation
from cohorts.errors import InputError
from jobs.outages import is_s3_fault
from jobs.worker import Supervisor

# Room for the largest table that the reader accepts, and the form around it.
MAX_REQUEST_BYTES = 11 * 2**30
MIGRATION_LOCK = 0xFA125A


def make_worker() -> Supervisor:
    return Supervisor([sys.executable, "-P", "-m", "fairsay", "worker", "--runner-for"])


def stop_politely_on_terminate() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


@contextmanager
def explaining_outages() -> Iterator[None]:
    """For commands: a sentence in place of a traceback when a service is misconfigured or away."""
    try:
        yield
    except OperationalError as error:
        cause = " ".join(str(error).split())
        raise InputError(f"The database cannot be used; check DATABASE_URL. {cause}") from error
    except Exception as error:
        if is_s3_fault(error):
            raise InputError(f"The file store cannot be used. {error}") from error
        raise


def migrate() -> None:
    with explaining_outages():
        if connection.vendor == "postgresql":
            # Servers that start together take turns. Closing the connection lets go.
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        call_command("migrate", verbosity=0, interactive=False)
    connection.close()


def make_application() -> WSGIHandler:
    if settings.SECURE_SSL_REDIRECT and not settings.PROXIES:
        # Otherwise every page would redirect to itself for ever.
        raise InputError(
            "FAIRSAY_URL is https, which needs a proxy in front of Fairsay. Set FAIRSAY_PROXIES "
            "to the number of proxies, usually 1."
        )
    import_module(settings.ROOT_URLCONF)  # now, and not during the first visitor's request
    return WSGIHandler()


def announce_first_admin(site: str) -> None:
    if path := first_admin_invitation():
        print(f"There is no admin yet. Choose the password for 'admin' at {site}{path}", flush=True)


def serve(host: str, port: int) -> None:
    """Migrate, then run the server and one worker until interrupted."""
    application = make_application()
    migrate()
    try:
        server = waitress.create_server(
            application,
            host=host,
            port=port,
            threads=8,
            connection_limit=500,
            asyncore_use_poll=True,
            max_request_body_size=MAX_REQUEST_BYTES,
            clear_untrusted_proxy_headers=not settings.PROXIES,
            ident="Fairsay",
        )
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another with --host or --port."
        ) from error
    everywhere = host in {"0.0.0.0", "::"}
    name = "127.0.0.1" if everywhere else f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(name)
    site = settings.PUBLIC_URL or f"http://{name}:{getattr(server, 'effective_port', port)}"
    print(f"Fairsay is at {site}/ (Ctrl-C stops it)", flush=True)
    if everywhere and not settings.PUBLIC_URL:
        print("Other machines can use only the names or addresses in FAIRSAY_HOSTS.", flush=True)
    announce_first_admin(site)
    connection.close()

    worker = make_worker()
    supervising = threading.Thread(target=worker.run, name="worker")
    stop_politely_on_terminate()
    supervising.start()
    try:
        server.run()
    finally:
        worker.stopping.set()
        supervising.join()
