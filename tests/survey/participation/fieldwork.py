"""Small open studies, and scripted participants who reach them through Django's test client."""

from urllib.parse import urlsplit

import numpy as np
from django.test import Client

from benchmarks.participant import Page, ScriptedParticipant
from survey.models import Participant, Rating, Study, StudyTuple
from survey.participation.channels import add_channel
from survey.participation.display import build_displays
from survey.texts import start_texts
from tests.cohorts.factories import make_cohort


class ClientTransport:
    def __init__(self, **headers):
        self.client = Client(**headers)

    def send(self, url, form):
        path = urlsplit(url)._replace(scheme="", netloc="").geturl()
        response = self.client.get(path) if form is None else self.client.post(path, form)
        self.last_response = response
        location = response.headers.get("Location", "")
        return Page(url, response.status_code, response.content.decode(), location)


def visit(link, *, seed=0, **headers):
    """A participant in a browser of their own, with the link open."""
    link = link if isinstance(link, str) else link.get_absolute_url()
    return ScriptedParticipant(link, seed=seed, transport=ClientTransport(**headers))


def open_study(*, cohort=None, tuples=6, preset="kidney", **fields):
    """Tuple n shows the first ten candidates of donor n. Nobody is flagged for speed."""
    cohort = cohort or make_cohort(rows=240)
    dataset, scores = cohort.load_dataset(), cohort.scores.get()
    defaults = {
        "name": "Offers",
        "status": "open",
        "attributes": [{"name": name, "groups": groups} for name, groups in cohort.groups.items()],
        "person_columns": ["age", "gender", "race", "wait"],
        "quality_rule": {"fastest_seconds": 0},
    }
    study = Study.objects.create(
        owner=cohort.owner, cohort=cohort, scores=scores, **defaults | fields
    )
    rows = [np.arange(10) + 12 * donor for donor in range(tuples)]
    displays = build_displays(
        study=study, dataset=dataset, scores=dataset.scores, threshold=0.5, rows=rows
    )
    StudyTuple.objects.bulk_create(
        StudyTuple(
            study=study,
            number=number,
            scores=scores,
            rows=members.tolist(),
            gaps={name: [0.1] * 6 for name in cohort.groups},
            error_rate=0.2,
            yes_share=0.4,
            display=display,
        )
        for number, (members, display) in enumerate(zip(rows, displays, strict=True), 1)
    )
    start_texts(study=study, preset=preset)
    return study


def open_channel(study=None, *, kind="open", **settings):
    if kind == "clinic":
        settings.setdefault("contact", "the study nurse, 555 0100")
    return add_channel(study=study or open_study(), kind=kind, **{"tuples_each": 3} | settings)


def row_of(person):
    return Participant.objects.get(token=person.token)


def stored_ratings(person):
    ratings = Rating.objects.filter(participant__token=person.token)
    found = list(ratings.values_list("position", "attribute", "value"))
    stored = {(position, attribute): value for position, attribute, value in found}
    assert len(stored) == len(found)
    return stored


def dealt(study):
    return list(study.tuples.values_list("dealt", flat=True))
