"""What the page holds, as values for JSON: as much of the predictions as lets it open at once.

Every order and every call of "key" is settled here, from the files' full digits. The script only shows them.
"""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib import colormaps
from matplotlib.colors import to_hex
from scipy import sparse

from milrun.reporting.view.album import MOST_IMAGES, Album, Picture
from milrun.reporting.view.backdrops import Backdrop
from milrun.reporting.view.bag_list import bag_list, bag_measure, highest_bags
from milrun.reporting.view.heat_maps import heat_map
from milrun.reporting.view.json_values import records, rounded_rows
from milrun.reporting.view.predictions import Predictions, texts_of
from milrun.reporting.view.slider import Slider

MOST_BAGS = 20_000
MOST_LISTED_SCORES = 300_000
MOST_CHARACTERS = 12_000_000
MOST_MAP_BYTES = 44_000_000  # before they are deflated: 8 for a position, and 2 for each of its scores
MOST_FEATURES = 12
MOST_ROWS_OF_A_BAG = {"text": 2000, "gallery": 300, "map": 20, "table": 500}
_NOUNS = {"text": "texts", "gallery": "images", "map": "patches", "table": "instances"}
_SIDES = {"backdrop": 1400, "image": 640, "patch": 320}


@dataclass
class Content:
    """Makes `values`, in which `left_out` says what did not fit, and puts the pictures into `album`.

    Attributes
    ----------
    always : rows of the instances' table to hold even if they rank too low to be listed
    """

    predictions: Predictions
    backdrops: Mapping[str, Backdrop | str]
    album: Album
    always: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    def __post_init__(self) -> None:
        predictions = self.predictions
        self.kind, self.kept = _kind(predictions), highest_bags(predictions, MOST_BAGS)
        self.left_out: list[str] = []
        self.values: dict[str, Any] = bag_list(predictions, self.kept) | {
            "kind": self.kind,
            "noun": "tiles" if self.kind == "map" and predictions.has("image") else _NOUNS.get(self.kind),
            "labels": predictions.labels,
            "positive": predictions.origin.positive,
            "several_labels": predictions.has_several_labels,
            "signed": predictions.amount is not None,
            "features": predictions.feature_names[:MOST_FEATURES],
            "measure": bag_measure(predictions),
            "left_out": self.left_out,
        }
        if len(self.kept) < (n_bags := predictions.bags.num_rows):
            self.left_out.append(
                f"Only the {len(self.kept):,} highest-scoring of the {n_bags:,} bags are here."
            )
        if predictions.instances is not None:
            self._add_instances(predictions.instances)

    def embed_pictures(self) -> None:
        """Put the pictures themselves into `values`, for a page that stands alone."""
        unread = [path for path in self.backdrops.values() if isinstance(path, str)]
        if self.album.pictures:
            self.values["images"], failures, n_left_out = self.album.embedded()
            unread += failures
            if n_left_out:
                self.left_out.append(f"{n_left_out:,} of the images, those of the lowest bags, do not fit.")
        if unread:
            self.left_out.append(
                f"{len(unread):,} of the images cannot be read, first {Path(unread[0]).name}. "
                "If they have moved, give their folder with --data."
            )

    def _add_instances(self, instances: pa.Table) -> None:
        predictions, entries = self.predictions, self.values["bags"]
        spans = [predictions.rows_of(bag) for bag in self.kept]
        scores, keys = predictions.scores(instances), predictions.keys()
        slider = Slider.over(np.maximum(scores, 0) if predictions.amount else scores)
        levels = slider.levels(scores)
        self.values |= _threshold_values(predictions, slider, scores, keys)
        keys = np.zeros(scores.shape, np.uint8) if keys is None else keys.astype(np.uint8)

        sizes, n_columns = np.diff(predictions.starts)[self.kept], scores.shape[1]
        budget = MOST_IMAGES if self.kind == "gallery" else MOST_LISTED_SCORES // (n_columns + 1)
        most_held = _fair_share(sizes, budget)
        most_listed = most_held if most_held >= sizes.max() else max(1, most_held // n_columns)
        most_listed = min(most_listed, MOST_ROWS_OF_A_BAG[self.kind])
        is_wanted = np.zeros(len(scores), bool)
        is_wanted[self.always] = True
        chosen = []
        for entry, span in zip(entries, spans, strict=True):
            best = np.argsort(-scores[span], axis=0, kind="stable")[:most_listed].T
            chosen.append(np.union1d(best, np.flatnonzero(is_wanted[span])))
            entry["ranked"] = np.searchsorted(chosen[-1], best).tolist()
        flat = np.concatenate([span.start + rows for span, rows in zip(spans, chosen, strict=True)])
        columns = self._row_columns(instances.take(flat), chosen) | {
            "at": np.concatenate(chosen).tolist(),
            "scores": rounded_rows(scores[flat][:, [0, 0]] if predictions.amount else scores[flat]),
            "levels": levels[flat].tolist(),
            "keys": keys[flat].tolist(),
        }
        listed = iter(records(columns))
        for entry, rows in zip(entries, chosen, strict=True):
            entry["rows"] = [next(listed) for _ in rows]
        if sizes.max() > most_listed and self.kind != "map":
            self.left_out.append(
                f"A bag lists only its {most_listed:,} highest-scoring {self.values['noun']}."
            )
        if self.kind == "map":
            self._add_maps(instances, spans, np.hstack([levels, keys]))

    def _row_columns(self, listed: pa.Table, chosen: list[np.ndarray]) -> dict[str, list[Any]]:
        predictions = self.predictions
        columns: dict[str, list[Any]] = {"id": texts_of(listed, "instance_id")}
        if predictions.labels:
            columns["label"] = texts_of(listed, "label")
        has_evidence = predictions.has("evidence") and listed["evidence"] != listed["score"]
        if has_evidence and self.kind in ("table", "map"):
            columns["evidence"] = rounded_rows(listed["evidence"].to_numpy()[:, None])
        if self.kind == "map":
            columns |= {axis: listed[axis].to_pylist() for axis in "xy"}
        if self.kind == "gallery":
            paths = texts_of(listed, "image")
            columns["image"] = [self.album.number(Picture(path, _SIDES["image"])) for path in paths]
        if self.kind == "text":
            texts = texts_of(listed, "text")
            lengths = np.array([len(text) for text in texts])
            longest = _fair_share(lengths, MOST_CHARACTERS)
            columns["text"] = [text if len(text) <= longest else f"{text[:longest]}…" for text in texts]
            if lengths.max() > longest:
                self.left_out.append(f"Texts are cut after {longest:,} characters.")
        if (features := predictions.features) is not None:
            parts = [
                features[bag][rows][:, :MOST_FEATURES] for bag, rows in zip(self.kept, chosen, strict=True)
            ]
            columns["features"] = rounded_rows(
                np.vstack([part.toarray() if sparse.issparse(part) else part for part in parts])
            )
            if len(predictions.feature_names) > MOST_FEATURES:
                self.left_out.append(f"Only the first {MOST_FEATURES} features are shown.")
        return columns

    def _add_maps(self, instances: pa.Table, spans: list[slice], layers: np.ndarray) -> None:
        entries, origin = self.values["bags"], self.predictions.origin
        positions = np.nan_to_num(np.column_stack([instances["x"], instances["y"]]), posinf=0, neginf=0)
        sizes = np.array([span.stop - span.start for span in spans])
        most_cells = _fair_share(sizes, MOST_MAP_BYTES // (8 + layers.shape[1]))
        patches: list[tuple[float, Any, Backdrop]] = []
        for entry, span in zip(entries, spans, strict=True):
            corners, side = positions[span], origin.patch_sizes.get(entry["id"]) or origin.options.get("tile")
            over_picture = {}
            if isinstance(backdrop := self.backdrops.get(entry["id"]), Backdrop):
                corners = backdrop.boxes[:, :2].astype(float)
                side = int((backdrop.boxes[:, 2:] - backdrop.boxes[:, :2]).max())
                image = self.album.number(Picture(backdrop.path, _SIDES["backdrop"]))
                over_picture = {"image": image, "frame": [0, 0, *backdrop.size]}
                for order in entry["ranked"]:
                    patches += [(rank, entry["rows"][at], backdrop) for rank, at in enumerate(order)]
                patches += [(np.inf, row, backdrop) for row in entry["rows"]]
            entry["map"] = heat_map(corners, layers[span], side, most_cells) | over_picture
            for row in entry["rows"]:
                row["corner"] = corners[row["at"]].tolist()
        # Rank by rank, so that a full page still has the best patches of every bag.
        for _, row, backdrop in sorted(patches, key=lambda patch: patch[0]):
            box = tuple(backdrop.boxes[row["at"]].tolist())
            row["image"] = self.album.number(Picture(backdrop.path_of(row["at"]), _SIDES["patch"], box))
        # Both palettes change evenly in lightness, and can be told apart by colour-blind eyes.
        palette = colormaps["RdBu_r" if self.predictions.amount else "viridis"]
        self.values["colours"] = [to_hex(colour) for colour in palette(np.arange(256))]
        if n_merged := int((sizes > most_cells).sum()):
            self.left_out.append(
                f"In {n_merged:,} heat maps, a cell has the highest score of several {self.values['noun']}."
            )


def _kind(predictions: Predictions) -> str:
    if predictions.instances is None:
        return "bags"
    kinds = {"text": "text", "x": "map", "image": "gallery"}
    return next((kind for column, kind in kinds.items() if predictions.has(column)), "table")


def _threshold_values(
    predictions: Predictions, slider: Slider, scores: np.ndarray, keys: np.ndarray | None
) -> dict[str, Any]:
    """For each column, `starts` has where the slider rests, and `cuts` the model's threshold, if known."""
    known = predictions.origin.thresholds
    cuts = [known.get(label) for label in predictions.labels]
    cuts.insert(0, next(iter(known.values())) if len(set(known.values())) == 1 else None)
    if predictions.amount:  # The largest tenth, either way.
        rests = [float(np.nanquantile(np.abs(scores), 0.9)) or slider.stops[1]] * 2
    elif keys is None:
        rests = [0.5 if slider.stops[0] >= 0 and np.nanmax(scores) <= 1 else 0.0] * scores.shape[1]
    else:
        rests = np.where(keys, scores, np.inf).min(axis=0).tolist()
        rests = [rest if cut is None else cut for rest, cut in zip(rests, cuts, strict=True)]
    starts = [slider.first_stop_from(rest) for rest in rests]
    return {"stops": slider.stops.tolist(), "starts": starts, "cuts": None if keys is None else cuts}


def _fair_share(sizes: np.ndarray, budget: int) -> int:
    """The highest limit, at least 1, under which the sizes sum to no more than the budget."""
    limits = range(1, int(sizes.max()) + 1)
    return max(1, bisect_right(limits, budget, key=lambda limit: np.minimum(sizes, limit).sum()))
