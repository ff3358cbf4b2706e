"""The members of `auto` that see the mean of a bag of which the others see only a shortlist."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from milrun.methods.auto.members import AutoBagRidge, fit_bag_ridge
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.scaling import Scaler
from milrun.numerics.state import State

_GAMMAS = {"mean": 0.05, "mean, curved": 0.5}


@dataclass(eq=False)
class AutoWholeMeans(State):
    scaler: Scaler
    ridge: AutoBagRidge

    def __call__(self, bags: PackedBags) -> np.ndarray:
        return self.ridge.of_described(self.scaler.transform(bags.whole_means))


def fit_whole_means(
    bags: PackedBags, targets: np.ndarray, groups: np.ndarray, centre_bags: np.ndarray
) -> Iterator[tuple[str, AutoWholeMeans, np.ndarray]]:
    scaler = Scaler.fit(bags.whole_means, "standard")
    for name, gamma in _GAMMAS.items():
        ridge, held_out = fit_bag_ridge(
            scaler.transform(bags.whole_means), gamma, targets, centre_bags, groups
        )
        yield name, AutoWholeMeans(scaler, ridge), held_out
