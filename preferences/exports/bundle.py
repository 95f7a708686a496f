"""The replication bundle: a zip from which `fairsay fit` gives a fit's numbers again."""

import hashlib
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial

import pandas as pd
from django.template.loader import render_to_string

from cohorts.notions import MEANINGS, NAMES, NOTIONS
from cohorts.writing import csv_chunks
from preferences.exports.weights import described_studies, json_text, sourced_document
from preferences.presentation.findings import Findings
from preferences.presentation.methods import methods_paragraph
from preferences.record import recover
from survey.models import Study
from survey.quality import included_participants
from survey.studies.ratings import labels, people_frame

FORMAT = 1
LINES_PER_PIECE = 50_000
STORED_EXTRAS = {"comments": "comment", "recruiter_ids": "recruiter_id"}


def bundle_chunks(findings: Findings, include: Collection[str]) -> Iterator[bytes]:
    """Refuses before the first byte if the fit's ratings are no longer all there."""
    fit = findings.fit
    pooled = recover(fit)
    ratings = pooled.ratings.astype({"rating": "Int64"})
    if fit.simulated:
        ratings["simulated"] = True
    starts = range(0, len(ratings), LINES_PER_PIECE)
    notions = [(notion, NAMES[notion], MEANINGS[notion]) for notion in NOTIONS]
    context = {"findings": findings, "fit": fit, "notions": notions}
    readme = render_to_string("preferences/bundle.md", context)
    files: dict[str, Iterable[bytes]] = {
        "README.md": [readme.encode()],
        "ratings.csv": csv_chunks(
            ratings.iloc[start : start + LINES_PER_PIECE] for start in starts
        ),
        **{
            f"weights-{name}.json": [json_text(sourced_document(findings, name)).encode()]
            for name in fit.estimators
        },
        "methods.txt": [f"{methods_paragraph(findings)}\n".encode()],
    }
    if include:
        files["participants.csv"] = csv_chunks(pooled.people(partial(_asked_for, include=include)))
    manifest = {
        "format": FORMAT,
        "fit": str(fit.pk),
        "fairsay": fit.code_version,
        "simulated": fit.simulated,
        "scale": fit.scale,
        "seed": fit.seed,
        "attributes": fit.attributes,
        "studies": described_studies(findings),
    }
    return _zipped(files, manifest, fit.created_at)


def _asked_for(study: Study, include: Collection[str]) -> pd.DataFrame:
    fields = [field for extra, field in STORED_EXTRAS.items() if extra in include]
    rows = included_participants(study).values_list("pk", *fields)
    frame = pd.DataFrame(list(rows), columns=["participant", *fields])
    frame["participant"] = labels(frame["participant"])
    if "demographics" in include:
        frame = people_frame(study).merge(frame, on="participant")
    return frame


class _Pieces(list[bytes]):
    """A file that cannot seek, so that zipfile writes each byte once and we can pass it on."""

    def write(self, piece: bytes) -> int:
        self.append(bytes(piece))
        return len(piece)

    def flush(self) -> None:
        pass

    def drained(self) -> bytes:
        joined = b"".join(self)
        self.clear()
        return joined


def _zipped(
    files: Mapping[str, Iterable[bytes]], manifest: dict, made: datetime
) -> Iterator[bytes]:
    def entry(name: str) -> zipfile.ZipInfo:
        described = zipfile.ZipInfo(name, made.timetuple()[:6])
        described.compress_type, described.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
        return described

    written, digests = _Pieces(), {}
    with zipfile.ZipFile(written, "w") as archive:  # type: ignore[call-overload]
        for name, chunks in files.items():
            digest = hashlib.sha256()
            with archive.open(entry(name), "w", force_zip64=name == "ratings.csv") as member:
                for chunk in chunks:
                    member.write(chunk)
                    digest.update(chunk)
                    yield written.drained()
            digests[name] = digest.hexdigest()
        archive.writestr(entry("manifest.json"), json_text(manifest | {"sha256": digests}))
    yield written.drained()
