"""What the manual tells people to type."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from accounts.tokens import issue_token
from tests.manual import code_blocks
from tests.preferences.factories import make_fit
from tests.processes import ROOT, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INTERPRETERS = {"python": [sys.executable, "-c"], "sh": ["sh", "-ec"]}


def run_blocks(page, folder, **settings):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = environment(folder / "data", PATH=path, **settings)
    printed = ""
    for language, code in code_blocks(page, *INTERPRETERS):
        command = [*INTERPRETERS[language], code]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        printed += done.stdout
    return printed


def test_the_tutorial_goes_round_the_loop_on_files(tmp_path):
    run_blocks("docs/first-study.md", tmp_path)

    learned = json.loads((tmp_path / "weights.json").read_text())["attributes"]
    assert set(learned) == {"age", "gender", "race"}
    assert all(a["weights"]["SP"] + a["weights"]["PE"] > 0.8 for a in learned.values())
    recent, fairer = (pd.read_csv(tmp_path / name) for name in ("recent.csv", "fairer.csv"))
    assert fairer["donor_id"].equals(recent["donor_id"])
    assert fairer["decision"].mean() == pytest.approx((recent["accepted"] == "Y").mean(), rel=0.25)
    assert not (tmp_path / "data").exists(), "the file commands keep no state"


def test_the_apis_python_example_pulls_the_weights(live_server, researcher, tmp_path):
    make_fit(owner=researcher, weights={"age": {"SP": 0.75, "PE": 0.25}, "race": "no-signal"})
    token = issue_token(user=researcher, name="Analysis")

    printed = run_blocks("docs/api.md", tmp_path, FAIRSAY=live_server.url, TOKEN=token)

    weights = {"SP": 0.75, "C": 0.0, "AE": 0.0, "EO": 0.0, "PE": 0.25, "OMR": 0.0}
    assert printed.splitlines() == [f"age ok {weights}", "race no-signal None"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
