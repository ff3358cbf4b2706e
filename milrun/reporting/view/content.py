"""What the page holds, as values for JSON: as much of the predictions as lets it open at once."""

from bisect import bisect_right
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from milrun.data.progress import progress_bar
from milrun.reporting.view.heat_maps import heat_map
from milrun.reporting.view.predictions import Predictions, texts_of
from milrun.reporting.view.slider import Slider
from milrun.reporting.view.thumbnails import MOST_IMAGES, Thumbnails

MOST_BAGS = 20_000
MOST_LISTED_SCORES = 300_000
MOST_CHARACTERS = 12_000_000
MOST_MAP_BYTES = 40_000_000  # before they are deflated: 8 for a position, and 1 for each of its scores
MOST_FEATURES = 12
MOST_ROWS_OF_A_BAG = {"text": 2000, "gallery": 300, "map": 20, "table": 500}
_NOUNS = {"text": "texts", "gallery": "images", "map": "patches", "table": "instances"}


def page_content(predictions: Predictions) -> dict[str, Any]:
    """`left_out` says, in sentences, what did not fit or could not be read."""
    kept = np.argsort(-predictions.bags["score"].to_numpy(), kind="stable")[:MOST_BAGS]
    content: dict[str, Any] = {
        "kind": _kind(predictions),
        "labels": predictions.labels,
        "several_labels": predictions.has_several_labels,
        "features": predictions.feature_names[:MOST_FEATURES],
        "measure": "probability" if "probability" in predictions.bags.column_names else "score",
        "left_out": [],
    }
    content["bags"] = _bag_entries(predictions, kept, content["measure"])
    if len(kept) < predictions.bags.num_rows:
        content["left_out"].append(
            f"Only the {len(kept):,} highest-scoring of the {predictions.bags.num_rows:,} bags are here."
        )
    if predictions.instances is not None:
        _add_instances(content, predictions, predictions.instances, kept)
    return content


def _kind(predictions: Predictions) -> str:
    if predictions.instances is None:
        return "bags"
    kinds = {"text": "text", "x": "map", "image": "gallery"}
    return next((kind for column, kind in kinds.items() if predictions.has(column)), "table")


def _bag_entries(predictions: Predictions, kept: np.ndarray, measure: str) -> list[dict[str, Any]]:
    bags = predictions.bags.take(kept)
    columns: dict[str, list[Any]] = {
        "id": texts_of(bags, "bag_id"),
        "size": bags["n_instances"].to_pylist(),
        "scores": _rounded(predictions.scores(bags)),
        "shown": _rounded(predictions.scores(bags, measure)),
        "labels": [[label] for label in texts_of(bags, "label")],
    }
    if predictions.has_several_labels:
        present = np.column_stack([bags[f"has_{label}"] for label in predictions.labels]) > 0
        columns["labels"] = [np.array(predictions.labels)[row].tolist() for row in present]
    if "true_label" in bags.column_names:
        columns["truth"] = texts_of(bags, "true_label")
        pairs = zip(columns["truth"], texts_of(bags, "label"), strict=True)
        columns["wrong"] = [truth != label for truth, label in pairs]
    return _records(columns)


def _add_instances(
    content: dict[str, Any], predictions: Predictions, instances: pa.Table, kept: np.ndarray
) -> None:
    kind, entries = content["kind"], content["bags"]
    spans = [slice(*predictions.starts[bag : bag + 2]) for bag in kept]
    scores = predictions.scores(instances)
    slider = Slider.over(
        scores, int(instances["is_key"].to_numpy().sum()) if predictions.has("is_key") else None
    )
    levels = slider.levels(scores)
    noun = "tiles" if kind == "map" and predictions.has("image") else _NOUNS[kind]
    content |= {"stops": slider.stops.tolist(), "start": slider.start, "noun": noun}

    sizes = np.diff(predictions.starts)[kept]
    budget = MOST_IMAGES if kind == "gallery" else MOST_LISTED_SCORES // (scores.shape[1] + 1)
    most_rows = min(_fair_share(sizes, budget), MOST_ROWS_OF_A_BAG[kind])
    chosen = [_best_rows(scores[span], most_rows) for span in spans]
    flat = np.concatenate([span.start + rows for span, rows in zip(spans, chosen, strict=True)])
    listed = instances.take(flat)
    columns = _row_columns(predictions, listed, content) | {
        "at": np.concatenate(chosen).tolist(),
        "scores": _rounded(scores[flat]),
        "levels": levels[flat].tolist(),
    }
    if predictions.features is not None:
        parts = [
            predictions.features[bag][rows][:, :MOST_FEATURES] for bag, rows in zip(kept, chosen, strict=True)
        ]
        columns["features"] = _rounded(np.vstack([p.toarray() if sparse.issparse(p) else p for p in parts]))
    records = iter(_records(columns))
    for entry, rows in zip(entries, chosen, strict=True):
        entry["rows"] = [next(records) for _ in rows]
    if sizes.max() > most_rows:
        where = "Beside its heat map, a" if kind == "map" else "A"
        content["left_out"].append(f"{where} bag lists only its {most_rows:,} highest-scoring {noun}.")
    if len(predictions.feature_names) > MOST_FEATURES:
        content["left_out"].append(f"Only the first {MOST_FEATURES} features are shown.")
    if kind == "map":
        _add_maps(content, instances, spans, levels, predictions.origin.options.get("tile"))
    if predictions.has("image"):
        _add_images(content, texts_of(listed, "image"))


