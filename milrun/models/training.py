"""Tuning and training one method on all of a data set's training bags."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from milrun.data.bags import Bags
from milrun.data.bagset import BagSet
from milrun.data.features.imputation import Imputer
from milrun.data.groups import fingerprints, group_prints, with_copies
from milrun.data.read_options import remedy
from milrun.errors import MilrunError
from milrun.evaluation.splits import derive_seed
from milrun.experiment.planning.estimators import Method
from milrun.experiment.planning.protocols import TOO_FEW_GROUPS, VALIDATION_WORDS
from milrun.experiment.planning.user_estimator import UserEstimator
from milrun.methods.core.capacity import check_capacity
from milrun.methods.core.catalogue import check_takes_covariates
from milrun.methods.core.hold_outs import Split, TooFewToHoldOut, inner_splits
from milrun.methods.core.out_of_fold import out_of_fold
from milrun.methods.core.valued import COVERAGE, PredictsIntervals, half_width
from milrun.models.operating_point import OperatingPoint

_HELD_OUT_FOLDS = 5


@dataclass
class Trained:
    """A fitted model, the bags that it learned from, and headings and text on what else was settled."""

    model: Any
    data: BagSet
    notes: dict[str, str] = field(default_factory=dict)


def train_model(
    data: BagSet,
    method: Method,
    *,
    seed: int,
    use_instance_labels: bool = False,
    operating_point: OperatingPoint | None = None,
) -> Trained:
    n_given, data = len(data), _training_part(data)
    target, y, tuning = data.target, np.asarray(data.y), method.tuning
    try:
        target.check_learnable(target.checked(y, len(data)))
    except MilrunError as error:
        raise MilrunError(f"{data.name}: {error}") from None
    estimator = tuning.estimator_for(target, seed)
    check_capacity(estimator, data.bags, target.n_columns)
    if data.covariates is not None:
        check_takes_covariates(estimator)
    if operating_point:
        operating_point.check_suits(target, estimator)
    truth = _instance_labels(data, method) if tuning.is_oracle or use_instance_labels else None

    chosen = {name: values[0] for name, values in tuning.grid.items()}
    if tuning.points > 1:
        splits = _splits(data, tuning.inner_folds, seed, "for tuning. Add data, or give --no-tune.")
        chosen = tuning.choose(estimator, target, data.bags, y, splits, truth)
    model = estimator.set_params(**chosen)
    if method.description.origin == "user" and not isinstance(model, UserEstimator):
        model = UserEstimator(type(model), model.get_params(deep=False), head=target.head)
    model.fit(_able_to_impute(data.bags), y, **({"instance_labels": truth} if truth else {}))
    model.best_params_ = chosen
    if data.groups is not None:
        model.seen_groups_ = np.unique(group_prints(data.groups))
    if isinstance(model, UserEstimator) or not target.is_among(["classes"]):
        model.target_ = target  # it knows more than `y` told the model, such as the labels' names

    trained = Trained(model, data)
    if len(data) < n_given:
        trained.notes["Left out"] = f"{n_given - len(data)} bags that are marked for testing"
    if operating_point:
        scores = _held_out_scores(model, data, seed, truth, "to set a threshold.")
        model.bag_threshold_, trained.notes["Threshold"] = operating_point.threshold(
            scores, y == model.pos_label_
        )
    if target.head == "number" and isinstance(model, PredictsIntervals):
        model.half_width_ = half_width(y - _held_out_scores(model, data, seed, truth, "for an interval."))
        trained.notes["Interval"] = (
            f"±{model.half_width_:.3g} holds {COVERAGE:.0%} of the held-out bags' values"
        )
    return trained


def _training_part(data: BagSet) -> BagSet:
    """Without the bags that the data marks for testing. Those for validation are trained on."""
    marks = [] if data.folds is None else [str(mark).lower() for mark in data.folds.tolist()]
    if "train" not in marks and "test" not in marks:
        return data
    is_training = (
        np.isin(marks, ["train", *VALIDATION_WORDS]) if "train" in marks else np.array(marks) != "test"
    )
    if is_training.all():
        return data
    if not is_training.any():
        way_on = remedy("split_column", "none")
        raise MilrunError(f"{data.name}: all bags are marked for testing. To train on them, use {way_on}.")
    return data.split(np.flatnonzero(is_training), np.flatnonzero(~is_training))[0]


def _instance_labels(data: BagSet, method: Method) -> list[np.ndarray]:
    title = method.description.title
    if not getattr(method.tuning.estimator, "accepts_instance_labels", False):
        raise MilrunError(f"{title} cannot learn from instance labels. Try witness.")
    if data.instance_labels is None:
        raise MilrunError(f"{title} needs instance labels for this, and {data.name} has none.")
    return data.instance_labels


def _able_to_impute(bags: Bags) -> Bags:
    """New data may have gaps even if the training bags have none."""
    return bags if bags.steps else bags.then(Imputer())


def _splits(data: BagSet, folds: int, seed: int, purpose: str) -> list[Split]:
    groups = with_copies(fingerprints(data.bags), data.groups)
    try:
        return inner_splits(data.target, np.asarray(data.y), folds, derive_seed(seed, "inner"), groups)
    except TooFewToHoldOut as error:
        advice = "" if groups is None else f" {TOO_FEW_GROUPS}"
        raise MilrunError(f"{data.name}: {str(error).removesuffix('.')} {purpose}{advice}") from error


def _held_out_scores(model: Any, data: BagSet, seed: int, truth: Any, purpose: str) -> np.ndarray:
    """Each bag's prediction, or its score for the positive class, by a fit that never saw its group."""
    own = getattr(model, "held_out_scores_", None)
    if own is not None and len(own) == len(data):
        return own
    target = model.target_
    ask = target.ask_scores if target.head == "classes" else target.ask_predictions
    splits = _splits(data, _HELD_OUT_FOLDS, seed, purpose)
    if sum(len(test) for _, test in splits) < len(data):
        raise MilrunError(f"{data.name} has too few bags or groups to hold each one out {purpose}")
    return out_of_fold(model, data.bags, np.asarray(data.y), splits, ask, truth)
