"""Labelled bags, with the shared work that depends on their labels."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from milrun.errors import MilrunWarning
from milrun.methods.core.packed import PackedBags, SharedWork


class TrainingSet(SharedWork):
    """What a method's `_fit` receives.

    `y` numbers the classes from 0; with two classes, 1 is the positive one. `names` are the
    user's labels in that order, with None for "the rest". With several labels per bag, `y` is a 0/1 matrix;
    only a method that handles those ever sees it. Numbers and survival times are as the user gave them.

    Attributes
    ----------
    truth : a label for each instance, for a method that accepts those and was given them
    groups : a code from 0 for each bag. Copies of a bag share one. Hold bags out through `hold_outs`.
    weights : the user's weight for each bag, for a method that accepts those and was given them
    stands_for : how many bags each one stands for, if a large data set was sampled
    """

    def __init__(
        self,
        bags: PackedBags,
        y: np.ndarray,
        names: Sequence[Any],
        truth: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        super().__init__()
        self.bags, self.y, self.names, self.truth = bags, y, names, truth
        self.groups = np.arange(len(y)) if groups is None else groups
        self.weights: np.ndarray | None = None
        self.stands_for: np.ndarray | None = None
        self.n_classes = len(names)
        self.doubts: dict[str, type[Warning]] = {}

    @property
    def has_groups(self) -> bool:
        """Whether any two bags belong together."""
        return bool(self.groups.max() + 1 < len(self.groups))

    def on(self, bags: PackedBags, y: np.ndarray | None = None, names: Any = None) -> "TrainingSet":
        """The same bags in another form, or with other labels. Shared work starts afresh."""
        other = TrainingSet(bags, self.y if y is None else y, names or self.names, self.truth, self.groups)
        other.weights, other.stands_for, other.doubts = self.weights, self.stands_for, self.doubts
        return other

    @cached_property
    def positive(self) -> np.ndarray:
        """Whether each bag is positive."""
        return self.y == 1

    @cached_property
    def in_positive_bag(self) -> np.ndarray:
        """Whether each instance lies in a positive bag."""
        return self.positive[self.bags.bag_of]

    @cached_property
    def label_matrix(self) -> np.ndarray:
        """(n_bags, n_classes): whether each bag has each class or label."""
        return self.y == 1 if self.y.ndim == 2 else self.y[:, None] == np.arange(self.n_classes)

    def against_rest(self, code: int) -> "TrainingSet":
        """The two-class problem of one class or label, on the same bags and their shared work."""

        def build() -> TrainingSet:
            chosen = self.label_matrix[:, code]
            names = (0, 1) if self.y.ndim == 2 else (None, self.names[code])
            binary = self.on(self.bags, chosen.astype(np.intp), names)
            binary.truth = None if self.truth is None else self.truth & chosen[self.bags.bag_of]
            return binary

        return self.shared(("against rest", code), None, build)

    def class_weights(self, class_weight: Any, counts: Sequence[float] | None = None) -> np.ndarray:
        """One weight per class. "balanced" evens out `counts`, by default the numbers of bags.

        Otherwise the weights also undo any change that sampling made to the classes' shares.
        """
        if class_weight == "balanced":
            sizes = np.maximum(np.bincount(self.y) if counts is None else counts, 1)
            return sizes.sum() / (self.n_classes * sizes)
        given = {str(label): weight for label, weight in (class_weight or {}).items()} | (class_weight or {})
        weights = np.array([given.get(name, given.get(str(name), 1.0)) for name in self.names], dtype=float)
        if self.stands_for is None:
            return weights
        in_class = self.label_matrix
        return weights * (self.stands_for @ in_class) / in_class.sum(axis=0).clip(1) / self.stands_for.mean()

    def bag_weights(self, class_weight: Any = None) -> np.ndarray:
        """Each bag's weight: the user's, times that of its class if it has one."""
        own = np.ones(len(self.y)) if self.weights is None else self.weights
        return own * self.class_weights(class_weight)[self.y] if self.n_classes else own

    def warn(self, message: str, category: type[Warning] = MilrunWarning) -> None:
        """Have `fit` issue this warning once. A search does not: its poor grid points simply lose."""
        self.doubts[message] = category
