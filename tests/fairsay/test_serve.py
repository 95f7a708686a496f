import json
import re
import subprocess
from urllib.request import urlopen

from tests.postgres import free_port
from tests.processes import FAIRSAY, environment, wait_until


def test_serve_migrates_offers_the_first_admin_and_runs_a_worker(tmp_path):
    port = free_port()
    command = [*FAIRSAY, "serve", "--port", str(port)]
    env = environment(tmp_path)
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            site = f"http://127.0.0.1:{port}"
            assert site in server.stdout.readline()
            assert re.search(f"{site}/join/.+", server.stdout.readline())
            wait_until(lambda: json.load(urlopen(f"{site}/healthz"))["workers"] == 1)
            assert b"--brand" in urlopen(f"{site}/static/fairsay.css").read()
        finally:
            server.terminate()
        # The worker shares this pipe, so it ends only when both have gone.
        server.communicate(timeout=30)
    assert server.returncode == 0
