"""The members that `auto` adds in each scaling for a number or a risk, which instances can also lower."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from milrun.methods.auto.linear import linear_ridge
from milrun.methods.auto.members import AutoInstanceRidge, centres_kernel, fit_in_view, fit_instance_ridge
from milrun.methods.auto.views import AutoView, Measures
from milrun.methods.core.blind_folds import BlindFolds
from milrun.numerics.bag_statistics import bag_means
from milrun.numerics.state import State


@dataclass(eq=False)
class AutoShares(State):
    """Ridge regression on the bag's kernel mean embedding (Szabó and others), a mean over its instances."""

    coefficients: np.ndarray
    intercept: np.ndarray

    def __call__(self, measures: Measures) -> np.ndarray:
        return bag_means(self.of_instances(measures), measures.offsets)

    def of_instances(self, measures: Measures) -> np.ndarray:
        return measures.similarities @ self.coefficients + self.intercept


@dataclass(eq=False)
class AutoLowest(State):
    """The lowest score in the bag."""

    negated: AutoInstanceRidge

    def __call__(self, measures: Measures) -> np.ndarray:
        return -self.negated(measures)

    def of_instances(self, measures: Measures) -> np.ndarray:
        return -self.negated.of_instances(measures)


def fit_valued_in_view(
    view: AutoView,
    measures: Measures,
    targets: np.ndarray,
    owners: np.ndarray,
    centre_bags: np.ndarray,
    blind: BlindFolds,
) -> Iterator[tuple[str, Any, np.ndarray]]:
    yield from fit_in_view(view, measures, targets, owners, centre_bags, blind)
    among_centres, whitening = centres_kernel(view)
    embedded = bag_means(measures.similarities, measures.offsets) @ whitening
    coefficients, intercept, held_out = linear_ridge(embedded, targets, blind.groups, centre_bags)
    yield "shares", AutoShares(whitening @ coefficients, intercept), held_out
    negated, held_out = fit_instance_ridge(measures, among_centres, -targets, blind.folds)
    yield "lowest instance", AutoLowest(negated), -held_out
