"""Slow libraries load only where they are used."""

import re
import subprocess
import sys

import pytest

from fairsay.cli import OWN_COMMANDS
from tests.processes import environment

SLOW = {"torch", "sklearn", "scipy", "matplotlib"}


def imported(folder, *arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    ended = subprocess.run(command, env=environment(folder), capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return set(re.findall(r"\| +(\w+)[\w.]*$", ended.stderr, re.MULTILINE))


@pytest.mark.parametrize("name", OWN_COMMANDS)
def test_a_commands_help_loads_no_large_library(name, tmp_path):
    modules = imported(tmp_path, "-m", "fairsay", name, "--help")

    assert "argparse" in modules
    assert modules & {*SLOW, "django", "pandas", "numpy"} == set()


def test_the_web_server_starts_without_the_computing_libraries(tmp_path):
    modules = imported(tmp_path, "-c", "import fairsay.wsgi, fairsay.urls, fairsay.serving")

    assert {"django", "rest_framework"} <= modules
    assert modules & SLOW == set()
