import re

import pytest
from axes.models import AccessAttempt
from django.test import Client
from django.urls import reverse

from accounts.models import Token
from accounts.tokens import issue_token
from tests.accounts.factories import make_user

PASSWORD = "a long enough phrase"


def log_in(password, address="192.0.2.7"):
    form = {"username": "ada", "password": password}
    return Client(REMOTE_ADDR=address).post(reverse("accounts:login"), form).status_code


def test_guessing_is_stopped_without_locking_the_owner_out_elsewhere(db):
    make_user(username="ada", password=PASSWORD)
    assert [log_in("a guess") for _ in range(5)] == [200] * 4 + [429]
    assert log_in(PASSWORD) == 429
    stored = str(list(AccessAttempt.objects.values()))
    assert "192.0.2.7" not in stored
    assert "a guess" not in stored
    assert log_in(PASSWORD, "192.0.2.8") == 302


def test_changing_a_password_needs_the_old_one(client, db):
    client.force_login(make_user(username="ada", password=PASSWORD))
    new = {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    client.post(reverse("accounts:password"), new | {"old_password": "a guess"})
    assert log_in(PASSWORD) == 302
    client.post(reverse("accounts:password"), new | {"old_password": PASSWORD})
    assert log_in("another long phrase") == 302


@pytest.mark.parametrize("scheme", ["Bearer", "Token"])
def test_a_token_is_shown_once_stored_hashed_and_revocable(client, researcher, scheme):
    client.force_login(researcher)
    page = client.post(reverse("accounts:account"), {"name": "R"}).text
    secret = re.search(r"fairsay_[\w-]+", page)[0]
    headers = {"Authorization": f"{scheme} {secret}"}
    assert secret not in client.get(reverse("accounts:account")).text
    assert secret not in str(Token.objects.values().get())
    assert Client().get("/api/v1/jobs/", headers=headers).status_code == 200
    client.post(reverse("accounts:revoke-token", args=[Token.objects.get().pk]))
    assert Client().get("/api/v1/jobs/", headers=headers).status_code == 401


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer é ü", "Basic YTpi"])
def test_a_malformed_token_is_refused(client, db, header):
    assert client.get("/api/v1/jobs/", headers={"Authorization": header}).status_code == 401


def test_nobody_revokes_anothers_token(client, researcher):
    issue_token(user=make_user(), name="theirs")
    client.force_login(researcher)
    response = client.post(reverse("accounts:revoke-token", args=[Token.objects.get().pk]))
    assert (response.status_code, Token.objects.count()) == (404, 1)
