"""A data set: bags, their labels and what else is known about them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from milrun.data.disk_bags import DiskBag
from milrun.data.labels import positive_class

PER_INSTANCE_FIELDS = ("bags", "instance_labels", "instance_ids", "image_paths", "texts", "positions")


@dataclass(kw_only=True, eq=False, repr=False)
class BagSet:
    """Bags with their labels and whatever else is known about them.

    Attributes
    ----------
    bags : list of (n_instances, n_features) arrays or CSR matrices. The bags of a large folder stay in
        their files; `np.asarray(bag)` reads one.
    y : (n_bags,) array of labels as the source gives them, or None for unlabelled data.
        With several labels per bag, a 0/1 matrix with a column for each of `label_names`.
    target_kind : "number" if `y` holds numbers, "survival" if it is a structured array with the fields
        `event` and `time`, or None for labels
    covariates : DataFrame with a row per bag, of numbers or words, with gaps; or None
    encoder : the name that the feature files give to what made them, or None
    label_names : list of str, or None unless bags can have several labels
    bag_ids : (n_bags,) array
    instance_labels : one 0/1 array per bag, 1 for a key instance, or None if the truth is unknown.
        With several labels per bag, each instance's column of `y`. An unlabelled instance has -1.
    instance_ids : one array per bag, or None
    groups : (n_bags,) array, or None. Bags of one group never straddle a split.
    folds : (n_bags,) array of fold assignments that come with the data, or None
    feature_names : list of str, or None
    image_paths : per bag, the file behind each instance, or None
    texts : per bag, the text behind each instance, or None
    positions : per bag, (n_instances, 2), the x and y of each patch or tile, or None
    extractor : what turned text or images into the features, or None. A model file keeps it.
    pos_label : the positive class, where the source or the user names it
    name, problem : where the data came from
    details : how the source was understood, as headings and text for people to read
    """

    bags: list[Any]
    y: np.ndarray | None
    bag_ids: np.ndarray
    instance_labels: list[np.ndarray] | None = None
    instance_ids: list[np.ndarray] | None = None
    groups: np.ndarray | None = None
    folds: np.ndarray | None = None
    feature_names: list[str] | None = None
    image_paths: list[np.ndarray] | None = None
    texts: list[np.ndarray] | None = None
    positions: list[np.ndarray] | None = None
    label_names: list[str] | None = None
    target_kind: str | None = None
    covariates: Any = None
    encoder: str | None = None
    extractor: Any = None
    pos_label: Any = None
    name: str = ""
    problem: str = ""
    details: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.bags)

    def __repr__(self) -> str:
        title = "/".join(part for part in (self.name, self.problem) if part)
        return f"<BagSet {title}: {len(self)} bags, {self.n_instances} instances, {self.n_features} features>"

    @property
    def n_instances(self) -> int:
        return sum(bag.shape[0] for bag in self.bags)

    @property
    def n_features(self) -> int:
        return self.bags[0].shape[1] if self.bags else 0

    @property
    def is_multi_label(self) -> bool:
        return self.label_names is not None

    @property
    def positive_label(self) -> Any:
        """The class whose bags hold key instances; None unless there are exactly two classes."""
        has_classes = self.y is not None and not self.is_multi_label and not self.target_kind
        classes = np.unique(np.asarray(self.y)).tolist() if has_classes else []
        return positive_class(classes, self.pos_label) if len(classes) == 2 else None

    def subset(self, rows: Sequence[int] | np.ndarray) -> Self:
        """The bags at the given positions."""
        positions = np.asarray(rows, dtype=np.intp)
        changes: dict[str, Any] = {}
        for name in PER_INSTANCE_FIELDS:
            if (per_bag := getattr(self, name)) is not None:
                changes[name] = [per_bag[row] for row in positions]
        for name in ("y", "bag_ids", "groups", "folds"):
            if (per_bag := getattr(self, name)) is not None:
                changes[name] = np.asarray(per_bag)[positions]
        if self.covariates is not None:
            changes["covariates"] = self.covariates.iloc[positions].reset_index(drop=True)
        return replace(self, **changes)

    def split(self, train: np.ndarray, test: np.ndarray) -> tuple["BagSet", "BagSet"]:
        """Training and test bags. Data whose features are learned relearns them from `train` alone."""
        return self.subset(train), self.subset(test)

    def digest(self) -> str:
        """SHA-256 of everything that can change a score."""
        digest = hashlib.sha256()
        for bag in self.bags:
            digest.update(repr(tuple(int(length) for length in bag.shape)).encode())
            if isinstance(bag, DiskBag):
                digest.update(bag.digest())
                continue
            if sparse.issparse(bag):
                rows = sparse.csr_array(bag)
                parts = [rows.indptr.astype("<i8"), rows.indices.astype("<i8"), rows.data.astype("<f8")]
            else:
                parts = [np.ascontiguousarray(bag, dtype="<f8")]
            for part in parts:
                digest.update(part.data)
        truth = None if self.instance_labels is None else np.concatenate(self.instance_labels).astype(int)
        for values in (self.y, truth, self.groups, self.folds, self.positive_label):
            digest.update(repr(np.asarray(values).tolist()).encode())
        return digest.hexdigest()
