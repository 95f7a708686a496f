"""What the settings need before Django starts: the secret key, and isolation for the demo."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def stored_secret_key(data_dir: Path) -> str:
    """The installation's secret key, generated on first use and readable only by its owner."""
    path = data_dir / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            # Linking never overwrites, so processes that start together agree on one key.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def isolate(data_dir: Path) -> None:
    """Point this process and its children at `data_dir` alone, whatever else was configured."""
    for name in list(os.environ):
        if name == "DATABASE_URL" or name.startswith("FAIRSAY_"):
            del os.environ[name]
    os.environ["FAIRSAY_DATA_DIR"] = str(data_dir)
    os.environ["DJANGO_SETTINGS_MODULE"] = "fairsay.settings"
