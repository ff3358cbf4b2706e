"""A table's words and dates as features.

A bag comes as a matrix with a column for each of the table's. A date is there as milliseconds since 1970,
and a word as a number made from its spelling, so that two files need share no list of words.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from milrun.data.features.steps import Chain, Step
from milrun.errors import MilrunError
from milrun.numerics.state import State

MOST_WORDS = 100
GAP = "(missing)"
DAY = 86_400_000
DATE_PARTS = ("days before the last", "days since the one before", "hour")


def word_codes(words: Sequence[str]) -> np.ndarray:
    """Six bytes of a hash, which a float holds exactly."""
    hashes = (hashlib.sha256(word.casefold().encode(errors="replace")).digest() for word in words)
    return np.array([int.from_bytes(each[:6]) for each in hashes], dtype=float)


@dataclass(eq=False)
class WordColumn(State):
    """A 0/1 feature for each of the commonest training words, of which a gap is one. Others get all zeros.

    `spellings` has all that were seen, so that a part of the training bags can choose its own.
    """

    name: str
    words: list[str]
    spellings: list[str]

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}={word}" for word in self.words]

    def fit(self, codes: np.ndarray) -> Self:
        found, counts = np.unique(codes, return_counts=True)
        seen = list(filter(None, self._spelled(found[np.argsort(-counts, kind="stable")])))
        words = sorted(seen[:MOST_WORDS] or [GAP], key=str.casefold)
        return replace(self, words=words, spellings=sorted(seen))

    def __call__(self, codes: np.ndarray, bags: np.ndarray) -> np.ndarray:
        return codes[:, None] == word_codes(self.words)

    def written(self, codes: np.ndarray) -> np.ndarray:
        found, rows = np.unique(codes, return_inverse=True)
        return np.array(["" if word == GAP else word for word in self._spelled(found)])[rows]

    def _spelled(self, codes: np.ndarray) -> list[str]:
        known = dict(zip(word_codes(self.spellings).tolist(), self.spellings, strict=True))
        return [known.get(code, "") for code in codes.tolist()]


@dataclass(eq=False)
class DateColumn(State):
    """Measured against the bag's other dates, so that a later year is nothing new.

    `order` is "dmy" or "mdy" if the training data wrote its dates in one of those ways.
    """

    name: str
    has_hour: bool = False
    order: str | None = None

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}: {part}" for part in DATE_PARTS[: 2 + self.has_hour]]

    def fit(self, moments: np.ndarray) -> Self:
        return self

    def __call__(self, moments: np.ndarray, bags: np.ndarray) -> np.ndarray:
        """Instances of one moment get the same features, so that the order of the rows does not matter."""
        order = np.lexsort((moments, bags))
        moments, owners = moments[order], bags[order]
        last = np.full(bags.max() + 1, np.nan)
        np.fmax.at(last, owners, moments)
        steps, starts_bag = np.diff(moments, prepend=np.nan), np.diff(owners, prepend=-1) != 0
        first_of_moment = np.maximum.accumulate(np.where(starts_bag | (steps != 0), np.arange(len(order)), 0))
        steps = np.where(starts_bag, 0 * moments, steps)[first_of_moment]
        parts = np.column_stack([last[owners] - moments, steps, moments % DAY * 24]) / DAY
        return parts[np.argsort(order), : 2 + self.has_hour]

    def written(self, moments: np.ndarray) -> np.ndarray:
        unit: Any = "ms" if np.nansum(moments % 1000) else "s" if np.nansum(moments % DAY) else "D"
        texts = np.datetime_as_string(np.nan_to_num(moments).astype(np.int64).astype("datetime64[ms]"), unit)
        return np.where(np.isnan(moments), "", texts)


@dataclass(eq=False)
class ColumnCoding(Step):
    """The columns of `numbers` come first and stay as they are. Each of `coded` then gives its features."""

    numbers: list[str]
    coded: list[WordColumn | DateColumn]

    takes = "rows"
    learns_columns = True

    def fit(self, bags: Sequence[Any]) -> Self:
        cells = np.concatenate([bag[:, len(self.numbers) :] for bag in bags]).T
        return replace(self, coded=[column.fit(own) for column, own in zip(self.coded, cells, strict=True)])

    def feature_names(self, before: list[str] | None = None) -> list[str]:
        return [*self.numbers, *(name for column in self.coded for name in column.feature_names)]

    def sources(self, bags: Sequence[Any]) -> tuple[str, list[Any]]:
        kinds = [len(each.feature_names) if isinstance(each, DateColumn) else "words" for each in self.coded]
        return f"{len(self.numbers)} numbers, {kinds}", list(bags)

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *(column.name for column in self.coded)]

    @property
    def date_order(self) -> str | None:
        return next((each.order for each in self.coded if isinstance(each, DateColumn) and each.order), None)

    def adopt(self, bags: Sequence[Any], read_for: Any) -> Sequence[Any]:
        wanted, given = self._kinds(), read_for._kinds()
        if wanted == given:
            return bags
        if absent := [name for name, kind in zip(self.columns, wanted, strict=True) if kind not in given]:
            raise MilrunError(
                f"These bags lack the columns {', '.join(absent)}, or have them as another kind than the "
                "training bags. Give the table itself, which is then read as in training."
            )
        return [bag[:, list(map(given.index, wanted))] for bag in bags]

    def _kinds(self) -> list[tuple[str, type]]:
        kinds = [*[float] * len(self.numbers), *map(type, self.coded)]
        return list(zip(map(str.casefold, self.columns), kinds, strict=True))

    def transform(self, bags: Sequence[Any]) -> list[np.ndarray]:
        if not len(bags):
            return []
        sizes = [len(bag) for bag in bags]
        owners = np.repeat(np.arange(len(bags)), sizes)
        numbers, cells = np.split(np.concatenate(bags), [len(self.numbers)], axis=1)
        parts = (column(own, owners) for column, own in zip(self.coded, cells.T, strict=True))
        features = np.hstack([numbers, *parts], dtype=float)
        return [features[start:stop] for start, stop in pairwise(np.cumsum([0, *sizes]))]


def date_hint(steps: Chain) -> dict[str, str]:
    """The reading option by which further files write their dates as the training data did."""
    coding = steps.find(ColumnCoding)
    return {"date_order": coding.date_order} if coding and coding.date_order else {}
