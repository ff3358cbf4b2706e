"""A prediction as two tables, under the user's own ids: a row for each bag, and a row for each instance."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from milrun.data.bagset import BagSet
from milrun.data.disk_bags import DiskBag
from milrun.data.readers.assembly.cells import position_ids
from milrun.data.targets.target import Columns
from milrun.models.prediction import Prediction


@dataclass(frozen=True, eq=False)
class PredictionTables:
    """What `milrun predict` writes as bags.csv and instances.csv.

    `instances` is None if the model scores only whole bags.
    """

    bags: pd.DataFrame
    instances: pd.DataFrame | None


def prediction_tables(prediction: Prediction, label_separator: str = ";") -> PredictionTables:
    if prediction.said.instance_scores is None:
        return PredictionTables(pd.DataFrame(_bag_columns(prediction, [], label_separator)), None)
    parts = list(_instance_columns(prediction))
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    bags = pd.DataFrame(_bag_columns(prediction, parts, label_separator))
    return PredictionTables(bags, pd.DataFrame(columns, copy=False).infer_objects())


def instance_ids(data: BagSet, bag: int) -> np.ndarray:
    if data.instance_ids:
        return data.instance_ids[bag]
    if data.positions is not None and isinstance(data.bags[bag], DiskBag):
        # Reading names patches by their positions only in a folder that is small enough to load.
        return np.array(position_ids(data.positions[bag]), dtype=object)
    return np.arange(1, data.bags[bag].shape[0] + 1)


def content_columns(data: BagSet, bag: int) -> Columns:
    """Where a bag's instances are and what they are, as far as the data tells."""
    columns = {}
    if data.positions is not None:
        positions = np.asarray(data.positions[bag])
        columns["x"], columns["y"] = (positions if (positions % 1).any() else positions.astype(np.int64)).T
    for name, per_bag in (("image", data.image_paths), ("text", data.texts)):
        if per_bag is not None:
            columns[name] = per_bag[bag]
    return columns


def _bag_columns(prediction: Prediction, instances: list[Columns], separator: str) -> Columns:
    data, target, said = prediction.data, prediction.target, prediction.said
    columns = (
        {"bag_id": data.bag_ids} | target.answer_columns(said, separator) | {"n_instances": prediction.sizes}
    )
    if instances and "is_key" in instances[0]:
        columns["n_key_instances"] = [bag["is_key"].sum() for bag in instances]
    if instances:
        columns["top_instance"] = [bag["instance_id"][bag["rank"].argmin()] for bag in instances]
    columns |= target.detail_columns(said)
    return columns if data.y is None else columns | target.true_columns(data.y, separator)


def _instance_columns(prediction: Prediction) -> Iterator[Columns]:
    data, target, said = prediction.data, prediction.target, prediction.said
    assert said.instance_scores is not None
    evidence = said.instance_scores if said.evidence is None else said.evidence
    for bag, bounds in enumerate(pairwise(np.cumsum([0, *prediction.sizes]))):
        rows, predicted = slice(*bounds), said.predictions[bag]
        numbers = None if said.instance_numbers is None else said.instance_numbers[rows]
        scores = target.main_scores(said.instance_scores[rows], predicted)
        truth = data.instance_labels and data.instance_labels[bag]
        yield {
            "bag_id": data.bag_ids[[bag] * len(scores)],
            "instance_id": instance_ids(data, bag),
            "score": scores,
            **target.instance_label_columns(numbers, len(scores)),
            "rank": np.argsort(-scores, kind="stable").argsort() + 1,
            **target.instance_detail_columns(numbers, said.instance_scores[rows], truth),
            "evidence": target.main_scores(evidence[rows], predicted),
            **content_columns(data, bag),
        }
