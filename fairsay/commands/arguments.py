"""Checks of arguments that several commands take."""

from pathlib import Path

from cohorts.errors import InputError


def check_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")


def check_output(out: str, *inputs: str | Path, folder: bool = False) -> None:
    """Refuse an output that could not be written, before the work is done."""
    from cohorts.writing import check_writable

    check_writable(out, folder=folder)
    if Path(out).resolve() in {Path(path).resolve() for path in inputs}:
        raise InputError(f"Writing to {out} would replace the input. Choose another name.")
