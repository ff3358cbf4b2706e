"""Training bags on their way to a method: sampled if they are too many, shortlisted if they are slides."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from milrun.data.bags import Bags
from milrun.data.disk_bags import sampled
from milrun.data.targets.target import Target, finite_numbers
from milrun.errors import MilrunError
from milrun.methods.core.hold_outs import codes_by_appearance
from milrun.methods.core.intake import Intake
from milrun.methods.core.slides.shortlist import SHORTEST, Shortlist
from milrun.methods.core.slides.streamed import StreamedBags, are_many, streams
from milrun.methods.core.training import TrainingSet
from milrun.methods.core.validation import stack_bags
from milrun.numerics.distances import Matrix

_SCALING_SAMPLE_VALUES = 2**23
_FEWEST_DRAWN = 100  # bags of a class or label


@dataclass(kw_only=True, eq=False)
class TrainingBags:
    """After `reduce`, the training bags are one matrix `X` with `offsets`, whatever the scaling will be.

    That is all instances of ordinary bags. Of slides it is their shortlists; or, for a method that reads
    whole slides, just a sample to learn the scaling from.
    """

    bags: Bags
    groups: np.ndarray | None
    covariates: np.ndarray | None
    weights: Any
    truth: np.ndarray | None
    y: np.ndarray = field(init=False)
    shortlist: Shortlist | None = None
    _drawn: np.ndarray | None = None
    _stands_for: np.ndarray | None = None
    _whole_means: np.ndarray | None = None
    _is_streamed: bool = False

    def __post_init__(self) -> None:
        if self.weights is not None:
            self.weights = finite_numbers(self.weights, len(self.bags), "sample_weight")
            if self.weights.min() < 0 or not self.weights.any():
                raise MilrunError("sample_weight must be at least 0 for every bag, and above 0 for some.")

    @property
    def is_complete(self) -> bool:
        """Whether `X` holds every instance just as it was given."""
        return not self._is_streamed and self._drawn is None and self.bags.as_read is self.bags

    def reduce(
        self,
        target: Target,
        out_of_core: str | None,
        bags_to_fit: Callable[[int, int], int],
        rng: Callable[[int], np.random.Generator],
    ) -> None:
        self._is_streamed = streams(out_of_core, self.bags)
        if are_many(self.bags):
            n_instances = sum(min(len(bag), SHORTEST) if self._is_streamed else len(bag) for bag in self.bags)
            if (share := bags_to_fit(len(self.bags), n_instances) / len(self.bags)) < 1:
                self._draw(target.strata(self.y), share, rng(1))
        if not self._is_streamed:
            self.X, self.offsets = stack_bags(self.bags)
        elif out_of_core == "whole":
            most = _SCALING_SAMPLE_VALUES // self.bags[0].shape[1]
            self.X, self.offsets = stack_bags(sampled(self.bags, most, rng(0)))
        else:
            self._shorten(target.contrasts(self.y), rng(0))

    def training_set(self, target: Target, intake: Intake, X: Matrix, reused: bool) -> TrainingSet:
        if self._is_streamed and not self.shortlist:
            packed: Any = StreamedBags(self.bags, intake.scaler)
            packed.covariates = self.covariates
        else:
            packed = intake.pack(X, self.offsets, self.covariates, reused)
            packed.whole_means = self._whole_means
        train = TrainingSet(packed, *target.encode(self.y), self.truth, self._group_codes)
        train.weights, train.stands_for = self.weights, self._stands_for
        if self._drawn is not None:
            packed.numbers = self._drawn
            train.warn(f"it was fitted on a sample of {len(self._drawn):,} of the bags, to fit in memory.")
        return train

    @property
    def _group_codes(self) -> np.ndarray:
        return np.arange(len(self.bags)) if self.groups is None else codes_by_appearance(self.groups)

    @property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self.bags)])

    def _draw(self, strata: np.ndarray, share: float, rng: np.random.Generator) -> None:
        """Each class or label keeps its share of the bags, and a rare one keeps more."""
        if strata.ndim == 2:  # a bag goes with its rarest label
            counts = np.where(strata == 1, strata.sum(axis=0), np.inf)
            strata = np.where(strata.any(axis=1), counts.argmin(axis=1), -1)
        shuffled, stands_for = rng.permutation(len(strata)), np.zeros(len(strata))
        for stratum in np.unique(strata):
            members = shuffled[strata[shuffled] == stratum]
            kept = members[: max(_FEWEST_DRAWN, int(share * len(members)))]
            stands_for[kept] = len(members) / len(kept)
        self._drawn = drawn = np.flatnonzero(stands_for)
        if self.truth is not None:
            self.truth = self.truth[np.repeat(stands_for > 0, np.diff(self._starts))]
        self.bags, self.y, self._stands_for = self.bags[drawn], self.y[drawn], stands_for[drawn]
        self.groups, self.covariates, self.weights = (
            None if per_bag is None else per_bag[drawn]
            for per_bag in (self.groups, self.covariates, self.weights)
        )

    def _shorten(self, in_class: np.ndarray, rng: np.random.Generator) -> None:
        self.shortlist, versions = Shortlist.fit(self.bags, in_class, self._group_codes, rng)
        kept, parts, means = zip(*self.shortlist.shortened(self.bags, versions), strict=True)
        (self.X, self.offsets), self._whole_means = stack_bags(parts), np.array(means)
        if self.truth is not None:
            self.truth = self.truth[
                np.concatenate(kept) + np.repeat(self._starts[:-1], np.diff(self.offsets))
            ]
