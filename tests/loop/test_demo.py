"""The README's `make demo`."""

import re
import socket
import subprocess
from itertools import takewhile

import pytest

from benchmarks.participant import ScriptedParticipant
from tests.loop.people import Admin
from tests.manual import code_blocks
from tests.processes import FAIRSAY, ROOT, environment, fairsay


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def printed(folder):
    """What the demo prints before it serves. It goes on serving while this module's tests run."""
    env = environment(folder, DATABASE_URL=f"sqlite:///{folder / 'real.sqlite3'}")
    command = [*FAIRSAY, "demo", "--port", "0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            yield "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
        finally:
            demo.terminate()


def after(label, printed):
    return re.search(f"^{label}: (.+)", printed, re.MULTILINE)[1]


def test_the_readmes_commands_start_the_demo_and_the_tests():
    _, first = code_blocks("README.md", "sh")[0]
    planned = subprocess.check_output(
        ["sh", "-ec", f'make() {{ command make --dry-run "$@"; }}\n{first}'], cwd=ROOT, text=True
    )
    assert ".venv/bin/fairsay demo" in planned
    assert ".venv/bin/python -m tests.run" in planned


def test_it_learns_the_planted_weights_and_lowers_unfairness(printed):
    assert "Simulated data" in printed
    planted, learned = (
        [float(cell) for row in re.findall(f" {kind} (.+)", printed) for cell in row.split()]
        for kind in ("planted", "learned")
    )
    assert len(planted) == 3 * 6
    assert learned == pytest.approx(planted, abs=0.12)
    before, later = map(float, re.search(r"([\d.]+) before, ([\d.]+) after", printed).groups())
    assert later < 0.8 * before


def test_it_leaves_the_configured_database_and_files_alone(printed, folder):
    assert [path.name for path in folder.iterdir()] == ["demo"]


def test_its_link_and_its_password_work(printed, browser):
    participant = ScriptedParticipant(after("Participant link", printed))
    participant.finish()
    assert participant.finished
    assert len(participant.acknowledged) == 10 * 4

    admin = Admin(browser)
    with admin.page.context:
        admin.log_in(after("Dashboard", printed), "admin", after("Admin password", printed))
        admin.go_to("Rounds")
        rounds = admin.page.locator("main").inner_text()
        assert rounds.count("Simulated data") == 2
        assert "New minus old" in rounds


def test_a_port_in_use_is_refused_before_any_work(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = fairsay("demo", "--port", port, env=environment(tmp_path))
    assert done.returncode == 1
    assert f"Port {port} is in use" in done.stderr
    assert list(tmp_path.iterdir()) == []
