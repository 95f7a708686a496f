"""Keeps private links, addresses and stored values out of the log, tracebacks included."""

import ipaddress
import logging
import re

PRIVATE_LINK = re.compile(r"((?:/|%2F)(?:s|join)(?:/|%2F))\S+", re.IGNORECASE)
# PostgreSQL quotes the offending row or statement on these lines of its errors.
QUOTED_VALUES = re.compile(r"^(DETAIL|CONTEXT|LINE \d+):.*$", re.MULTILINE)
ADDRESS_LIKE = re.compile(
    r"(?<![\w:])[\da-f]*(?::[\da-f]*){2,7}(?:\.\d+){0,3}(?<![^:]:)|\d+(?:\.\d+){3}", re.IGNORECASE
)


def _hide_address(match: re.Match[str]) -> str:
    try:
        address = ipaddress.ip_address(match[0])
    except ValueError:  # a time of day, say
        return match[0]
    return match[0] if address.is_loopback or address.is_unspecified else "[address]"


class PrivateFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = PRIVATE_LINK.sub(r"\1[private]", super().format(record))
        return ADDRESS_LIKE.sub(_hide_address, QUOTED_VALUES.sub(r"\1: [private]", text))
