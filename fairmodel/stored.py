"""A predictor's files in the file store."""

import io
import zipfile
from collections.abc import Mapping
from functools import lru_cache

from django.core.files.storage import default_storage

from fairmodel.learning.predictor import Predictor as Scorer
from fairmodel.models import Predictor


def zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def predictor_files(predictor: Predictor) -> dict[str, bytes]:
    return _unzipped(predictor.archive.name)


def open_predictor(predictor: Predictor) -> Scorer:
    """The predictor, ready to score with numpy alone."""
    return _open(predictor.archive.name)


def _unzipped(name: str) -> dict[str, bytes]:
    with default_storage.open(name) as file, zipfile.ZipFile(file) as archive:
        return {member: archive.read(member) for member in archive.namelist()}


@lru_cache(maxsize=8)  # a stored file has a name of its own, and never changes
def _open(name: str) -> Scorer:
    return Scorer.from_files(_unzipped(name))
