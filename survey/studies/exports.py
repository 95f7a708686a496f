"""A study's data as tables to take away. Each is made in batches, so it can stream."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import pandas as pd
from django.core.exceptions import PermissionDenied
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from accounts.audit import record
from accounts.models import User
from cohorts.downloads import csv_response
from cohorts.writing import csv_chunks
from survey.design.formats import RATING_COLUMNS
from survey.models import Participant, Study
from survey.quality import FLAGS, STANDINGS, rule_of, standing
from survey.studies.codebook import codebook
from survey.studies.domain import require_cohort_access
from survey.studies.ratings import (
    MEASURES,
    batches,
    demographics_frame,
    labels,
    rating_batches,
    ratings_checksum,
    tuples_frame,
)
from survey.studies.zipping import zip_chunks

TABLES = ("ratings", "ratings-wide", "participants", "tuples", "codebook")
ARCHIVE = "everything"
SHOWN = "shown"  # it holds values of the cohort, so it stays out of the archive
DOWNLOADS = (*TABLES, SHOWN, ARCHIVE)
OPTIONS = ("left_out", "recruiter_ids", "comments")


class Export:
    """The participants as they stand now, and the tables about them.

    Only those who count are in it, unless `left_out` asks for the rest. Someone who returned their
    submission has taken their consent back, and is never in it.
    """

    def __init__(
        self,
        study: Study,
        *,
        left_out: bool = False,
        recruiter_ids: bool = False,
        comments: bool = False,
    ) -> None:
        self.study = study
        self.options = {"left_out": left_out, "recruiter_ids": recruiter_ids, "comments": comments}
        rows = study.participants.order_by("pk").values_list("pk", standing())
        self.standings = pd.Series(dict(rows), dtype="str")
        wanted = self.standings != "returned" if left_out else self.standings == "included"
        self.people: list[int] = self.standings.index[wanted].tolist()
        self.ratings_written = self.blanks_written = 0

    def frames(self, table: str) -> Iterable[pd.DataFrame]:
        if table == "tuples":
            return [tuples_frame(self.study).assign(simulated=self.study.simulated)]
        if table == SHOWN:
            return [shown_frame(self.study).assign(simulated=self.study.simulated)]
        if table == "codebook":
            return [codebook(self.study)]
        return {"ratings": self._long, "ratings-wide": self._wide, "participants": self._people}[
            table
        ]()

    def archive(self) -> Iterator[bytes]:
        """A zip file of every table, with a note of what was counted and who was left out."""
        tables = {f"{table}.csv": csv_chunks(self.frames(table)) for table in TABLES}
        return zip_chunks(tables | {"README.txt": self._statement(ratings_checksum(self.study))})

    @cached_property
    def omitted(self) -> dict[str, int]:
        """How many participants are not in the export, by standing."""
        counts = self.standings.drop(self.people).value_counts()
        return {key: int(counts[key]) for key in STANDINGS if key in counts}

    def _long(self) -> Iterator[pd.DataFrame]:
        comparing = ["pair", "predictor"] if self.study.kind == Study.Kind.COMPARISON else []
        columns = [*RATING_COLUMNS, *MEASURES, *comparing, "position", "seconds"]
        for batch in rating_batches(self.study, self.people):
            self.ratings_written += int(batch["rating"].count())
            self.blanks_written += int(batch["rating"].isna().sum())
            yield batch[columns].assign(
                rating=batch["rating"].astype("Int64"),
                standing=self.standings[batch["participant_id"]].to_numpy(),
                simulated=self.study.simulated,
            )

    def _wide(self) -> Iterator[pd.DataFrame]:
        """Columns go by the order in which someone rated, since people rate different tuples."""
        most = self.study.participants.order_by("-tuples_rated").values_list("tuples_rated")
        places = range(1, (most.first() or (0,))[0] + 1)
        columns = [(name, place) for place in places for name in ("tuple", *self.study.questions)]
        for people, batch in zip(
            self._people(), rating_batches(self.study, self.people), strict=True
        ):
            keys = ["participant", "position", "tuple"]
            rated = batch.fillna({"position": 0}).pivot(
                index=keys, columns="attribute", values="rating"
            )
            rated = rated.reset_index("tuple").droplevel("position")
            rated = rated.set_index(rated.groupby(level=0).cumcount() + 1, append=True)
            wide = rated.unstack().reindex(index=people["participant"], columns=columns)
            wide = wide.set_axis([f"{name}_{place}" for name, place in columns], axis=1)
            yield pd.concat([people, wide.astype("Int64").reset_index(drop=True)], axis=1)

    def _people(self) -> Iterator[pd.DataFrame]:
        fields = {
            "channel": "channel__name",
            "imported_from": "source__name",
            "language": "language",
            "text_version": "texts__number",
            "tuples_rated": "tuples_rated",
            "seconds": "seconds",
            **{flag: flag for flag in FLAGS},
        }
        if self.options["recruiter_ids"]:
            fields |= {name: name for name in ("recruiter_id", "recruiter_session")}
        if self.options["comments"]:
            fields |= {"comment": "comment", "review_reason": "review_reason"}
        for batch in batches(self.people):
            rows = Participant.objects.filter(pk__in=batch).order_by("pk")
            stored = pd.DataFrame(
                rows.values_list("pk", "demographics", *fields.values()),
                columns=["participant", "demographics", *fields],
            )
            answers = demographics_frame(self.study, stored.pop("demographics").tolist())
            stored.insert(1, "standing", self.standings[stored["participant"]].to_numpy())
            stored["participant"] = labels(stored["participant"])
            stored = stored.astype({"text_version": "Int64"})
            yield pd.concat([stored, answers], axis=1).assign(simulated=self.study.simulated)

    def _statement(self, checksum: str) -> Iterator[bytes]:
        """A generator, so that it runs once the ratings have been written and counted."""
        study = self.study
        withdrawn = sum(study.channels.values_list("withdrawn", flat=True))
        lines = [
            f"{study.name}{' (SIMULATED DATA)' if study.simulated else ''}",
            f"Exported from Fairsay on {timezone.now():%Y-%m-%d at %H:%M} UTC. Study {study.pk}.",
            "",
            f"Participants: {len(self.people)} of the {len(self.standings)} on record",
            f'Ratings: {self.ratings_written}, and {self.blanks_written} blank ("I can\'t tell")',
            f"Checksum of the ratings that count: {checksum}",
            "",
            "Not in these files:",
            *(f"  {STANDINGS[key]}: {count}" for key, count in self.omitted.items()),
            f"  Withdrew, so their data was deleted: {withdrawn}",
            "",
            "A participant's ratings count unless a researcher excluded them, or they:",
            *(f"  {reason}" for reason in rule_of(study).describe()),
            "",
            "codebook.csv explains every column.",
        ]
        if self.options["left_out"]:
            lines.append("People who do not count are included: filter on the column standing.")
        yield "\n".join([*lines, ""]).encode()


def export_response(
    *, study: Study, user: User, table: str, **options: bool
) -> StreamingHttpResponse:
    """Stream one of DOWNLOADS. Its headers give the counts."""
    if (options.get("recruiter_ids") or options.get("comments")) and not study.is_editable_by(user):
        raise PermissionDenied("Only the study's editors can export recruiters' ids or comments.")
    if table == SHOWN:
        require_cohort_access(study.cohort, user)
        study.cohort.require_rows()
    export = Export(study, **options)
    record(user, "export study data", study, table=table, people=len(export.people), **options)
    marks = ["simulated"] * study.simulated + ["with-left-out"] * export.options["left_out"]
    name = "-".join([file_stem(study), table, *marks])
    if table == ARCHIVE:
        disposition = content_disposition_header(True, f"{name}.zip") or ""
        headers = {"Content-Disposition": disposition, "Cache-Control": "private"}
        response = StreamingHttpResponse(
            export.archive(), content_type="application/zip", headers=headers
        )
    else:
        response = csv_response(export.frames(table), f"{name}.csv")
    response["Fairsay-Participants"] = len(export.people)
    response["Fairsay-Left-Out"] = ", ".join(f"{key}={n}" for key, n in export.omitted.items())
    return response


def shown_frame(study: Study) -> pd.DataFrame:
    """A line for each person on each tuple's page, from which to build the survey elsewhere."""
    columns = [*study.case_columns, *study.person_columns]
    attributes = [attribute["name"] for attribute in study.attributes]
    lines = [
        [
            number,
            *((display["case"] | person["values"]).get(name) for name in columns),
            *(person["groups"][name] for name in attributes),
            *(person[name] for name in ("chance", "predicted", "actual")),
        ]
        for number, display in study.tuples.values_list("number", "display")
        for person in display["people"]
    ]
    groups = [f"group_{name}" for name in attributes]
    return pd.DataFrame(
        lines, columns=["tuple", *columns, *groups, "chance", "predicted", "actual"]
    )


def file_stem(study: Study) -> str:
    return slugify(study.name)[:60] or "study"
