"""An installation at one size. Each part is made when a feature first needs it."""

import zipfile
from functools import cached_property
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from django.db import connection
from django.test import Client

from accounts.models import User
from accounts.tokens import issue_token
from benchmarks.features.entrances import fetch
from cohorts.dataset import load_dataset
from cohorts.models import Cohort
from cohorts.synthetic import kidney_offers
from cohorts.writing import write_csv
from fairmodel.learning.predictor import Predictor
from fairmodel.models import Run
from preferences.estimation import PUBLISHED_WEIGHTS, read_ratings, simulate_ratings
from survey.models import Participant, Study
from survey.models.studies import default_demographics
from survey.studies.domain import create_study, launch_study
from survey.studies.ratings import tuples_frame
from tests.survey.participation.fieldwork import row_of, visit


class Size(NamedTuple):
    rows: int
    participants: int


SIZES = {
    "small": Size(4_000, 75),
    "usual": Size(160_000, 1_000),
    "large": Size(1_600_000, 10_000),
}
SEED = 2027
CROWD = 100_000


class Site:
    """`make(part)` runs the feature that leaves that part's id in `made`."""

    def __init__(self, size, folder, postgres, make):
        self.size, self.folder, self.postgres, self.make = size, folder, postgres, make
        self.made = {}
        self.admin = User.objects.create_user("admin", role="admin")
        self.browser = Client()
        self.browser.force_login(self.admin)
        token = issue_token(user=self.admin, name="Benchmark")
        self.api = Client(headers={"Authorization": f"Bearer {token}"})
        fetch(self, "/api/v1/cohorts/")  # the token's first use is written down

    def __getitem__(self, part):
        if hasattr(type(self), part):
            return getattr(self, part)
        if part not in self.made:
            self.make(self, part)
        return self.made[part]

    @cached_property
    def table(self):
        frame, schema = kidney_offers(donors=self.size.rows // 11, seed=SEED)
        frame = frame.head(self.size.rows)
        assert len(frame) == self.size.rows
        noise = np.random.default_rng(SEED).random(len(frame))
        score = (0.3 * (frame["accepted"] == "Y") + 0.6 * noise).round(4)
        rows = pa.Table.from_pandas(frame.assign(score=score))
        plain = pa.csv.WriteOptions(quoting_style="none")
        pa.csv.write_csv(rows, self.folder / "offers.csv", plain)  # pandas takes ten times as long
        (self.folder / "offers.toml").write_text('score = "score"\n' + schema.to_toml())
        return self.folder / "offers.csv"

    @cached_property
    def schema(self):
        return self.table.with_suffix(".toml")

    @cached_property
    def dataset(self):
        return load_dataset(self.table, self.schema)

    @cached_property
    def one_row(self):
        return self._lines(1)

    @cached_property
    def million_rows(self):
        return self._lines(1_000_000)

    @cached_property
    def scores(self):
        return Cohort.objects.get(pk=self["cohort"]).scores.earliest("created_at").pk

    @cached_property
    def link(self):
        study = Study.objects.get(pk=self["study"])
        launch_study(study=study, user=self.admin)
        return study.channels.get().get_absolute_url()

    @cached_property
    def tuples(self):
        return tuples_frame(Study.objects.get(pk=self["study"]))

    @cached_property
    def ratings_file(self):
        people = self.size.participants
        frame = simulate_ratings(self.tuples, PUBLISHED_WEIGHTS, participants=people, seed=SEED)
        who, rng = frame["participant"].factorize()[0], np.random.default_rng(SEED)
        about = {q["name"]: rng.choice(q["options"], people)[who] for q in default_demographics()}
        write_csv(frame.assign(**about), self.folder / "ratings.csv")
        return self.folder / "ratings.csv"

    @cached_property
    def ratings(self):
        return read_ratings(self.ratings_file)

    @cached_property
    def rated(self):
        """The study, with its imported people made over as if they had come by its link."""
        imported = Participant.objects.filter(source=self["import"])
        person = visit(self.link)
        person.finish()
        model = row_of(person)
        copied = ("channel", "consent", "texts", "plan", "page_seconds", "seconds", "finished_at")
        imported.update(**{name: getattr(model, name) for name in copied})
        self._execute("ANALYZE")
        return self["study"]

    @cached_property
    def participant(self):
        return Participant.objects.filter(study=self.rated).earliest("pk").pk

    @cached_property
    def crowded(self):
        """Another study, filled with copies of the first one's participants."""
        first = Study.objects.get(pk=self.rated)
        study = create_study(owner=self.admin, name="Crowd", scores=first.scores)
        launch_study(study=study, user=self.admin)
        values = {field.column: field.column for field in Participant._meta.fields}
        values |= {"study_id": f"'{study.pk}'", "channel_id": str(study.channels.get().pk)}
        values |= {"import_key": "''", "source_id": "NULL"}
        del values["id"]
        self._execute(
            f"INSERT INTO survey_participant ({', '.join(values)}) "
            f"SELECT {', '.join(values.values())} FROM survey_participant, "
            f"generate_series(1, {CROWD // self.size.participants}) "
            f"WHERE source_id = {self['import']}; ANALYZE"
        )
        return study.pk

    @cached_property
    def predictor(self):
        return Run.objects.get(pk=self["baseline"]).predictor.pk

    @cached_property
    def retrained(self):
        return Run.objects.get(pk=self["retraining"]).predictor.pk

    @cached_property
    def predictor_folder(self):
        archive = self.folder / "predictor.zip"
        download = self.browser.get(f"/predictors/{self.predictor}/download/")
        archive.write_bytes(download.getvalue())
        with zipfile.ZipFile(archive) as packed:
            packed.extractall(self.folder / "predictor")
        return next((self.folder / "predictor").rglob("predictor.json")).parent

    @cached_property
    def scorer(self):
        return Predictor.load(self.predictor_folder)

    def empty_installation(self, name):
        url = self.postgres.create_database(f"{name}_{self.size.rows}")
        return {"DATABASE_URL": url, "FAIRSAY_DATA_DIR": str(self.folder / name)}

    def _lines(self, rows):
        header, *lines = self.table.read_bytes().splitlines(keepends=True)
        path = self.folder / f"rows-{rows}.csv"
        path.write_bytes(b"".join([header, *islice(cycle(lines), rows)]))
        return path

    def _execute(self, sql):
        with connection.cursor() as cursor:
            cursor.execute(sql)
