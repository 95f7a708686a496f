"""Every feature, in the order of the loop, with each interface that offers it."""

import json

import pandas as pd

from benchmarks.features.entrances import Command, Get, Post, Python, Submit
from benchmarks.features.site import SIZES
from cohorts.audit import audit
from cohorts.dataset import load_dataset
from cohorts.reading import read_table
from fairmodel.learning.predictor import Predictor
from fairsay.cli import OWN_COMMANDS
from preferences.estimation import fit_weights, plan_study
from preferences.exports.downloads import FILES
from survey.design import design_tuples
from survey.studies.exports import ARCHIVE, TABLES

API = "/api/v1"
SURVEY_PAGES = ("background", "example", "comprehension", "tuple", "demographics", "comment")
ON_FILES = "{table} --schema {schema}"
TRAINING_FORM = {"blind": "aware", "estimator": "mixed", "fit": "{fit}"}
LARGE_FILES = ("report.html", "bundle.zip")


class Feature:
    """The first job that its entrances queue is run and timed. The rest are cancelled."""

    def __init__(self, name, *entrances, sizes=tuple(SIZES)):
        self.name, self.entrances, self.sizes = name, entrances, sizes

    @property
    def makes(self):
        return getattr(self.entrances[0], "makes", "")


def pages(base, *endings):
    return [Get(base + ending) for ending in endings]


def upload(site):
    return {"table": site.table, "schema": site.schema}


def audit_dataset(dataset):
    return audit(dataset.y, dataset.scores >= dataset.threshold, dataset.groupings)


def design(dataset):
    return design_tuples(dataset, dataset.scores, dataset.threshold, count=150)


def as_json(site):
    return {"rows": json.loads(pd.read_csv(site.one_row).to_json(orient="records"))}


def fit_exports(name, *files):
    through_api = pages(f"{API}/fits/{{fit}}/exports/", *(f"{file}/" for file in files))
    return Feature(name, *pages("/fits/{fit}/exports/", *files), *through_api)


def predictions(name, rows, api=None, **options):
    return Feature(
        name,
        api
        or Post(f"{API}/predictions/", lambda s: {"predictor": "{predictor}", "table": s[rows]}),
        Post("/predictors/{predictor}/score/", lambda site: {"table": site[rows], "keep": "age"}),
        Command(f"predict {{predictor_folder}} {{{rows}}} --out predictions.csv"),
        Python(Predictor.predict_file, "scorer", rows),
        **options,
    )


