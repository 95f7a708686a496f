import errno
import logging
import stat
from io import BytesIO

import pytest
from django.core.files.base import ContentFile, File
from django.core.files.storage import default_storage
from django.db import OperationalError, connection
from django.test import Client

from fairsay.environment import isolate, stored_secret_key
from fairsay.logs import PrivateFormatter
from tests.processes import environment, fairsay


def test_the_secret_key_is_made_once_and_kept_private(tmp_path):
    key = stored_secret_key(tmp_path)
    assert len(key) >= 50
    assert stored_secret_key(tmp_path) == key
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o600]


def test_the_deployment_check_is_clean_once_https_is_configured(tmp_path):
    env = environment(tmp_path, FAIRSAY_URL="https://fairsay.invalid", FAIRSAY_PROXIES="1")
    result = fairsay("check", "--deploy", "--fail-level=WARNING", env=env)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["FAIRSAY_URL", "FAIRSAY_SECRET_KEY", "FAIRSAY_PROXIES"])
def test_a_bad_setting_is_named(tmp_path, name):
    result = fairsay("serve", env=environment(tmp_path, **{name: "wrong"}))
    assert result.returncode == 1
    assert name in result.stderr
    assert "Traceback" not in result.stderr


def test_isolation_forgets_the_real_database_and_file_store(monkeypatch, tmp_path):
    variables = {"DATABASE_URL": "real", "FAIRSAY_S3_BUCKET": "real", "HOME": "kept"}
    monkeypatch.setattr("os.environ", variables)
    isolate(tmp_path)
    assert variables == {
        "HOME": "kept",
        "FAIRSAY_DATA_DIR": str(tmp_path),
        "DJANGO_SETTINGS_MODULE": "fairsay.settings",
    }


def test_pages_carry_their_safety_headers(client):
    headers = client.get("/login/").headers
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["Referrer-Policy"] == "strict-origin"
    assert "private" in headers["Cache-Control"]


def test_an_unknown_host_is_refused(client):
    response = client.get("/login/", headers={"Host": "elsewhere.invalid"})
    assert response.status_code == 400
    assert "FAIRSAY_HOSTS" in response.text


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "192.0.2.1, 192.0.2.2", "192.0.2.2"),
        (2, "192.0.2.1, 192.0.2.2, 192.0.2.3", "192.0.2.2"),
        (2, "192.0.2.1", "127.0.0.1"),
        (1, "nonsense", "127.0.0.1"),
    ],
)
def test_only_configured_proxies_are_believed(client, settings, proxies, forwarded, address):
    settings.PROXIES = proxies
    headers = {"X-Forwarded-For": forwarded, "X-Forwarded-Proto": "https"}
    request = client.get("/login/", headers=headers).wsgi_request
    assert request.META["REMOTE_ADDR"] == address
    assert proxies or not request.is_secure()


def test_stored_files_have_no_url(client, admin):
    name = default_storage.save("rows.csv", ContentFile(b"private"))
    client.force_login(admin)
    for prefix in ("", "media/", "files/", "static/"):
        assert client.get(f"/{prefix}{name}").status_code == 404


@pytest.mark.parametrize("path", ["/login/", "/s/key/withdraw/"])
def test_a_public_page_takes_no_file(client, db, path):
    assert client.post(path, {"file": BytesIO(b"x")}).status_code == 400


def test_a_full_disk_leaves_no_fragment(file_store):
    class Overflowing(File):
        def chunks(self):
            yield b"half"
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        default_storage.save("rows.csv", Overflowing(BytesIO()))
    assert list(file_store.iterdir()) == []


@pytest.mark.parametrize(
    ("line", "logged"),
    [
        ("Server Error: /s/p/abc/?PROLIFIC_PID=5f", "Server Error: /s/[private]"),
        ("next=%2Fjoin%2FMQ%2Fabc done", "next=%2Fjoin%2F[private] done"),
        ("from ip=192.0.2.7: bad", "from ip=[address]: bad"),
        ("client:192.0.2.7:5678", "client:[address]:5678"),
        ("from ip=2001:db8::7: bad", "from ip=[address]: bad"),
        ("from [::ffff:192.0.2.7]:80", "from [[address]]:80"),
        ("duplicate\nDETAIL:  Key (secret)=(abc)", "duplicate\nDETAIL: [private]"),
        ("12:30:01 at 127.0.0.1, /studies/1/", "12:30:01 at 127.0.0.1, /studies/1/"),
    ],
)
def test_the_log_hides_links_addresses_and_values(line, logged):
    record = logging.makeLogRecord({"msg": line})
    assert PrivateFormatter().format(record) == logged
    record = logging.makeLogRecord({"exc_info": (ValueError, ValueError(line), None)})
    assert PrivateFormatter().format(record).endswith(logged)


@pytest.mark.parametrize("name", ["django", "django.server", "gunicorn.error", "waitress"])
def test_no_logger_bypasses_the_formatter(name):
    assert logging.getLogger(name).handlers == []
    assert any(isinstance(h.formatter, PrivateFormatter) for h in logging.getLogger().handlers)


def test_people_are_told_when_the_database_is_away(researcher):
    def refuse(*_):
        raise OperationalError("connection refused")

    client = Client(raise_request_exception=False)
    client.force_login(researcher)
    assert client.get("/healthz").json() == {"status": "ok", "workers": 0}
    with connection.execute_wrapper(refuse):
        page, api, health = map(client.get, ["/account/", "/api/v1/jobs/", "/healthz"])
    assert page.status_code == api.status_code == health.status_code == 503
    assert "reload this page" in page.text
    assert "cannot save" in api.json()["detail"]
