"""Every route, with a request that works, and who may make it.

`{name}` stands for the id of that part of a project (see `projects`), and `{name.field}` for a
field. A page's form is sent as the page shows it, apart from the values given here.
"""

from dataclasses import dataclass, field
from functools import partial

ADMIN = {"admin"}
OWNER = ADMIN | {"owner"}
EDITORS = OWNER | {"editor"}
COHORT = EDITORS | {"viewer", "cohort viewer"}
STUDY = EDITORS | {"viewer", "study viewer"}
USERS = COHORT | STUDY | {"other researcher"}
ANYONE = USERS | {"stranger"}


@dataclass(frozen=True)
class Case:
    method: str
    path: str
    allowed: set[str]
    data: dict = field(default_factory=dict)
    # A POST that is accepted, but has nothing to store.
    stores_nothing: bool = False

    def __str__(self):
        return f"{self.method} {self.path}"


class File(str):
    """Stands for an upload: `table`, `schema`, `ratings`, `submissions` or, in JSON, `rows`."""


get, post, patch, delete = (partial(Case, name) for name in ("GET", "POST", "PATCH", "DELETE"))


def pages(start, allowed, *endings):
    return [get(start + ending, allowed) for ending in endings]


def form(path, allowed, data=None, *, readers=None):
    return [get(path, readers or allowed), post(path, allowed, data or {})]


PASSWORD = "a long enough phrase"
NEW_PASSWORD = {"new_password1": PASSWORD + "!", "new_password2": PASSWORD + "!"}
ACCOUNTS = [
    *pages("/", ANYONE, "healthz", "login/", "api/v1/schema/?format=json", "api/v1/docs/"),
    *pages("/", USERS, "", "rounds/"),
    get("/join/MQ/not-a-token/", ANYONE),
    post("/login/", ANYONE, {"username": "bo", "password": PASSWORD}),
    post("/logout/", USERS),
    *form("/account/", USERS, {"name": "laptop"}),
    get("/account/password/", USERS),
    post("/account/password/", USERS, {"old_password": PASSWORD, **NEW_PASSWORD}),
    post("/account/tokens/{token}/revoke/", {"owner"}),
    *form("/people/", ADMIN, {"username": "cy", "role": "admin"}),
    *form("/people/{owner}/", ADMIN, {"role": "admin"}),
    post("/people/{owner}/reset/", ADMIN),
    get("/people/log/", ADMIN),
    *form(
        "/share/cohort/{cohort}/", OWNER, {"person": "{admin}", "access": "edit"}, readers=COHORT
    ),
    *form("/share/study/{study}/", OWNER, {"person": "{admin}", "access": "edit"}, readers=STUDY),
    get("/jobs/{job}/", OWNER),
    post("/jobs/{job}/cancel/", OWNER),
    get("/api/v1/jobs/", USERS),
    get("/api/v1/jobs/{job}/", OWNER),
    post("/api/v1/jobs/{job}/cancel/", OWNER),
]

# Whoever holds one of these links is let in, and must learn nothing more through it.
PARTICIPANTS = [
    *pages("/s/", ANYONE, "{channel.key}/", "i/{invitation.key}/", "my/{under_way.private_key}/"),
    *pages("/s/p/{under_way.token}/", ANYONE, "{under_way.step}/", "leave/"),
    get("/s/preview/{channel.preview_key}/", ANYONE),
    post("/s/{channel.key}/", ANYONE, {"action": "decline"}),
    post("/s/i/{invitation.key}/", ANYONE, {"action": "decline"}),
    post("/s/{channel.key}/withdraw/", ANYONE, {"private_key": "{under_way.private_key}"}),
]

