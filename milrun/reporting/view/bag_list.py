"""The page's list of bags: what it says of each, and the orders that it offers."""

from typing import Any

import numpy as np
import pyarrow as pa

from milrun.reporting.view.json_values import records, rounded_rows
from milrun.reporting.view.predictions import Predictions, texts_of


def bag_measure(predictions: Predictions) -> str:
    """The column of bags.csv that the list shows, and is ordered by."""
    return predictions.amount or next(
        name for name in ("probability", "score") if name in predictions.bags.column_names
    )


def highest_bags(predictions: Predictions, count: int) -> np.ndarray:
    return np.array(_falling(predictions, predictions.bags)[0][:count])


def bag_list(predictions: Predictions, kept: np.ndarray) -> dict[str, Any]:
    """`orders` has, for each way to sort and each column of scores, positions in `bags`."""
    bags = predictions.bags.take(kept)
    orders = {"highest": _falling(predictions, bags)}
    shown = predictions.scores(bags, bag_measure(predictions))
    columns: dict[str, list[Any]] = {"id": texts_of(bags, "bag_id"), "size": bags["n_instances"].to_pylist()}
    if predictions.amount:
        orders["highest"] = orders["highest"][:1] * 2
        columns["shown"], columns["labels"] = rounded_rows(shown[:, [0, 0]]), [[]] * len(kept)
        columns |= _of_amounts(bags)
    else:
        orders["unsure"] = np.argsort(_sureness(predictions, bags), axis=0, kind="stable").T.tolist()
        columns |= {"shown": rounded_rows(shown)} | _of_labels(predictions, bags)
    return {"bags": records(columns), "orders": orders}


def _falling(predictions: Predictions, bags: pa.Table) -> list[list[int]]:
    """Scores settle ties, as between probabilities that have reached 1."""
    shown = predictions.scores(bags, bag_measure(predictions))
    scores = predictions.scores(bags, predictions.amount or "score")
    return np.lexsort([-scores.T, -shown.T]).tolist()


def _sureness(predictions: Predictions, bags: pa.Table) -> np.ndarray:
    """(bags, columns): how far each bag is from getting another label."""
    if not predictions.labels or predictions.has_several_labels:
        distances = np.abs(predictions.scores(bags))
        distances[:, 0] = distances[:, 1 if predictions.labels else 0 :].min(axis=1)
        return distances
    measure, background = bag_measure(predictions), predictions.origin.background
    classes = [*predictions.labels, *([] if background is None else [background])]
    values = np.column_stack([bags[f"{measure}_{name}"] for name in classes])
    second, best = np.sort(values, axis=1)[:, -2:].T[:, :, None]
    gaps = np.where(values == best, best - second, best - values)
    return np.hstack([best - second, gaps[:, : len(predictions.labels)]])


def _of_labels(predictions: Predictions, bags: pa.Table) -> dict[str, list[Any]]:
    predicted = texts_of(bags, "label")
    columns: dict[str, list[Any]] = {"labels": [[label] for label in predicted]}
    if predictions.has_several_labels:
        present = np.column_stack([bags[f"has_{label}"] for label in predictions.labels]) > 0
        columns["labels"] = [np.array(predictions.labels)[row].tolist() for row in present]
    if "true_label" in bags.column_names:
        columns["truth"] = texts_of(bags, "true_label")
        columns["wrong"] = [truth != label for truth, label in zip(columns["truth"], predicted, strict=True)]
    return columns


def _of_amounts(bags: pa.Table) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    if "low" in bags.column_names:
        columns["interval"] = rounded_rows(np.column_stack([bags["low"], bags["high"]]))
    if "true_value" in bags.column_names:
        columns["truth"] = texts_of(bags, "true_value")
    if "true_time" in bags.column_names:
        columns["truth"] = [
            f"{'no event by' if event.lower() in ('0', 'false') else 'event at'} {time.removesuffix('.0')}"
            for time, event in zip(texts_of(bags, "true_time"), texts_of(bags, "true_event"), strict=True)
        ]
    return columns
