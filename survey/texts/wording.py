"""A study's texts in one language, with their placeholders filled."""

import re
from collections.abc import Mapping
from functools import lru_cache

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from survey.models import Study, TextVersion
from survey.texts.catalogue import capitalised, catalogue, value_label

PLACEHOLDER = re.compile(r"\{(\w+)\}")
# An image from another host would tell that host the participant's address.
MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("image")


class Wording:
    """Templates read it as `words.key`. The results are plain text, except those of `html`."""

    def __init__(self, texts: Mapping[str, str], language: str) -> None:
        self.texts = texts
        self.language = language
        self.placeholders = {"cannot_tell": texts["cannot_tell"]}
        words = {key[5:]: text for key, text in texts.items() if key.startswith("word_")}
        self.placeholders |= {name: _filled(text, words) for name, text in words.items()}

    def __getitem__(self, key: str) -> str:
        text = self.texts[key]
        return _filled(text, self.placeholders) if "{" in text else text

    def fill(self, key: str, **values: object) -> str:
        return _filled(self.texts[key], {**self.placeholders, **values})

    def html(self, key: str) -> SafeString:
        return _rendered(self[key])

    def value(self, column: str, value: str | None) -> str:
        if value is None:
            return self["not_recorded"]
        return self.texts.get(f"value.{column}.{value}", value_label(value))

    def heading(self, name: str) -> str:
        """What stands above the question about an attribute, or the overall one."""
        if name == "overall":
            return self["overall_title"]
        return self.fill("attribute_title", attribute=self[f"attribute.{name}"])

    def question(self, name: str) -> str:
        """The question about an attribute, or the overall one."""
        if name == "overall":
            return self["question_overall"]
        key = f"question.{name}" if self.texts[f"question.{name}"] else "question_attribute"
        return self.fill(key, attribute=self[f"attribute.{name}"])


def wording_of(study: Study, language: str = "", version: TextVersion | None = None) -> Wording:
    """What a language lacks comes from the main one, and what that lacks from the defaults."""
    version = version or study.texts
    texts = {field.key: field.default for field in catalogue(study, values=False)}
    if version is None:
        return Wording(texts, "en")
    if language not in version.languages:
        language = version.main_language
    return Wording(
        texts | version.languages[version.main_language] | version.languages[language], language
    )


@lru_cache(maxsize=256)
def _rendered(markdown: str) -> SafeString:
    return mark_safe(nh3.clean(MARKDOWN.render(markdown)))


def _filled(text: str, values: Mapping[str, object]) -> str:
    """Not `str.format`, which would fail on a researcher's stray brace and can reach attributes."""

    def replacement(match: re.Match[str]) -> str:
        name = match[1]
        if name.lower() not in values:
            return match[0]
        value = str(values[name.lower()])
        return capitalised(value) if name[0].isupper() else value

    return PLACEHOLDER.sub(replacement, text)