UPLOAD = {"table": File("table"), "schema": File("schema")}
COHORTS = [
    get("/cohorts/", USERS),
    *form("/cohorts/new/", USERS, UPLOAD),
    *pages("/cohorts/{cohort}/", COHORT, "", "schema/"),
    get("/cohorts/{synthetic}/rows/", COHORT),
    *form("/cohorts/{cohort}/manage/", EDITORS, {"name": "Renamed"}),
    post("/cohorts/{cohort}/purge/", OWNER, {"confirm": "on"}),
    post("/cohorts/{cohort}/revise/", OWNER),
    post("/cohorts/{synthetic}/delete/", OWNER, {"confirm": "on"}),
    get("/uploads/{upload}/", OWNER),
    post("/uploads/{upload}/", OWNER, stores_nothing=True),
    *form("/uploads/{upload}/rows/", OWNER),
    *form("/uploads/{upload}/columns/", OWNER),
    *form("/uploads/{upload}/groups/", OWNER),
    *form("/uploads/{upload}/check/", OWNER),
    post("/uploads/{upload}/discard/", OWNER),
    *pages("/api/v1/", USERS, "cohorts/", "scores/"),
    *pages("/api/v1/", COHORT, "cohorts/{cohort}/", "cohorts/{cohort}/schema/", "scores/{scores}/"),
    post("/api/v1/cohorts/", USERS, UPLOAD),
    post("/api/v1/cohorts/synthetic/", USERS, {"kind": "kidney", "donors": 10**5}),
    patch("/api/v1/cohorts/{cohort}/", EDITORS, {"name": "Renamed"}),
    post("/api/v1/cohorts/{cohort}/purge/", OWNER),
    delete("/api/v1/cohorts/{synthetic}/", OWNER),
]

BOTH = COHORT & STUDY
NEW_STUDY = {"name": "New", "scores": "{scores}"}
ANSWERS = {f"point_{row}": 1 for row in range(4)}
OLD = {"previous_scores": "{old_scores}"}
STUDY_PAGES = [
    *pages("/studies/", USERS, "", "new/?like={study}&scores={scores}"),
    get("/studies/compare/?like={study}&old={old_scores}&new={scores}", USERS),
    post("/studies/new/", COHORT, NEW_STUDY),
    post("/studies/new/", BOTH, NEW_STUDY | {"like": "{study}"}),
    post("/studies/compare/", BOTH, NEW_STUDY | OLD | {"like": "{study}"}),
    *pages("/studies/{study}/", STUDY, "", "copy/?scores={scores}", "monitor/", "participants/"),
    *pages("/studies/{study}/", STUDY, "wording/versions/1/", "questionnaire/?channel={channel}"),
    *pages("/studies/{study}/downloads/", STUDY, "", "definition/", "everything/?left_out=true"),
    get("/studies/{study}/downloads/participants/?recruiter_ids=true", EDITORS),
    get("/studies/{study}/downloads/participants/?comments=true", EDITORS),
    *pages("/studies/{comparison}/verdict/", STUDY, "", "chart/"),
    get("/studies/{study}/downloads/shown/", BOTH),
    post("/studies/{draft}/launch/", EDITORS),
    post("/studies/{study}/pause/", EDITORS),
    post("/studies/{study}/close/", EDITORS),
    *form("/studies/{study}/rename/", EDITORS, {"name": "Renamed"}),
    *form("/studies/{closed}/lock/", OWNER),
    *form("/studies/{closed}/delete/", OWNER),
    *form("/studies/{draft}/columns/", EDITORS, {"approval_reference": "IRB 1"}),
    *form("/studies/{draft}/tuples/", EDITORS, {"seed": 1}),
    *form("/studies/{draft}/questions/", EDITORS, {"scale": 5}),
    *form("/studies/{draft}/wording/", EDITORS, {"word_person": "applicant"}),
    *form("/studies/{study}/wording/languages/", EDITORS, {"code": "fr", "language_name": "F"}),
    post("/studies/{study}/wording/languages/es/remove/", EDITORS),
    get("/studies/{study}/recruiting/", EDITORS),
    *form("/studies/{study}/recruiting/limits/", EDITORS, {"cap": 500}),
    *form("/studies/{draft}/recruiting/quality/", EDITORS, {"fastest_seconds": 9}),
    *form("/studies/{study}/channels/new/open/", EDITORS),
    *form("/studies/{study}/channels/{prolific}/", EDITORS, {"name": "Renamed"}),
    post("/studies/{study}/channels/{clinic}/remove/", EDITORS),
    *form("/studies/{study}/channels/{clinic}/invitations/", EDITORS),
    get("/studies/{study}/channels/{clinic}/invitations/links/", EDITORS),
    get("/channels/{clinic}/cards/", EDITORS),
    *form("/studies/{study}/participants/{participant}/", EDITORS, {"reason": "x"}, readers=STUDY),
    *form("/studies/{study}/participants/reconcile/", EDITORS, {"file": File("submissions")}),
    *form("/studies/{study}/imports/", EDITORS, {"file": File("ratings")}),
    *pages("/studies/{study}/imports/", EDITORS, "{waiting}/", "{failed}/"),
    *form("/studies/{study}/imports/{waiting}/columns/", EDITORS),
    *form("/studies/{study}/imports/{waiting}/answers/", EDITORS, ANSWERS),
    post("/studies/{study}/imports/{waiting}/remove/", EDITORS),
]

