"""Needed before Django starts: the data folder, the key, the demo's isolation."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs


def data_dir() -> Path:
    chosen = os.environ.get("FAIRSAY_DATA_DIR") or platformdirs.user_data_dir("fairsay")
    return Path(chosen).expanduser().resolve()


def stored_secret_key(folder: Path) -> str:
    """The installation's secret key, generated on first use and readable only by its owner."""
    path = folder / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            # Linking never overwrites, so processes that start together agree on one key.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def isolate(folder: Path) -> None:
    """Point this process and its children at `folder` alone, whatever else was configured."""
    for name in list(os.environ):
        if name == "DATABASE_URL" or name.startswith("FAIRSAY_"):
            del os.environ[name]
    os.environ["FAIRSAY_DATA_DIR"] = str(folder)
    os.environ["DJANGO_SETTINGS_MODULE"] = "fairsay.settings"
