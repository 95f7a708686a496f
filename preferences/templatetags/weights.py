"""How weights are written on pages."""

from django import template

register = template.Library()


@register.filter
def whole_percent(share: float) -> str:
    return f"{share:.0%}"


@register.filter
def whole_points(width: float | None) -> str:
    return "no weights" if width is None else f"{100 * width:.0f}"


@register.filter
def pairs(mapping: dict[str, object]) -> list[tuple[str, object]]:
    """For keys that users chose: in a template, `.items` would find a key called "items"."""
    return list(mapping.items())
