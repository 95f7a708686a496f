import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from jobs.models import Job, Worker
from jobs.queue import start_job
from tests.accounts.factories import make_user
from tests.jobs import tasks


@pytest.fixture
def job(researcher, client):
    client.force_login(researcher)
    return start_job(tasks.publish, title="<b>Training</b>", user=researcher, next_url="/account/")


def test_the_page_says_when_no_worker_is_alive(client, job):
    page = client.get(job.get_absolute_url()).text
    assert "No worker is alive" in page
    assert "<b>" not in page
    Worker.objects.create(name="one", seen_at=timezone.now())
    assert "No worker is alive" not in client.get(job.get_absolute_url()).text


@pytest.mark.parametrize("back", ["/account/", "//elsewhere.invalid/", "dashboard"])
def test_cancel_returns_only_to_our_own_pages(client, job, back):
    response = client.post(reverse("jobs:cancel", args=[job.pk]), {"next": back})
    assert response.url == (back if back == "/account/" else job.get_absolute_url())
    assert "was cancelled" in client.get(job.get_absolute_url()).text


def test_the_api_lists_and_cancels_jobs(client, job):
    assert [row["id"] for row in client.get("/api/v1/jobs/").json()["results"]] == [str(job.pk)]
    answer = client.post(f"/api/v1/jobs/{job.pk}/cancel/").json()
    assert (answer["status"], answer["finished"]) == ("cancelled", True)


def test_another_researcher_can_neither_see_nor_cancel_a_job(client, job):
    client.force_login(make_user())
    assert client.get("/api/v1/jobs/").json()["results"] == []
    for prefix in ("", "/api/v1"):
        assert client.get(f"{prefix}/jobs/{job.pk}/").status_code == 404
        assert client.post(f"{prefix}/jobs/{job.pk}/cancel/").status_code == 404
    assert Job.objects.get().status == "queued"


def test_the_page_follows_a_job_and_moves_on(page, live_server, client, job):
    session = client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.goto(live_server.url + job.get_absolute_url())
    Job.objects.update(status="running", fraction=0.4, message="Epoch 4")
    expect(page.get_by_text("40% · Epoch 4")).to_be_visible()
    Job.objects.update(status="done")
    page.wait_for_url("**/account/")
