"""Two web servers and two workers, with no folder in common, complete the loop through the API."""

from itertools import cycle
from typing import Any

import requests

from accounts.tokens import issue_token
from benchmarks.drills.people import PATIENCE, Crowd, Scene
from benchmarks.participant import HttpTransport, Page, ScriptedParticipant
from cohorts.synthetic import kidney_offers
from preferences.estimation import PUBLISHED_WEIGHTS, simulate_ratings
from survey.models import Study
from survey.studies.ratings import tuples_frame
from tests.processes import wait_until


class Alternating:
    """Sends each request to the other server than the last, as a load balancer might."""

    def __init__(self, urls: list[str], token: str) -> None:
        self.urls, self.headers = cycle(urls), {"Authorization": f"Bearer {token}"}
        transports = [HttpTransport(url) for url in urls]
        for transport in transports:
            transport.cookies = transports[0].cookies
        self.transports = cycle(transports)

    def send(self, url: str, form: Any) -> Page:
        return next(self.transports).send(url, form)

    def call(self, method: str, path: str, **options: Any) -> Any:
        url = f"{next(self.urls)}/api/v1/{path}"
        response = requests.request(method, url, headers=self.headers, **options)
        assert response.ok, f"{method} {path}: {response.text}"
        return response.json()

    def wait_for(self, job: dict[str, Any]) -> None:
        path = f"jobs/{job['id']}/"
        wait_until(lambda: self.call("GET", path)["finished"], PATIENCE, pause=0.3)
        job = self.call("GET", path)
        assert job["status"] == "done", job

    def make(self, path: str, read_at: str = "", **fields: Any) -> dict[str, Any]:
        """Start something, wait for its job, and return it as it then is."""
        started = self.call("POST", path, json=fields)
        self.wait_for(started["job"])
        return self.call("GET", f"{read_at or path}{started['id']}/")


def complete_the_loop(scene: Scene, crowd: Crowd) -> list[str]:
    webs = [scene.web, scene.site.add_web()]
    workers = [scene.worker, scene.site.add_worker()]
    jobs_before = scene.worker.jobs_started()
    api = Alternating([web.url for web in webs], issue_token(user=scene.admin, name="Drills"))

    frame, schema = kidney_offers(donors=400)
    files = {"table": ("offers.csv", frame.to_csv(index=False)), "schema": schema.to_toml()}
    cohort = api.call("POST", "cohorts/", files=files)["id"]
    old = _scores(api, api.make("runs/", cohort=cohort))
    study = _fieldwork(api, webs[0].url, name="Weights", scores=old)
    fit = api.make("fits/", studies=[study])
    retrained = api.make("retraining/", "runs/", cohort=cohort, fit=fit["id"])
    new = _scores(api, retrained)
    comparison = _fieldwork(api, webs[0].url, name="Fairer?", scores=new, previous_scores=old)
    verdict = api.call("GET", f"studies/{comparison}/verdict/")["overall"]
    assert verdict["estimate"] is not None, verdict

    api.call("POST", f"predictors/{retrained['predictor']}/promote/")
    rows = {"rows": frame[:5].astype(object).where(frame[:5].notna(), None).to_dict("records")}
    first, second = (api.call("POST", f"cohorts/{cohort}/predict/", json=rows) for _ in webs)
    assert first == second, "The two servers score the same rows differently"

    asked = {"cohort": cohort, "per_attribute": False, "epochs": 2}
    before_folds = [worker.jobs_started() for worker in workers]
    for fold in api.call("POST", "evaluations/", json=asked)["folds"]:
        api.wait_for(fold["job"])
    folds = [w.jobs_started() - n for w, n in zip(workers, before_folds, strict=True)]
    assert sum(folds) == 5 and all(folds), f"The workers ran {folds} folds"
    assert not any((machine.folder / "files").exists() for machine in webs + workers)
    jobs = sum(worker.jobs_started() for worker in workers) - jobs_before
    return [
        "upload to verdict, each request to the other server",
        f"{jobs} jobs, with five folds shared {folds[0]} and {folds[1]}",
    ]


def _scores(api: Alternating, run: dict[str, Any]) -> str:
    return api.call("GET", f"predictors/{run['predictor']}/")["scores"]


def _fieldwork(api: Alternating, site: str, **settings: Any) -> str:
    """One participant walks the pages; the ratings of 150 simulated ones are uploaded."""
    pk = api.make("studies/", **settings)["id"]
    api.call("POST", f"studies/{pk}/launch/")
    study = Study.objects.get(pk=pk)
    link = site + study.channels.get().get_absolute_url()
    person = ScriptedParticipant(link, transport=api, patience=5)  # idle connections get closed
    person.finish()
    stored = study.participants.get(token=person.token).ratings.count()
    assert person.finished and stored == len(person.acknowledged)
    ratings = simulate_ratings(tuples_frame(study), PUBLISHED_WEIGHTS, participants=150)
    file = {"file": ("ratings.csv", ratings.to_csv(index=False))}
    api.wait_for(api.call("POST", f"studies/{pk}/imports/", files=file)["job"])
    return pk
