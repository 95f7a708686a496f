"""Telling a fault of the database or the file store from a fault of ours."""

import errno

from django.db import InterfaceError, OperationalError

DATABASE_AWAY = (OperationalError, InterfaceError)
FULL = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


def is_s3_fault(error: BaseException) -> bool:
    # By name, since boto is an optional extra.
    return type(error).__module__.partition(".")[0] in {"botocore", "boto3", "s3transfer"}


def file_store_fault(error: BaseException) -> str | None:
    """What to tell whoever was waiting, if `error` means that the file store let us down."""
    if isinstance(error, OSError) and error.errno in FULL:
        return (
            "The file store is full, so nothing was saved. Ask an admin to make room, then retry."
        )
    if is_s3_fault(error):
        return (
            "The file store is full or cannot be reached, so nothing was saved. "
            "Ask an admin to check it, then retry."
        )
    return None
