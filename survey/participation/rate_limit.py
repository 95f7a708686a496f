"""Limits how fast one network can start a study, without keeping its address.

Starts are counted in 4,096 buckets, chosen by a keyed hash that changes every ten minutes. About a
million IPv4 addresses share each bucket, so a count says nothing about who came. Only starting is
limited: those under way are never slowed.
"""

import ipaddress
import time

from django.db.models import F
from django.utils.crypto import salted_hmac

from survey.models import Channel, StartCount

WINDOW_SECONDS = 600
BUCKETS = 4096


def allow_start(channel: Channel, address: str) -> bool:
    """Count one start, unless the limit is reached. Call it while holding the study."""
    window = int(time.time()) // WINDOW_SECONDS
    digest = salted_hmac(f"start:{channel.pk}:{window}", _network(address), algorithm="sha256")
    bucket = int.from_bytes(digest.digest()[:4]) % BUCKETS
    counts = channel.start_counts.filter(window=window, bucket=bucket)
    if counts.filter(starts__lt=channel.starts_per_address).update(starts=F("starts") + 1):
        return True
    if counts.exists():
        return False
    channel.start_counts.filter(window__lt=window).delete()
    StartCount.objects.create(channel=channel, window=window, bucket=bucket, starts=1)
    return True


def _network(address: str) -> str:
    """One household has a whole /64 of IPv6 addresses to choose from."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or parsed.packed[:8].hex())
