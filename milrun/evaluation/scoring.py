"""Applying the table of measures to what one model, or many, said about some test bags."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from milrun.data.targets.target import UNLABELLED, Target
from milrun.evaluation import metrics
from milrun.evaluation.measures import MEASURES, SCORES, Measure


@dataclass(frozen=True)
class Answers:
    """The truth about some bags or instances, and what one or more models said about them.

    `truth` is (n_items, n_columns). The outputs are None, or have a leading axis of models too.
    `bag_of` numbers the bag of each instance.
    """

    target: Target
    truth: np.ndarray
    predictions: np.ndarray | None
    scores: np.ndarray | None
    bag_of: np.ndarray | None = None

    @classmethod
    def of_decisions(cls, target: Target, y: np.ndarray, decisions: np.ndarray) -> Self:
        """From decisions as `Target.widened` gives them."""
        return cls(target, target.truth(y), *target.decided(decisions))

    @classmethod
    def of_instances(
        cls, target: Target, truth: np.ndarray, sizes: Any, predictions: Any, scores: Any
    ) -> Self:
        """From instance numbers, without the unlabelled instances. `sizes` are the bags'."""
        known = truth != UNLABELLED
        return cls(
            target,
            target.instance_columns(truth[known]),
            None if predictions is None else target.instance_columns(predictions)[:, known],
            None if scores is None else target.score_columns(scores)[:, known],
            np.repeat(np.arange(len(sizes)), sizes)[known],
        )


@cache
def _formula(name: str) -> Callable[..., Any]:
    return pkgutil.resolve_name(name) if "." in name else getattr(metrics, name)


def _class_numbers(columns: np.ndarray) -> np.ndarray:
    return np.where(columns.any(axis=-1), columns.argmax(axis=-1) + 1, 0)


def score(measure: Measure, answers: Answers) -> np.ndarray | None:
    """The measure for each model, or None where the data or the model does not allow it."""
    truth, outputs = answers.truth, getattr(answers, str(measure.needs))
    if outputs is None or not len(truth) or not answers.target.is_among(measure.targets):
        return None
    formula = _formula(measure.formula)

    def applied(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        if formula in metrics.MANY_AT_ONCE:
            return formula(truth, outputs)
        return np.array([formula(truth, output) for output in outputs], dtype=float)

    if measure.form == "class numbers":
        return applied(_class_numbers(truth), _class_numbers(outputs) if outputs.dtype == bool else outputs)
    if measure.form == "matrix":
        return applied(truth, outputs)

    def in_each_bag(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        bags = np.split(np.arange(len(truth)), np.flatnonzero(np.diff(np.asarray(answers.bag_of))) + 1)
        mixed = [applied(truth[rows], outputs[:, rows]) for rows in bags if 0 < truth[rows].sum() < len(rows)]
        return np.mean(mixed, axis=0) if mixed else np.full(len(outputs), np.nan)

    for_class = in_each_bag if measure.form == "each bag" else applied
    per_class = [
        for_class(truth[:, column], outputs[:, :, column]) for column in np.flatnonzero(truth.any(axis=0))
    ]
    defined = [values for values in per_class if not np.isnan(values).all()]
    return np.mean(defined, axis=0) if defined else None


def score_all(level: str, answers: Answers) -> dict[str, np.ndarray]:
    """Every measure over bags, or over instances, that the answers allow."""
    found = {each.name: score(each, answers) for each in SCORES if each.level == level and not each.inputs}
    return {name: values for name, values in found.items() if values is not None}


def score_record(raw: Mapping[str, Any], target: Target) -> dict[str, float]:
    """The measures of one model from a stored fold's raw predictions, NaN where they do not apply."""
    one = {name: None if values is None else np.asarray(values)[None] for name, values in raw.items()}
    found, y, sizes = {}, raw["bag_labels"], raw.get("bag_sizes")
    if y is not None:
        scores = None if raw["bag_scores"] is None else target.score_columns(one["bag_scores"])
        found = score_all(
            "bags", Answers(target, target.truth(y), target.columns(one["bag_predictions"]), scores)
        )
    truth = (
        None if raw["instance_labels"] is None else target.instance_truth(raw["instance_labels"], y, sizes)
    )
    if truth is not None:
        answers = Answers.of_instances(
            target, truth, sizes, one["instance_predictions"], one["instance_scores"]
        )
        found |= score_all("instances", answers)
    return {each.name: float(found.get(each.name, [np.nan])[0]) for each in SCORES if not each.inputs}


def derived(found: Any, alpha: float) -> dict[str, Any]:
    """The measures that are worked out from those in `found`, which may hold numbers or arrays."""
    return {
        measure.name: _formula(measure.formula)(*(found[name] for name in measure.inputs), alpha)
        for measure in MEASURES.values()
        if measure.inputs and all(name in found for name in measure.inputs)
    }