FEATURES = [
    *(
        Feature(f"start-up: {name}", Command(f"{name} --help"), sizes=["small"])
        for name in (*OWN_COMMANDS, "serve", "worker", "backup", "restore")
    ),
    Feature("read a table", Python(read_table, "table")),
    Feature("read a table: pandas.read_csv", Python(pd.read_csv, "table")),
    Feature("upload and preview", Post("/cohorts/new/", lambda site: {"table": site.table})),
    Feature(
        "upload with a schema",
        Post(f"{API}/cohorts/", upload, makes="cohort"),
        Post("/cohorts/new/", upload),
        Python(load_dataset, "table", "schema"),
    ),
    Feature(
        "audit",
        Get("/cohorts/{cohort}/"),
        Get(f"{API}/scores/{{scores}}/"),
        Command(f"audit {ON_FILES}"),
        Python(audit_dataset, "dataset"),
    ),
    Feature(
        "tuple design",
        Post(f"{API}/studies/", {"name": "Offers", "scores": "{scores}"}, makes="study"),
        Post("/studies/new/", {"name": "Offers", "scores": "{scores}"}),
        Command(f"design {ON_FILES} --tuples 150 --out tuples.csv"),
        Python(design, "dataset"),
    ),
    Feature(
        "study set-up",
        *pages("/studies/{study}/", "", "columns/", "tuples/", "wording/", "recruiting/"),
        *pages("/studies/{study}/", "questions/", "questionnaire/", "downloads/definition/"),
        *pages(f"{API}/studies/{{study}}/", "", "texts/", "definition/"),
    ),
    Feature(
        "planning",
        Post(f"{API}/studies/{{study}}/plan/"),
        Post("/studies/{study}/plan/", {"width": 25, "per_participant": 10}),
        Python(plan_study, "tuples"),
        sizes=["small"],
    ),
    Feature(
        "import ratings",
        Post(f"{API}/studies/{{study}}/imports/", lambda s: {"file": s.ratings_file}, "import"),
        Post("/studies/{study}/imports/", lambda site: {"file": site.ratings_file}),
    ),
    Feature("participant: first page", Get("{link}")),
    *(Feature(f"participant: {page}", Submit(page)) for page in ("consent", *SURVEY_PAGES)),
    Feature("monitor", Get("/studies/{rated}/monitor/"), Get(f"{API}/studies/{{rated}}/monitor/")),
    Feature(
        "participant lists",
        *pages("/studies/{rated}/participants/", "", "{participant}/"),
        *pages(f"{API}/studies/{{rated}}/", "participants/", "ratings/"),
    ),
    *(
        Feature(
            f"export {table}",
            Get(f"/studies/{{rated}}/downloads/{table}/"),
            Get(f"{API}/studies/{{rated}}/exports/{table}/"),
        )
        for table in (*TABLES, ARCHIVE)
    ),
    Feature(
        "fit with checks and subgroups",
        Post(f"{API}/fits/", lambda site: {"studies": [site.rated]}, makes="fit"),
        Post("/studies/{rated}/weights/", {"seed": 1}),
    ),
    Feature(
        "fit the weights alone",
        Command("fit {ratings_file} --out weights.json"),
        Python(fit_weights, "ratings"),
    ),
    Feature(
        "results and subgroups",
        *pages("/fits/{fit}/", "", "checks/", "people/", "downloads/", "report/"),
        *pages(f"{API}/fits/{{fit}}/", "", "analysis/"),
    ),
    fit_exports("export weights, methods", *(name for name in FILES if name not in LARGE_FILES)),
    *(fit_exports(f"export {name}", name) for name in LARGE_FILES),
    Feature(
        "train a baseline",
        Post(f"{API}/runs/", {"cohort": "{cohort}"}, makes="baseline"),
        Post("/cohorts/{cohort}/baseline/", {"blind": "aware", "seed": 1}),
        Command(f"train {ON_FILES} --method baseline --out trained"),
    ),
    Feature(
        "retrain",
        Post(f"{API}/retraining/", {"cohort": "{cohort}", "fit": "{fit}"}, makes="retraining"),
        Post("/retrain/?cohort={cohort}", TRAINING_FORM),
    ),
    Feature(
        "cross-validation, one fold",
        Post(f"{API}/evaluations/", {"cohort": "{cohort}", "fit": "{fit}", "per_attribute": False}),
        Post("/cohorts/{cohort}/evaluate/", TRAINING_FORM),
    ),
    Feature(
        "predictor's report",
        *pages("/predictors/{retrained}/", "", "groups/", "calibration/", "trade-off/"),
        *pages("/predictors/{retrained}/", "history/", "score/"),
        Get(f"{API}/predictors/{{retrained}}/"),
    ),
    Feature("a chart", Get("/predictors/{retrained}/charts/gaps/1/")),
    Feature(
        "export a predictor",
        *pages("/predictors/{retrained}/", "download/", "card/"),
        *pages(f"{API}/predictors/{{retrained}}/", "download/", "card/"),
    ),
    predictions(
        "predict one row",
        "one_row",
        Post(f"{API}/predictors/{{predictor}}/predict/", as_json, repeat_under=1),
    ),
    predictions("predict a million rows", "million_rows", sizes=["usual"]),
    Feature(
        "dashboard and lists",
        *pages("/", "", "rounds/", "cohorts/", "studies/", "fits/", "predictors/"),
        *pages(f"{API}/", "cohorts/", "studies/", "fits/", "runs/", "predictors/"),
    ),
    Feature(
        "backup",
        Command("backup {rated}.zip"),
        Command("restore {rated}.zip", "restore", database="restored"),
    ),
    Feature(
        "backup: Django's own",
        Command("dumpdata --format=jsonl -e auth -e contenttypes -o {rated}.jsonl.gz", "dumpdata"),
        Command("loaddata {rated}.jsonl.gz", "loaddata", database="loaded"),
        sizes=["usual"],
    ),
    Feature(
        "monitor, 100,000 participants",
        *pages("/studies/{crowded}/", "", "monitor/", "participants/", "participants/?page=2000"),
        *pages(f"{API}/studies/{{crowded}}/", "monitor/", "participants/"),
        sizes=["usual"],
    ),
]
