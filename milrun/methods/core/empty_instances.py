"""An empty instance, such as a blank sentence, is no evidence.

It lies at the origin, nearer to every other text than those lie to each other, so a method that measures
distances would take it for something remarkable. No method is shown an empty text. Among given features,
a method decides for itself whether zeros say nothing.
"""

from typing import Any

import numpy as np

from milrun.data.bags import Bags
from milrun.data.features.inputs import Inputs
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.scaling import is_mostly_zero
from milrun.methods.core.training import TrainingSet
from milrun.numerics.distances import Matrix, squared_norms

_WIDE = 64  # among this many features, a row of zeros is padding and no measurement


def without_empty_texts(inputs: Inputs, bags: Bags) -> tuple[Bags, list[np.ndarray] | None]:
    """The bags, of which a wholly empty one keeps one instance; and which are kept, unless all are."""
    if not getattr(inputs.steps.extractor, "marks_empty", False):
        return bags, None
    kept = [np.ravel(abs(bag).sum(axis=1) != 0) for bag in bags]
    for rows in kept:
        rows[0] |= not rows.any()
    if all(rows.all() for rows in kept):
        return bags, None
    return bags.changed([bag[np.flatnonzero(rows)] for bag, rows in zip(bags, kept, strict=True)]), kept


def with_empty_texts(found: list[np.ndarray], kept: list[np.ndarray] | None) -> list[np.ndarray]:
    """Each bag's rows for all its instances. Those left out are not key, and score lowest and at most 0."""

    def widened(rows: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
        nothing: Any = {"b": False, "i": -1}.get(rows.dtype.kind, np.minimum(rows.min(axis=0), 0))
        whole = np.full((len(is_kept), *rows.shape[1:]), nothing, rows.dtype)
        whole[is_kept] = rows
        return whole

    return found if kept is None else list(map(widened, found, kept))


def zeros_are_empty(bags: PackedBags) -> bool:
    """Whether a row of zeros among bags like these says that nothing is there."""
    return not bags.shortlisted and (bags.n_features >= _WIDE or is_mostly_zero(bags.points))


def are_empty(bags: PackedBags) -> np.ndarray:
    """For each instance."""
    return _is_zero(bags.points)[bags.index]


def without_empty(bags: PackedBags) -> tuple[PackedBags, np.ndarray]:
    """The bags, of which a wholly empty one keeps one instance, and which instances are kept."""
    kept = ~are_empty(bags)
    kept[bags.offsets[:-1][~bags.bag_max(kept)]] = True
    if kept.all():
        return bags, kept
    return bags.with_instances(bags.instances[kept], np.append(0, np.cumsum(kept))[bags.offsets]), kept


def training_without_empty(train: TrainingSet) -> TrainingSet:
    def drop() -> tuple[PackedBags | None, np.ndarray]:
        bags, kept = without_empty(train.bags)
        return None if bags is train.bags else bags, kept  # what refers to its holder is never freed

    bags, kept = train.bags.shared("without empty instances", None, drop)
    if bags is None:
        return train
    other = train.on(bags)
    other.truth = None if train.truth is None else train.truth[kept]
    return other


def _is_zero(points: Matrix) -> np.ndarray:
    return squared_norms(points) == 0
