import pytest

from fairsay.cli import HELP, OWN_COMMANDS
from tests.processes import environment, fairsay


@pytest.fixture
def env(tmp_path):
    return environment(tmp_path / "data")


def test_with_no_command_it_lists_them(env):
    assert fairsay(env=env).stdout == HELP + "\n"
    assert all(f"\n  {name} " in HELP for name in OWN_COMMANDS)


def test_a_missing_file_is_named_without_a_traceback(env, tmp_path):
    done = fairsay("fit", tmp_path / "absent.csv", "--out", tmp_path / "weights.json", env=env)

    assert done.returncode == 1
    assert "absent.csv" in done.stderr
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_name_that_the_terminal_cannot_show_is_escaped(env, tmp_path):
    table, schema = tmp_path / "table.csv", tmp_path / "schema.toml"
    table.write_text("y,score,town\n" + "1,0.9,Łódź\n0,0.2,Bern\n" * 40, encoding="utf-8")
    schema.write_text('label="y"\npositive="1"\nscore="score"\n[attributes.town]\ncolumn="town"')

    done = fairsay("audit", table, "--schema", schema, env=env | {"PYTHONIOENCODING": "ascii"})

    assert r"\u0141\xf3d\u017a" in done.stdout
