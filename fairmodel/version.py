"""Which code trained a predictor."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def code_version() -> str:
    """The release, and a checksum of the training code that tells edited checkouts apart."""
    digest = hashlib.sha256()
    for path in sorted((Path(__file__).parent / "learning").rglob("*.py")):
        digest.update(path.read_text(encoding="utf-8").encode())
    return f"{version('fairsay')}+{digest.hexdigest()[:8]}"
