from types import SimpleNamespace

import pytest
from django.db import transaction
from django.test import override_settings

from accounts.sharing import share
from jobs.models import Job
from jobs.queue import claim_next
from jobs.running import run
from tests.accounts.factories import make_user
from tests.safety.cases import PASSWORD
from tests.safety.projects import HOSTILE, make_project
from tests.safety.visits import Visitors

SHARED = {
    "cohort viewer": {"cohort": "view"},
    "study viewer": {"study": "view"},
    "viewer": {"cohort": "view", "study": "view"},
    "editor": {"cohort": "edit", "study": "edit"},
}


@pytest.fixture(scope="package")
def _installation(django_db_setup, django_db_blocker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    with django_db_blocker.unblock(), override_settings(MEDIA_ROOT=folder), transaction.atomic():
        users = {role: make_user(username=role.replace(" ", "-")) for role in SHARED} | {
            "other researcher": make_user(username="bo", first_name="bo"),
            # Not a name that the form allows, which shows that nothing relies on that.
            "owner": make_user(username=HOSTILE, first_name="ann"),
            "admin": make_user("admin", username="admin"),
        }
        for user in users.values():
            user.set_password(PASSWORD)
            user.save()
        project = make_project(users["owner"], users["admin"])
        run(claim_next(None))  # the plan, which is slow and which Bo's project can do without
        Job.objects.unfinished().update(status="running")  # so that Bo's project leaves them be
        others = make_project(users["other researcher"], users["admin"])
        for role, access in SHARED.items():
            for kind, level in access.items():
                for target in getattr(project.owner, f"owned_{kind}_set").all():
                    share(target=target, user=project.owner, person=users[role], access=level)
        yield SimpleNamespace(
            folder=folder, project=project, others=others, users=users, visitors=Visitors(users)
        )
        transaction.set_rollback(True)


@pytest.fixture
def site(_installation, db, file_store, settings):
    """Ann's project, shared in every way, beside Bo's, which is shared with nobody."""
    settings.MEDIA_ROOT = _installation.folder
    return _installation
