"""Whether a simple method earns a place among the members of `auto`, on development splits.

Each rival is untuned, and joins the stack with its five-fold held-out scores. The packaged experiments
split with seed 0, which is not used here.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.auto_ablation import BENCHMARKS
from benchmarks.measuring import print_table
from milrun import load_dataset, make_method
from milrun.data.bagset import BagSet
from milrun.methods.auto import stacking
from milrun.methods.auto.auto import Auto
from milrun.methods.core.hold_outs import stratified_splits
from milrun.methods.core.validation import stack_bags

RIVALS = ("simple-mi", "mind", "mifv", "mivlad", "milr", "vgpmil")


@dataclass
class Scores:
    """One member's scores, as columns."""

    held_out: np.ndarray
    test: np.ndarray


def own_members(train: BagSet, test: BagSet, seed: int) -> list[Scores]:
    model = Auto(random_state=seed)
    candidates = model._candidates(model._prepare(*stack_bags(train.bags), train.y))
    new = model._pack(*stack_bags(test.bags))
    measures = {view: view.measure(new) for view in {each.view for each in candidates}}
    return [Scores(each.held_out, each.scorer(measures[each.view])) for each in candidates]


def rival(method: str, train: BagSet, test: BagSet, seed: int) -> Scores:
    """The test bags get the mean of the five models, so that both kinds of score share a scale."""
    held_out, on_test = np.empty(len(train)), []
    for inner, outer in stratified_splits(train.y, 5, seed):
        seen, unseen = train.split(inner, outer)
        model = make_method(method, random_state=seed).fit(seen.bags, seen.y)
        held_out[outer] = model.decision_function(unseen.bags)
        on_test.append(model.decision_function(test.bags))
    return Scores(held_out[:, None], np.mean(on_test, axis=0)[:, None])


def stacked_accuracy(members: list[Scores], y: np.ndarray, test_y: np.ndarray) -> float:
    held_out = [each.held_out for each in members]
    weights = Auto()._weigh(held_out, stacking.indicators(y))
    factors = weights / [stacking.spread(scores) for scores in held_out]
    stacked = np.tensordot(factors, held_out, axes=1)
    slope, intercept = stacking.calibration(stacked - stacked.mean(axis=0), y)
    on_test = np.tensordot(factors, [each.test for each in members], axes=1) - stacked.mean(axis=0)
    return float(np.mean(((slope * on_test + intercept)[:, 0] > 0) == test_y))


def folds(seeds: list[int]) -> Iterator[tuple[str, list[Scores], dict[str, Scores], np.ndarray, np.ndarray]]:
    for name in BENCHMARKS:
        data = load_dataset(name)
        for seed in seeds:
            for split in stratified_splits(data.y, 10, seed):
                train, test = data.split(*split)
                rivals = {method: rival(method, train, test, seed) for method in RIVALS}
                y, test_y = (np.searchsorted(np.unique(data.y), each.y) for each in (train, test))
                yield name, own_members(train, test, seed), rivals, y, test_y


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 202])
    stacks = {"auto": (), **{f"with {name}": (name,) for name in RIVALS}, "with all six": RIVALS}
    rows = [
        {"data": name}
        | {
            label: 100 * stacked_accuracy(own + [rivals[each] for each in added], y, test_y)
            for label, added in stacks.items()
        }
        for name, own, rivals, y, test_y in folds(parser.parse_args().seeds)
    ]
    means = pd.DataFrame(rows).groupby("data", sort=False).mean().T.rename_axis("Stack")
    print_table(means.assign(mean=means.mean(axis=1)).round(1).reset_index().to_dict("records"))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
