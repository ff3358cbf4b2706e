"""A prediction as two tables, under the user's own ids: a row for each bag, and a row for each instance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from milrun.data.disk_bags import DiskBag
from milrun.data.readers.assembly.cells import position_ids

if TYPE_CHECKING:
    from milrun.data.bagset import BagSet
    from milrun.models.prediction import Prediction

Columns = dict[str, Any]


@dataclass(frozen=True, eq=False)
class PredictionTables:
    """What `milrun predict` writes as bags.csv and instances.csv.

    `instances` is None if the model scores only whole bags.
    """

    bags: pd.DataFrame
    instances: pd.DataFrame | None


def prediction_tables(prediction: "Prediction", label_separator: str = ";") -> PredictionTables:
    starts = np.cumsum([0, *(bag.shape[0] for bag in prediction.data.bags)])
    bags = pd.DataFrame(_bag_columns(prediction, starts, label_separator))
    if prediction.instance_scores is None:
        return PredictionTables(bags, None)
    parts = list(_instance_columns(prediction, starts))
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return PredictionTables(bags, pd.DataFrame(columns, copy=False).infer_objects())


def instance_ids(data: "BagSet", bag: int) -> np.ndarray:
    if data.instance_ids:
        return data.instance_ids[bag]
    if data.positions is not None and isinstance(data.bags[bag], DiskBag):
        # Reading names patches by their positions only in a folder that is small enough to load.
        return np.array(position_ids(data.positions[bag]), dtype=object)
    return np.arange(1, data.bags[bag].shape[0] + 1)


def content_columns(data: "BagSet", bag: int) -> Columns:
    """Where a bag's instances are and what they are, as far as the data tells."""
    columns = {}
    if data.positions is not None:
        positions = np.asarray(data.positions[bag])
        columns["x"], columns["y"] = (positions if (positions % 1).any() else positions.astype(np.int64)).T
    for name, per_bag in (("image", data.image_paths), ("text", data.texts)):
        if per_bag is not None:
            columns[name] = per_bag[bag]
    return columns


def _bag_columns(prediction: "Prediction", starts: np.ndarray, separator: str) -> Columns:
    data, names = prediction.data, prediction.names

    def as_cells(y: np.ndarray) -> Any:
        return y if y.ndim == 1 else [separator.join(np.compress(row, names)) for row in y]

    columns: Columns = {
        "bag_id": data.bag_ids,
        "score": _highest(prediction.scores),
        "label": as_cells(prediction.labels),
        "n_instances": np.diff(starts),
    }
    if (is_key := prediction.is_key) is not None:
        columns["n_key_instances"] = np.add.reduceat(is_key, starts[:-1])
    if prediction.instance_scores is not None:
        columns["top_instance"] = [
            instance_ids(data, bag)[_main_scores(prediction, bag, starts).argmax()]
            for bag in range(len(data))
        ]
    columns |= _per_label("score", prediction.scores, names)
    if prediction.probabilities is not None:
        columns["probability"] = _highest(prediction.probabilities)
        columns |= _per_label("probability", prediction.probabilities, names)
    columns |= _per_label("has", prediction.labels, names)
    if data.y is not None:
        columns["true_label"] = as_cells(data.y)
    return columns


def _instance_columns(prediction: "Prediction", starts: np.ndarray) -> Iterator[Columns]:
    assert prediction.instance_scores is not None
    data, target, names, is_key = prediction.data, prediction.target, prediction.names, prediction.is_key
    # Negative numbers count from the end: -2 is the background, and -1 no label.
    by_number = np.array([*sorted(names, key=lambda name: name == target.positive), "background", ""], object)
    for bag in range(len(data)):
        rows, scores = slice(*starts[bag : bag + 2]), _main_scores(prediction, bag, starts)
        numbers = (
            [-1] * len(scores) if prediction.instance_numbers is None else prediction.instance_numbers[rows]
        )
        columns: Columns = {
            "bag_id": data.bag_ids[[bag] * len(scores)],
            "instance_id": instance_ids(data, bag),
            "score": scores,
            "label": by_number[numbers],
            "rank": np.argsort(-scores, kind="stable").argsort() + 1,
        }
        if is_key is not None:
            columns["is_key"] = is_key[rows].astype(int)
        if data.instance_labels is not None and target.multi_label:
            columns["true_label"] = by_number[data.instance_labels[bag]]
        elif data.instance_labels is not None:
            columns["true_is_key"] = data.instance_labels[bag]
        columns |= _per_label("score", prediction.instance_scores[rows], names)
        yield columns | content_columns(data, bag)


def _main_scores(prediction: "Prediction", bag: int, starts: np.ndarray) -> np.ndarray:
    """A bag's instance scores: for its predicted class or, among several labels, the highest.

    The background's scores fall as an instance gets more likely key, so its bags get the others' highest.
    """
    assert prediction.instance_scores is not None
    scores = prediction.instance_scores[starts[bag] : starts[bag + 1]]
    if scores.ndim == 1 or prediction.target.multi_label:
        return _highest(scores)
    column = prediction.names.index(prediction.labels[bag])
    return _highest(np.delete(scores, column, 1)) if column == prediction.background else scores[:, column]


def _highest(scores: np.ndarray) -> np.ndarray:
    return scores if scores.ndim == 1 else scores.max(axis=1)


def _per_label(prefix: str, values: np.ndarray, names: list[Any]) -> Columns:
    if values.ndim == 1:
        return {}
    return {f"{prefix}_{name}": column for name, column in zip(names, values.T, strict=True)}
