"""`--data`: taking the texts, images, positions or features to show from the data that was predicted."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from milrun.data.bagset import BagSet
from milrun.data.disk_bags import on_disk
from milrun.data.source import DataSource
from milrun.errors import MilrunError
from milrun.models.prediction_files import patch_facts
from milrun.models.prediction_tables import content_columns, instance_ids
from milrun.reporting.view.predictions import Predictions, texts_of
from milrun.text import escape_cell


def with_data(predictions: Predictions, name: str, read_options: dict[str, Any]) -> Predictions:
    """The data is read as it was for the prediction, except where `read_options` say otherwise."""
    if (instances := predictions.instances) is None:
        raise MilrunError("The predictions have no instance scores, so there is no use for --data.")
    origin = predictions.origin
    if origin.in_catalogue and name == origin.data:
        data = DataSource.named(name, origin.problem, origin.options, read_options).load()
    else:
        hints = {} if origin.in_catalogue else origin.options
        source = DataSource.named(name, None, {}, read_options)
        data = source.load(labelled=False, expected_features=origin.features, hints=hints)
    data = _predicted_bags(data, predictions)
    per_bag = [content_columns(data, bag) for bag in range(len(data))]
    for column in per_bag[0]:
        values = np.concatenate([columns[column] for columns in per_bag])
        cells = values.astype(float) if column in ("x", "y") else list(map(escape_cell, values))
        others = [other for other in instances.column_names if other != column]
        instances = instances.select(others).append_column(column, pa.array(cells))
    origin = origin.model_copy(update=patch_facts(data) if data.position_unit else {})
    return with_features(replace(predictions, instances=instances, origin=origin), data)


def with_features(predictions: Predictions, data: BagSet) -> Predictions:
    """Plain features are worth showing. Those made from text, pictures or slides are not."""
    if data.texts is not None or data.image_paths is not None or on_disk(data.bags):
        return predictions
    names = data.feature_names or [f"feature {number + 1}" for number in range(data.n_features)]
    return replace(predictions, features=data.bags, feature_names=names)


def _predicted_bags(data: BagSet, predictions: Predictions) -> BagSet:
    """The data's bags in the order of the predictions, whose instances they must hold."""
    assert predictions.instances is not None
    row_of = {str(bag_id): row for row, bag_id in enumerate(data.bag_ids.tolist())}
    bag_ids = texts_of(predictions.bags, "bag_id")
    for bag_id, start, stop in zip(bag_ids, predictions.starts, predictions.starts[1:], strict=False):
        predicted = texts_of(predictions.instances[start:stop], "instance_id")
        if bag_id not in row_of or predicted != list(map(str, instance_ids(data, row_of[bag_id]).tolist())):
            cause = "has other instances" if bag_id in row_of else "is not in it"
            raise MilrunError(f"{data.name} is not the data that was predicted: bag {bag_id!r} {cause}.")
    return data.subset([row_of[bag_id] for bag_id in bag_ids])
