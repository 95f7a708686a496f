import re

import pytest
from django.test import Client
from django.urls import reverse

from accounts.audit import record
from accounts.models import AuditEntry, User
from accounts.people import first_admin_invitation
from accounts.tokens import issue_token
from tests.accounts.factories import make_user

PASSWORD = "a long enough phrase"


def link_on(response):
    return re.search(r"/join/[^<]+", response.text)[0]


def join(link, password=PASSWORD):
    client = Client()
    form_url = client.get(link).url
    client.post(form_url, {"new_password1": password, "new_password2": password})
    return client


def logged_in(client):
    return client.get(reverse("accounts:account")).status_code == 200


@pytest.fixture
def as_admin(client, admin):
    client.force_login(admin)
    return client


def invite(client, username="ada"):
    form = {"username": username, "role": "researcher"}
    return client.post(reverse("accounts:people"), form, follow=True)


def test_an_invitation_works_once_and_needs_a_good_password(as_admin):
    link = link_on(invite(as_admin))
    assert not logged_in(join(link, "too short"))
    assert logged_in(join(link))
    assert User.objects.get(username="ada").role == "researcher"
    assert "no longer works" in Client().get(link).text


@pytest.mark.parametrize(
    ("username", "message"), [("ADA", "already an account"), ("<b>", "valid username")]
)
def test_a_bad_username_is_refused(as_admin, username, message):
    invite(as_admin)
    assert message in invite(as_admin, username).text
    assert User.objects.count() == 2


def test_a_reset_ends_sessions_and_gives_a_new_link(as_admin):
    ada = join(link_on(invite(as_admin)))
    reset = reverse("accounts:reset-password", args=[User.objects.get(username="ada").pk])
    first, second = (link_on(as_admin.post(reset, follow=True)) for _ in range(2))
    assert not logged_in(ada)
    assert "no longer works" in Client().get(first).text
    assert logged_in(join(second))


def test_switching_an_account_off_ends_its_sessions_tokens_and_invitation(as_admin):
    link = link_on(invite(as_admin))
    person, session = User.objects.get(username="ada"), Client()
    token = {"Authorization": f"Bearer {issue_token(user=person, name='script')}"}
    as_admin.post(reverse("accounts:person", args=[person.pk]), {"role": "researcher"})
    assert "no longer works" in Client().get(link).text
    session.force_login(person)
    assert not logged_in(session)
    assert Client().get("/api/v1/jobs/", headers=token).status_code == 401


def test_switching_an_account_on_again_revives_no_session_or_token(as_admin, researcher):
    session = Client()
    session.force_login(researcher)
    token = {"Authorization": f"Bearer {issue_token(user=researcher, name='script')}"}
    for switch in ({}, {"is_active": "on"}):
        form = {"role": "researcher", **switch}
        as_admin.post(reverse("accounts:person", args=[researcher.pk]), form)
    assert (logged_in(session), logged_in(as_admin)) == (False, True)
    assert Client().get("/api/v1/jobs/", headers=token).status_code == 401


def test_admins_cannot_demote_themselves(as_admin, admin):
    form = {"role": "researcher", "is_active": "on"}
    assert as_admin.post(reverse("accounts:person", args=[admin.pk]), form).status_code == 403
    assert User.objects.get().is_admin


def test_researchers_cannot_manage_people(client, researcher, admin):
    client.force_login(researcher)
    for path in ("", "log/", f"{admin.pk}/", f"{admin.pk}/reset/"):
        assert client.get(f"/people/{path}").status_code == 403
        assert client.post(f"/people/{path}").status_code == 403


def test_the_first_admin_has_no_password_until_the_link_is_opened(db):
    first_admin_invitation()
    link = first_admin_invitation()
    assert not User.objects.get().has_usable_password()
    assert join(link).get(reverse("accounts:people")).status_code == 200
    assert first_admin_invitation() is None


def test_createsuperuser_makes_an_admin_and_no_link_is_then_offered(db):
    assert User.objects.create_superuser("root", password=PASSWORD).is_admin
    assert first_admin_invitation() is None


def test_the_log_outlives_its_targets_and_keeps_text_as_text(
    as_admin, admin, django_assert_num_queries
):
    for number in range(5):
        target = make_user(username=f"<i>{number}")
        record(admin, "export", target, note="<script>")
        target.delete()
    with django_assert_num_queries(4):
        page = as_admin.get(reverse("accounts:log"), {"q": "export"}).text
    assert page.count("&lt;i&gt;") == page.count("&lt;script&gt;") == AuditEntry.objects.count()
    assert "No entry matches" in as_admin.get(reverse("accounts:log"), {"q": "a\0b"}).text