def _row_columns(predictions: Predictions, listed: pa.Table, content: dict[str, Any]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {"id": texts_of(listed, "instance_id")}
    if predictions.labels:
        columns["label"] = texts_of(listed, "label")
    if content["kind"] == "map":
        columns |= {axis: listed[axis].to_pylist() for axis in "xy"}
    if content["kind"] == "text":
        texts = texts_of(listed, "text")
        lengths = np.array([len(text) for text in texts])
        longest = _fair_share(lengths, MOST_CHARACTERS)
        columns["text"] = [text if len(text) <= longest else f"{text[:longest]}…" for text in texts]
        if lengths.max() > longest:
            content["left_out"].append(f"Texts are cut after {longest:,} characters.")
    return columns


def _add_maps(
    content: dict[str, Any], instances: pa.Table, spans: list[slice], levels: np.ndarray, tile: int | None
) -> None:
    positions = np.nan_to_num(np.column_stack([instances["x"], instances["y"]]), posinf=0, neginf=0)
    sizes = np.array([span.stop - span.start for span in spans])
    most_cells = _fair_share(sizes, MOST_MAP_BYTES // (8 + levels.shape[1]))
    for entry, span in zip(content["bags"], spans, strict=True):
        entry["map"] = heat_map(positions[span], levels[span], tile, most_cells)
    if n_merged := int((sizes > most_cells).sum()):
        content["left_out"].append(
            f"In {n_merged:,} heat maps, each cell has the highest score of several {content['noun']}."
        )


def _add_images(content: dict[str, Any], paths: list[str]) -> None:
    """`paths` has the image of each listed row."""
    rows = [row for entry in content["bags"] for row in entry["rows"]]
    thumbnails = Thumbnails.for_count(len(set(paths)), 900 if content["kind"] == "map" else 256)
    with progress_bar("Making thumbnails") as report:
        for done, (row, path) in enumerate(zip(rows, paths, strict=True), 1):
            row["image"] = thumbnails.number(path)
            report(done, len(rows))
    content["images"] = thumbnails.images
    if thumbnails.left_out:
        content["left_out"].append(
            f"{thumbnails.left_out:,} of the images, those of the lowest bags, do not fit."
        )
    if thumbnails.unread:
        content["left_out"].append(
            f"{len(thumbnails.unread):,} of the images cannot be read, first "
            f"{Path(thumbnails.unread[0]).name}. If they have moved, give their folder with --data."
        )


def _fair_share(sizes: np.ndarray, budget: int) -> int:
    """The highest limit, at least 1, under which the sizes sum to no more than the budget."""
    limits = range(1, int(sizes.max()) + 1)
    return max(1, bisect_right(limits, budget, key=lambda limit: np.minimum(sizes, limit).sum()))


def _best_rows(scores: np.ndarray, count: int) -> np.ndarray:
    """In their own order, the rows that rank highest in any of the score columns."""
    if len(scores) <= count:
        return np.arange(len(scores))
    rank_by_rank = np.argsort(-scores, axis=0, kind="stable")[:count].ravel().tolist()
    return np.sort(list(dict.fromkeys(rank_by_rank))[:count])


def _rounded(values: np.ndarray) -> list[list[float | None]]:
    """Six digits keep the page small. JSON has no NaN or infinity."""
    values = np.nan_to_num(values, nan=np.nan, posinf=1e308, neginf=-1e308)
    return [[float(f"{value:.6g}") if value == value else None for value in row] for row in values.tolist()]


def _records(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
