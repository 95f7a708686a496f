"""The replication bundle: a zip from which `fairsay fit` gives a fit's numbers again."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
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
from survey.studies.zipping import zip_chunks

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
    return zip_chunks(_with_manifest(files, manifest))


def _asked_for(study: Study, include: Collection[str]) -> pd.DataFrame:
    fields = [field for extra, field in STORED_EXTRAS.items() if extra in include]
    rows = included_participants(study).values_list("pk", *fields)
    frame = pd.DataFrame(list(rows), columns=["participant", *fields])
    frame["participant"] = labels(frame["participant"])
    if "demographics" in include:
        frame = people_frame(study).merge(frame, on="participant")
    return frame


def _with_manifest(
    files: Mapping[str, Iterable[bytes]], manifest: dict
) -> dict[str, Iterable[bytes]]:
    """The files and then the manifest, with the SHA-256 of each as it went by."""
    digests = {name: hashlib.sha256() for name in files}

    def digested(name: str) -> Iterator[bytes]:
        for chunk in files[name]:
            digests[name].update(chunk)
            yield chunk

    def summed_up() -> Iterator[bytes]:
        sums = {name: digest.hexdigest() for name, digest in digests.items()}
        yield json_text(manifest | {"sha256": sums}).encode()

    return {**{name: digested(name) for name in files}, "manifest.json": summed_up()}
