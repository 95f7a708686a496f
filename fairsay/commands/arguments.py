"""Checks of arguments that several commands take."""

from pathlib import Path

from cohorts.errors import InputError


def check_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")


def check_output(out: str, *inputs: str) -> None:
    if Path(out).resolve() in {Path(path).resolve() for path in inputs}:
        raise InputError(f"Writing to {out} would replace the input. Choose another name.")