ONE = "/api/v1/studies/{study}/"
MATCHED = {"columns": {"t1_age": {"tuple": 1, "question": "age"}}, "points": {"2": 2, "4": 4}}
STUDY_API = [
    get("/api/v1/studies/", USERS),
    post("/api/v1/studies/", COHORT, NEW_STUDY | OLD),
    *pages(ONE, STUDY, "", "definition/", "texts/", "monitor/", "exports/everything/", "ratings/"),
    *pages(ONE, STUDY, "channels/", "channels/{channel}/"),
    *pages(ONE, STUDY, "participants/", "participants/{participant}/"),
    *pages(ONE, EDITORS, "imports/", "imports/{waiting}/"),
    *pages(ONE + "exports/participants/", EDITORS, "?recruiter_ids=true", "?comments=true"),
    get("/api/v1/studies/{comparison}/verdict/", STUDY),
    get(ONE + "exports/shown/", BOTH),
    patch(ONE, EDITORS, {"name": "Renamed"}),
    delete("/api/v1/studies/{closed}/", OWNER),
    post("/api/v1/studies/{draft}/launch/", EDITORS),
    post(ONE + "pause/", EDITORS),
    post(ONE + "close/", EDITORS),
    post("/api/v1/studies/{closed}/lock/", OWNER),
    post(ONE + "texts/", EDITORS, {"texts": {"title": "Retitled"}}),
    post(ONE + "channels/", EDITORS),
    patch(ONE + "channels/{channel}/", EDITORS, {"name": "Renamed"}),
    delete(ONE + "channels/{clinic}/", EDITORS),
    post(ONE + "channels/{clinic}/invitations/", EDITORS, {"count": 1}),
    post(ONE + "participants/{participant}/exclude/", EDITORS, {"reason": "x"}),
    post(ONE + "participants/{excluded}/restore/", EDITORS, {"reason": "x"}),
    post(ONE + "imports/", EDITORS, {"file": File("ratings")}),
    post(ONE + "imports/{waiting}/confirm/", EDITORS, MATCHED),
    delete(ONE + "imports/{waiting}/", EDITORS),
]

WEIGHTS = [
    *pages("/", USERS, "fits/", "api/v1/fits/", "api/v1/fits/?study={study}"),
    *form("/studies/{study}/weights/", EDITORS, {"others": ["{closed}"]}, readers=STUDY),
    *form("/studies/{study}/plan/", EDITORS, readers=STUDY),
    get("/plans/{plan}/charts/curve/", STUDY),
    *pages("/fits/{fit}/", STUDY, "", "checks/", "downloads/", "report/", "charts/weights/"),
    *form("/fits/{fit}/people/", EDITORS, readers=STUDY),
    post("/fits/{fit}/again/", EDITORS),
    *pages("/api/v1/fits/{fit}/", STUDY, "", "weights/", "analysis/", "charts/weights/"),
    get("/fits/{fit}/exports/bundle.zip?include=demographics", STUDY),
    get("/fits/{fit}/exports/bundle.zip?include=recruiter_ids", EDITORS),
    get("/api/v1/fits/{fit}/exports/weights.csv/", STUDY),
    get("/api/v1/fits/{fit}/exports/bundle.zip/?include=comments", EDITORS),
    post("/api/v1/fits/", EDITORS, {"studies": ["{study}", "{closed}"]}),
    *pages(ONE, STUDY, "weights/", "plan/"),
    post(ONE + "plan/", EDITORS),
]

