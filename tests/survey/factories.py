import numpy as np
import pandas as pd

from survey.studies.domain import create_study, launch_study
from survey.studies.importing import import_ratings
from tests.accounts.factories import make_user
from tests.cohorts.factories import make_cohort


def make_study(owner=None, *, scores=None, name="Pilot", tuples=12, launched=True, **settings):
    """By default an open study of random tuples (quicker than designed) on `make_cohort`."""
    owner = owner or (scores.cohort.owner if scores else make_user())
    scores = scores or make_cohort(owner).scores.get()
    settings.setdefault("tuple_method", "random")
    study = create_study(owner=owner, name=name, scores=scores, tuples=tuples, **settings)
    if launched:
        launch_study(study=study, user=owner)
    return study


def make_ratings(study, participants=6, *, each=4, seed=0, prefix="r"):
    """A frame of ratings by people who mind the SP gap, as `import_ratings` takes it."""
    rng = np.random.default_rng(seed)
    tuples = list(study.tuples.values_list("number", "gaps"))
    lines = []
    for person in range(participants):
        leniency = rng.normal(0, 0.5)
        for place in range(person * each, (person + 1) * each):
            number, gaps = tuples[place % len(tuples)]
            minded = {name: abs(values[0] or 0) for name, values in gaps.items()}
            minded["overall"] = np.mean(list(minded.values()))
            for question in study.questions:
                felt = study.scale * (0.9 - 0.8 * minded[question]) + rng.normal(leniency, 0.6)
                rating = int(np.clip(round(felt), 1, study.scale))
                lines.append((f"{prefix}{person}", number, question, rating))
    return pd.DataFrame(lines, columns=["participant", "tuple", "attribute", "rating"])


def add_ratings(study, participants=6, **options):
    """Store `make_ratings`, with roles, and return the study's participants."""
    frame = make_ratings(study, participants, **options)
    frame["role"] = np.array(["patient", "public"])[pd.factorize(frame["participant"])[0] % 2]
    import_ratings(study=study, frame=frame, user=study.owner)
    return list(study.participants.order_by("pk"))
