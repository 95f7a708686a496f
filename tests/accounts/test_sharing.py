import pytest
from django.contrib.auth.models import AnonymousUser
from django.urls import reverse

from accounts.models import AuditEntry
from cohorts.models import Cohort
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_cohort


@pytest.fixture
def cohort(researcher):
    return make_cohort(owner=researcher)


def share(client, cohort, person, access):
    url = reverse("accounts:share", args=["cohort", cohort.pk])
    return client.post(url, {"person": person.pk, "access": access}, follow=True)


def rights(user):
    cohorts = Cohort.objects
    managed = sum(cohort.is_managed_by(user) for cohort in cohorts.all())
    return [cohorts.visible_to(user).count(), cohorts.editable_by(user).count(), managed]


def test_each_level_of_access_replaces_the_last(client, cohort, admin):
    client.force_login(cohort.owner)
    colleague, stranger = make_user(), make_user()
    for access, expected in [("edit", [1, 1, 0]), ("view", [1, 0, 0]), ("none", [0, 0, 0])]:
        assert share(client, cohort, colleague, access).status_code == 200
        assert rights(colleague) == expected
        assert cohort.is_editable_by(colleague) == (access == "edit")
        assert rights(cohort.owner) == rights(admin) == [1, 1, 1]
        assert rights(stranger) == rights(AnonymousUser()) == [0, 0, 0]
    assert AuditEntry.objects.filter(action="share").count() == 3


def test_only_the_owner_or_an_admin_shares(client, cohort):
    editor, stranger = make_user(), make_user()
    cohort.editors.add(editor)
    client.force_login(editor)
    assert share(client, cohort, stranger, "view").status_code == 403
    client.force_login(stranger)
    assert share(client, cohort, stranger, "view").status_code == 404
    assert rights(stranger) == [0, 0, 0]
