"""The ratings that a fit uses: gathering them, recording which they were, and finding them again.

The record is the ratings' primary keys. Values and people stay in the study alone, where a
withdrawal deletes them and locking unlinks them, and neither has anything to erase here.
"""

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cohorts.errors import InputError
from preferences.estimation.documents import SMALLEST_GROUP, TupleFit
from preferences.models import Fit, FitSource
from survey.design.formats import GAP_COLUMNS, OVERALL, RATING_COLUMNS
from survey.models import Study
from survey.studies.ratings import (
    MEASURES,
    people_frame,
    ratings_checksum,
    ratings_frame,
    standing_counts,
)

# With this many decimals a CSV reader gets back the very same floats, and so the same weights.
DECIMALS = 12


@dataclass(frozen=True)
class Pooled:
    """A fit's input, with participants numbered from 1 across its studies.

    `ratings` has the Ratings format. `names` has a line for each participant: their number, their
    study's place among the fit's `sources`, and what that study's own exports call them.
    """

    ratings: pd.DataFrame
    names: pd.DataFrame
    sources: list[FitSource]

    @property
    def digest(self) -> str:
        lines = pd.DataFrame({name: self.ratings[name] for name in ("participant", "rating")})
        digest = hashlib.sha256(lines.to_numpy("<f8", na_value=0).tobytes())
        for name in ("tuple", "attribute"):
            digest.update(pd.factorize(self.ratings[name])[0].astype("<i8").tobytes())
        described = self.ratings.drop_duplicates(["tuple", "attribute"])[MEASURES]
        digest.update(described.to_numpy("<f8", na_value=2).tobytes())
        return digest.hexdigest()

    def people(self, describe: Callable[[Study], pd.DataFrame] = people_frame) -> pd.DataFrame:
        """What their studies say of the participants: by default, role and demographics."""
        frames = [
            self.names[self.names["study"] == place].merge(
                describe(source.study).rename(columns={"participant": "known_as"}), "left"
            )
            for place, source in enumerate(self.sources, 1)
        ]
        return pd.concat(frames, ignore_index=True).drop(columns=["study", "known_as"])


def gather(fit: Fit) -> Pooled:
    """Take the ratings that count now, and note them on the sources, which are left unsaved."""
    sources = list(fit.sources.select_related("study"))
    frames = []
    for source in sources:
        # The checksum comes first: a rating that arrives in between makes the fit out of date.
        source.checksum = ratings_checksum(source.study)
        frame = _included_now(fit, source)
        if frame["rating"].isna().all():
            raise InputError(f"“{source.study}” no longer has any ratings that count.")
        source.rating_ids = _pack(frame["rating_id"].to_numpy())
        source.counts = _counts(source, frame)
        frames.append(frame)
    return _pool(frames, sources)


def recover(fit: Fit) -> Pooled:
    """The very ratings that a finished fit used, provided that every one of them still counts."""
    sources = list(fit.sources.select_related("study"))
    frames, gone = [], 0
    for source in sources:
        used, frame = rating_ids(source), _included_now(fit, source)
        frames.append(frame[frame["rating_id"].isin(used)])
        gone += len(used) - len(frames[-1])
    if gone:
        raise InputError(
            f"{gone:,} of this fit's ratings have since been withdrawn or excluded, so they can no "
            "longer be handed out. Fit again, and take the new fit's bundle."
        )
    pooled = _pool(frames, sources)
    if pooled.digest != fit.ratings_digest:
        raise InputError(
            "The stored ratings differ from those that this fit used, so a bundle would not give "
            "its numbers. Fit again, and take the new fit's bundle."
        )
    return pooled


def without_lone_ratings(points: list[TupleFit]) -> list[TupleFit]:
    """Merge neighbours, which are predicted alike, until each has SMALLEST_GROUP ratings.

    The mean of a tuple that one person rated is their rating, which must not outlive a withdrawal.
    """

    def size(band: list[TupleFit]) -> int:
        return sum(point["ratings"] for point in band)

    def merged(band: list[TupleFit]) -> TupleFit:
        means = [(point["observed"], point["mixed"], point["saff"]) for point in band]
        sizes = [point["ratings"] for point in band]
        observed, mixed, saff = np.average(means, axis=0, weights=sizes).round(3).tolist()
        return TupleFit(ratings=size(band), observed=observed, mixed=mixed, saff=saff)

    bands: list[list[TupleFit]] = []
    waiting: list[TupleFit] = []
    for point in points:
        waiting.append(point)
        if size(waiting) >= SMALLEST_GROUP:
            bands.append(waiting)
            waiting = []
    if bands:
        bands[-1] += waiting
    return [merged(band) for band in bands]


def rating_ids(source: FitSource) -> np.ndarray:
    return np.frombuffer(zlib.decompress(source.rating_ids), "<i8").cumsum()


def _pack(ascending_ids: np.ndarray) -> bytes:
    """The steps between ids are nearly all 1, so a million of them take a few kilobytes."""
    return zlib.compress(np.diff(ascending_ids, prepend=0).astype("<i8").tobytes())


def _included_now(fit: Fit, source: FitSource) -> pd.DataFrame:
    """A study's ratings of the fit's attributes, with gaps signed as in the fit's first study."""
    frame = ratings_frame(source.study, with_ids=True)
    groups = {attribute["name"]: attribute["groups"] for attribute in fit.attributes}
    frame = frame.loc[
        frame["attribute"].isin([*groups, OVERALL]), ["rating_id", *RATING_COLUMNS, *MEASURES]
    ].sort_values("rating_id")
    frame[MEASURES] = frame[MEASURES].astype(float).round(DECIMALS)
    for own in source.study.attributes:
        if len(own["groups"]) == 2 and own["groups"][::-1] == groups.get(own["name"]):
            frame.loc[frame["attribute"] == own["name"], list(GAP_COLUMNS)] *= -1
    return frame


def _counts(source: FitSource, frame: pd.DataFrame) -> dict[str, Any]:
    standings = standing_counts(source.study).items()
    return {
        "participants": int(frame["participant"].nunique()),
        "ratings": int(frame["rating"].count()),
        "blanks": int(frame["rating"].isna().sum()),
        "tuples": int(frame["tuple"].nunique()),
        "left_out": {name: count for name, count in standings if name != "included"},
    }


def _pool(frames: list[pd.DataFrame], sources: list[FitSource]) -> Pooled:
    parts, names, people_before = [], [], 0
    for place, frame in enumerate(frames, 1):
        codes, known_as = pd.factorize(frame["participant"])
        numbers = people_before + 1 + np.arange(len(known_as))
        people_before += len(known_as)
        names.append(pd.DataFrame({"participant": numbers, "study": place, "known_as": known_as}))
        part = frame.drop(columns="rating_id").assign(participant=numbers[codes])
        if len(frames) > 1:
            part["tuple"] = f"S{place}T" + part["tuple"].astype(str)
        parts.append(part)
    return Pooled(pd.concat(parts, ignore_index=True), pd.concat(names), sources)
