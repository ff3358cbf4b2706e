"""A data set: bags, their labels and what else is known about them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from milrun.data.bags import Bags
from milrun.data.disk_bags import DiskBag
from milrun.data.features.steps import Chain
from milrun.data.targets import target_of
from milrun.data.targets.classes import TwoClasses
from milrun.data.targets.target import Target
from milrun.errors import MilrunError

PER_INSTANCE_FIELDS = ("bags", "instance_labels", "instance_ids", "image_paths", "texts", "positions")
PER_BAG_FIELDS = ("y", "bag_ids", "groups", "patch_sizes")
# The fields that `bags` carries too, and their names there.
_CARRIED = {"bag_ids": "ids"} | {
    name: name for name in ("feature_names", "encoder", "groups", "covariates", "positions")
}


@dataclass(kw_only=True, eq=False, repr=False)
class BagSet:
    """Bags with their labels and whatever else is known about them.

    Attributes
    ----------
    bags : list of (n_instances, n_features) arrays or CSR matrices. The bags of a large folder stay in
        their files; `np.asarray(bag)` reads one. The list carries the columns' names, the groups and the
        covariates to a method, and so do its slices.
    y : (n_bags,) array of labels as the source gives them, or None for unlabelled data.
        With several labels per bag, a 0/1 matrix with a column for each of `label_names`.
    target_kind : "number" if `y` holds numbers, "survival" if it is a structured array with the fields
        `event` and `time`, or None for labels
    covariates : DataFrame with a row per bag, of numbers or words, with gaps; or None
    annotations : DataFrame with a row per instance, in the bags' order, of the columns that have no role
        and are no numbers among the features, such as a cell type; or None. No method sees this table.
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
    position_unit : "pixel" (of the finest level) or "micrometre", or None if it is not known
    patch_sizes : (n_bags,) array of a patch's side in that unit, or None
    extractor : what turned text or images into the features, or None. A model file keeps it.
    pos_label : the positive class, where the source or the user names it
    name, problem : where the data came from
    details : how the source was understood, as headings and text for people to read
    """

    bags: Any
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
    annotations: Any = None
    encoder: str | None = None
    position_unit: str | None = None
    patch_sizes: np.ndarray | None = None
    extractor: Any = None
    pos_label: Any = None
    name: str = ""
    problem: str = ""
    details: dict[str, str] = field(default_factory=dict)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        # `details` is the field that the constructor sets last.
        if name in ("bags", "extractor", "details", *_CARRIED) and {"bags", "details"} <= vars(self).keys():
            bags = Bags.of(self.bags)
            known = {there: getattr(self, here) for here, there in _CARRIED.items()}
            if bags.raw is None:
                known["steps"] = Chain((self.extractor,) if self.extractor else ())
            vars(self)["bags"] = bags.changed(**known)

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
    def target(self) -> Target:
        """What kind of thing `y` is."""
        if self.y is None:
            raise MilrunError(f"{self.name or 'The data'} has no labels, nor any other target.")
        target = target_of(self.y, self.target_kind, self.pos_label, self.label_names)
        if isinstance(target, TwoClasses) and target.doubt and self.instance_labels is not None:
            return target.given_keys(np.asarray(self.y), [np.any(bag == 1) for bag in self.instance_labels])
        return target

    @property
    def positive_label(self) -> Any:
        """The class whose bags hold key instances; None unless there are exactly two classes."""
        return None if self.y is None else getattr(self.target, "positive", None)

    def subset(self, rows: Sequence[int] | np.ndarray) -> Self:
        """The bags at the given positions."""
        positions = np.asarray(rows, dtype=np.intp)
        changes: dict[str, Any] = {}
        for name in PER_INSTANCE_FIELDS:
            if (per_bag := getattr(self, name)) is not None:
                changes[name] = [per_bag[row] for row in positions]
        for name in (*PER_BAG_FIELDS, "folds"):
            if (per_bag := getattr(self, name)) is not None:
                changes[name] = np.asarray(per_bag)[positions]
        if self.covariates is not None:
            changes["covariates"] = self.covariates.iloc[positions].reset_index(drop=True)
        if self.annotations is not None:
            starts = np.cumsum([0, *(bag.shape[0] for bag in self.bags)])
            instances = np.concatenate(
                [starts[:0], *(np.arange(starts[at], starts[at + 1]) for at in positions)]
            )
            changes["annotations"] = self.annotations.iloc[instances].reset_index(drop=True)
        return replace(self, **changes | {"bags": self.bags[positions]})

    def split(self, train: np.ndarray, test: np.ndarray) -> tuple["BagSet", "BagSet"]:
        """Training and test bags. Data whose features are learned relearns them from `train` alone."""
        training, testing = self.subset(train), self.subset(test)
        bags = training.bags.relearned()
        return training._described_as(bags), testing._described_as(testing.bags.through(bags.steps))

    def _described_as(self, bags: Bags) -> Self:
        return replace(self, bags=bags, feature_names=bags.feature_names, extractor=bags.steps.extractor)

    def digest(self) -> str:
        """SHA-256 of everything that can change a score.

        Features that steps make count by what they are made from, as their last bits differ between machines.
        """
        bags = Bags.of(self.bags)
        settings, matrices = ("", bags) if bags.raw is None else bags.steps.steps[0].sources(bags.raw)
        digest = hashlib.sha256()
        for bag in matrices:
            digest.update(repr(tuple(int(length) for length in bag.shape)).encode())
            for part in _parts(bag):
                digest.update(part)
        truth = None if self.instance_labels is None else np.concatenate(self.instance_labels).astype(int)
        for values in (self.y, truth, self.groups, self.folds, self.positive_label):
            digest.update(repr(np.asarray(values).tolist()).encode())
        if self.target_kind:
            digest.update(self.target_kind.encode())
        if self.covariates is not None:
            is_number = [column.dtype.kind in "biuf" for _, column in self.covariates.items()]
            digest.update(f"{is_number} {self.covariates.to_csv(index=False)}".encode())
        content = digest.hexdigest()
        return hashlib.sha256(f"{settings} {content}".encode()).hexdigest() if settings else content


def _parts(bag: Any) -> list[Any]:
    if isinstance(bag, DiskBag):
        return [bag.digest()]
    if not sparse.issparse(bag):
        return [np.ascontiguousarray(bag, dtype="<f8").data]
    rows = sparse.csr_array(bag)
    return [rows.indptr.astype("<i8").data, rows.indices.astype("<i8").data, rows.data.astype("<f8").data]