PREDICTOR = "/predictors/{predictor}/"
TABS = ("", "groups/", "calibration/", "trade-off/", "history/")
TRAINING = {"cohort": "{cohort}", "seed": 7}
ROWS = {"rows": File("rows")}
MODEL_PAGES = [
    get("/predictors/", USERS),
    get("/predictors/?cohort={cohort}", COHORT),
    *pages(PREDICTOR, COHORT, *TABS, "charts/losses/0/", "card/", "download/"),
    post("/predictors/{baseline}/promote/", ADMIN),
    post(PREDICTOR + "roll-back/", ADMIN),
    *form(PREDICTOR + "score/", COHORT, {"table": File("table")}),
    *form(PREDICTOR + "later/", COHORT, {"cohort": "{later}"}),
    *form("/cohorts/{cohort}/baseline/", EDITORS),
    *form("/retrain/?cohort={cohort}&fit={fit}", ADMIN),
    get("/runs/{run}/", COHORT),
    post("/runs/{run}/pick/0/", ADMIN),
    *pages("/predictions/{prediction}/", OWNER, "", "download/"),
    post("/predictions/{prediction}/delete/", OWNER),
    *form("/cohorts/{cohort}/evaluate/", EDITORS, {"fit": ""}),
    *pages("/evaluations/{evaluation}/", COHORT, "", "table/", "charts/auroc/"),
    post("/evaluations/{unfinished}/cancel/", EDITORS),
    post("/evaluations/{unfinished}/resume/", EDITORS),
    *pages("/checks/{check}/", COHORT, "", "charts/1/"),
]
MODEL_API = [
    *pages("/api/v1/", USERS, "runs/", "evaluations/", "predictors/", "predictions/", "checks/"),
    *pages("/api/v1/", USERS, *(f"{name}/?cohort={{cohort}}" for name in ("runs", "predictors"))),
    *pages("/api/v1/", COHORT, "runs/{run}/", "evaluations/{evaluation}/", "checks/{check}/"),
    *pages("/api/v1" + PREDICTOR, COHORT, "", "card/", "download/"),
    post("/api/v1/runs/", EDITORS, TRAINING),
    post("/api/v1/runs/{run}/pick/", ADMIN, {"point": 0}),
    post("/api/v1/retraining/", ADMIN, TRAINING | {"fit": "{fit}"}),
    post("/api/v1/evaluations/", EDITORS, TRAINING),
    post("/api/v1/evaluations/", ADMIN, TRAINING | {"fit": "{fit}"}),
    post("/api/v1/predictors/{baseline}/promote/", ADMIN),
    post("/api/v1" + PREDICTOR + "roll-back/", ADMIN),
    post("/api/v1" + PREDICTOR + "predict/", COHORT, ROWS, stores_nothing=True),
    post("/api/v1/cohorts/{cohort}/predict/", COHORT, ROWS, stores_nothing=True),
    post("/api/v1/predictions/", COHORT, {"predictor": "{predictor}", "table": File("table")}),
    *pages("/api/v1/predictions/{prediction}/", OWNER, "", "download/"),
    delete("/api/v1/predictions/{prediction}/", OWNER),
    post("/api/v1/checks/", COHORT, {"predictor": "{predictor}", "cohort": "{later}"}),
]

CASES = [
    *(*ACCOUNTS, *PARTICIPANTS, *COHORTS, *STUDY_PAGES, *STUDY_API),
    *(*WEIGHTS, *MODEL_PAGES, *MODEL_API),
]
