"""Frames in the file store, as Parquet."""

import io

import pandas as pd
from django.core.files.base import File
from django.db.models.fields.files import FieldFile


def frame_file(frame: pd.DataFrame) -> File:
    buffer = io.BytesIO()
    frame.to_parquet(buffer, index=False)
    return File(buffer, name="rows")


def load_frame(stored: FieldFile) -> pd.DataFrame:
    with stored.storage.open(str(stored.name)) as file:
        return pd.read_parquet(io.BytesIO(file.read()))
