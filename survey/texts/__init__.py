"""A study's wording: its defaults, its versions and its languages."""

from survey.texts.catalogue import TextField, catalogue
from survey.texts.versions import (
    remove_language,
    replace_texts,
    save_texts,
    start_texts,
    texts_in,
    untranslated,
)
from survey.texts.wording import Wording, wording_of

__all__ = [
    "TextField",
    "Wording",
    "catalogue",
    "remove_language",
    "replace_texts",
    "save_texts",
    "start_texts",
    "texts_in",
    "untranslated",
    "wording_of",
]
