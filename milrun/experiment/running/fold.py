"""One outer fold: tune and fit on the training bags, then score the test bags.

Raise `planning.versions.PROTOCOL_VERSION` with any change here that can change a score.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from milrun.data.bags import Bags
from milrun.data.bagset import BagSet
from milrun.data.disk_bags import is_large
from milrun.data.targets.target import Target
from milrun.errors import MilrunError
from milrun.evaluation.best_of_grid import grid_measures
from milrun.evaluation.choices import Criterion, Strategy
from milrun.evaluation.grids import distinct_points
from milrun.evaluation.scoring import score_record
from milrun.evaluation.search import search
from milrun.evaluation.split_decisions import SplitDecisions
from milrun.evaluation.splits import derive_seed
from milrun.experiment.running.clock import timed
from milrun.experiment.running.environment import machine
from milrun.experiment.running.fold_warnings import collected_warnings
from milrun.methods.core.hold_outs import Split, TooFewToHoldOut, inner_splits
from milrun.methods.core.method import BagMethod
from milrun.methods.core.packed import SharedWork
from milrun.methods.core.sweep import Pool


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """An unfitted estimator and how to choose its parameters. `params` are those that the config fixes."""

    estimator: Any
    params: dict[str, Any]
    grid: dict[str, list[Any]]
    inner_folds: int
    criterion: Criterion
    strategy: Strategy
    best_of_grid: bool
    set_per_fold: tuple[str, ...]
    is_oracle: bool

    @property
    def points(self) -> int:
        return math.prod(map(len, self.grid.values()))

    def estimator_for(self, target: Target, seed: int) -> Any:
        """A fresh copy. If the names do not tell which class is positive, a method of ours finds out."""
        finds_out = getattr(target, "doubt", "") and isinstance(self.estimator, BagMethod)
        settings = {
            "random_state": seed,
            "pos_label": None if finds_out else getattr(target, "positive", None),
        }
        return clone(self.estimator).set_params(**{name: settings[name] for name in self.set_per_fold})

    def choose(
        self,
        estimator: Any,
        target: Target,
        bags: Bags,
        y: np.ndarray,
        splits: list[Split],
        truth: Any = None,
        pool: Pool | None = None,
    ) -> dict[str, Any]:
        options: dict[str, Any] = {"criterion": self.criterion, "strategy": self.strategy, "target": target}
        found = search(estimator, self.grid, bags, y, splits, instance_labels=truth, pool=pool, **options)
        return found.best_params


@dataclass(frozen=True, kw_only=True)
class Fold:
    """One split of one problem. Methods learn from `training_labels`, and all chance follows from `seed`.

    `groups` are those of all the problem's bags, with copies of a bag in one; None if each bag stands alone.
    """

    repeat: int
    index: int
    train: np.ndarray
    test: np.ndarray
    training_labels: np.ndarray
    seed: int
    groups: np.ndarray | None

    @property
    def training_groups(self) -> np.ndarray | None:
        return None if self.groups is None else self.groups[self.train]

    def inner_splits(self, target: Target, folds: int) -> list[Split]:
        seed = derive_seed(self.seed, "inner")
        try:
            return inner_splits(target, self.training_labels, folds, seed, self.training_groups)
        except TooFewToHoldOut as error:
            raise MilrunError(
                f"Parameters cannot be tuned: {error} Add data, or tune nothing (`grid: {{}}`)."
            ) from error


def run_fold(data: BagSet, fold: Fold, tuning: Tuning, work: SharedWork) -> dict[str, Any]:
    """The fold's record: its `row` of measures, `raw` predictions, `machine` and, if asked for, `grid`.

    Methods take turns on a fold, and `work` keeps its features and its searches' distances from one to the
    next. The final fit computes its own distances, so that its time is that of a fit alone.
    """
    assert data.y is not None
    target = data.target

    def divide() -> tuple[BagSet, BagSet, Pool, BagSet]:
        training, test = data.split(fold.train, fold.test)
        return training, test, Pool(training.bags), data  # holding the data keeps its id unique

    training, test, pool, _ = work.shared(
        "fold", (id(data), fold.train.tobytes(), fold.test.tobytes()), divide
    )
    bags, test_bags = training.bags.changed(groups=fold.training_groups), test.bags
    y, test_y = fold.training_labels, data.y[fold.test]
    truth = training.instance_labels if tuning.is_oracle else None
    estimator = tuning.estimator_for(target, derive_seed(fold.seed, "method"))
    row: dict[str, Any] = {"search_seconds": 0.0, "warnings": []}

    chosen = {name: values[0] for name, values in tuning.grid.items()}
    if tuning.points > 1:
        splits = fold.inner_splits(target, tuning.inner_folds)
        with collected_warnings(row["warnings"], "In the search: "), timed(row, "search_seconds"):
            chosen = tuning.choose(estimator, target, bags, y, splits, truth, pool)

    model = clone(estimator).set_params(**chosen)
    raw: dict[str, Any] = {
        "test": fold.test,
        "bag_sizes": [bag.shape[0] for bag in test_bags],
        "bag_labels": test_y,
        "instance_labels": test.instance_labels and np.concatenate(test.instance_labels).astype(int),
    }
    # Scores for each class, or for each patch of a slide, are bulky: they are kept only to be measured.
    is_bulky = target.kind != "two classes" or is_large(test_bags)
    wants_instances = raw["instance_labels"] is not None or not is_bulky
    with collected_warnings(row["warnings"]):
        with timed(row, "fit_seconds"):
            model.fit(bags, y, **({"instance_labels": truth} if tuning.is_oracle else {}))
        with timed(row, "predict_seconds"):
            raw["bag_predictions"] = target.ask_predictions(model, test_bags)
        raw["bag_scores"] = target.ask_scores(model, test_bags)
        raw["instance_predictions"], raw["instance_scores"] = (
            target.ask_instances(model, test_bags) if wants_instances else (None, None)
        )
    if getattr(target, "doubt", "") and getattr(model, "pos_label", "") is None and model.scores_instances:
        chosen = chosen | {"pos_label": model.pos_label_}
        if model.pos_label_ != data.positive_label:  # they are another class's key instances
            raw["instance_predictions"] = raw["instance_scores"] = None
    dimension = getattr(model, "embedding_dim_", None)
    scores = score_record(raw, target)
    row |= scores | {
        "embedding_dim": None if dimension is None else float(dimension),
        "params": tuning.params
        | {name: np.asarray(value, dtype=object).tolist() for name, value in chosen.items()},
    }
    record: dict[str, Any] = {"row": row, "raw": _as_lists(raw), "machine": machine()}
    if tuning.best_of_grid and tuning.points > 1:
        split = SplitDecisions(estimator, bags, y, test_bags, truth, target)
        record["grid"] = _whole_grid(split, distinct_points(estimator, tuning.grid), raw, target)
    elif tuning.best_of_grid:
        record["grid"] = {"points": [chosen], "measures": {name: [value] for name, value in scores.items()}}
    return record


def _whole_grid(
    split: SplitDecisions, points: list[dict[str, Any]], raw: dict[str, Any], target: Target
) -> dict[str, Any]:
    truth = raw["instance_labels"]
    if truth is not None:
        truth = target.instance_truth(truth, raw["bag_labels"], raw["bag_sizes"])
    with collected_warnings([]):
        found = grid_measures(split, points, target, raw["bag_labels"], truth, raw["bag_sizes"])
    return {"points": points, "measures": _as_lists(found)}


def _as_lists(arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: np.asarray(values).tolist() for name, values in arrays.items()}
