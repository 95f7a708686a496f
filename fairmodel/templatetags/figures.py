"""How reports' numbers are written on pages. An undefined number is never shown as zero."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from cohorts.notions import MEANINGS, NAMES, NOTIONS
from fairmodel import findings
from fairmodel.learning.results import Change, Estimate

register = template.Library()

UNDEFINED = "undefined"
GAP_VERDICTS = {
    "down": ("better", "narrower"),
    "up": ("worse", "wider"),
    "same": ("muted", "unchanged"),
    "unclear": ("muted", "no clear change"),
    "undefined": ("muted", ""),
}


class NotionRow(NamedTuple):
    code: str
    name: str
    meaning: str
    entry: Any


register.filter("direction", findings.direction)


@register.filter
def percent(share: float | None) -> str:
    return UNDEFINED if share is None else f"{share:.1%}"


@register.filter
def whole_percent(share: float | None) -> str:
    return UNDEFINED if share is None else f"{share:.0%}"


@register.filter
def points(share: float | None) -> str:
    """A difference of two shares, in percentage points."""
    return UNDEFINED if share is None else f"{100 * share:z.1f}".replace("-", "−")


@register.filter
def decimals(value: float | None, places: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:.{places}f}"


@register.filter
def with_interval(estimate: Estimate, unit: str = "") -> SafeString | str:
    """A share in points, or with the unit "%", above its interval. The unit "+" signs it."""
    value, low, high = estimate["value"], estimate["low"], estimate["high"]
    if value is None:
        return UNDEFINED
    text = percent(value) if unit == "%" else points(value)
    if unit == "+" and round(100 * value, 1) > 0:
        text = f"+{text}"
    if low is None or high is None:
        return text
    return format_html('{} <span class="interval">{} to {}</span>', text, points(low), points(high))


@register.filter
def gap_verdict(change: Change) -> SafeString:
    verdict = GAP_VERDICTS[findings.direction(change)]
    return format_html('<span class="verdict {}">{}</span>', *verdict)


@register.filter
def rate_verdict(notion: NotionRow) -> str:
    """The class that marks a clear change in a group's own rate as better or worse."""
    way = findings.direction(notion.entry)
    if notion.code not in findings.BETTER or way not in ("up", "down"):
        return ""
    return "better" if way == findings.BETTER[notion.code] else "worse"


@register.filter
def relative_change(change: Change) -> float | None:
    before, after = change["before"]["value"], change["after"]["value"]
    return abs(after / before - 1) if before and after is not None else None


@register.filter
def by_notion(entries: Mapping[str, Any]) -> list[NotionRow]:
    """A map from notion codes, in the usual order and with each notion's words."""
    return [NotionRow(code, NAMES[code], MEANINGS[code], entries.get(code)) for code in NOTIONS]


@register.filter
def entry(entries: Mapping[str, Any], key: str) -> Any:
    return entries[key]
