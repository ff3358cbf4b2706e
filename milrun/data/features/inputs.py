"""What a model has learned about the bags that it is given, and holds new bags to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import sparse

from milrun.data.bags import Bags
from milrun.data.disk_bags import DiskBag
from milrun.data.features.covariates import CovariateCoding
from milrun.data.features.steps import Chain
from milrun.data.groups import fingerprints
from milrun.errors import MilrunError
from milrun.numerics.state import State


@dataclass(eq=False)
class Inputs(State):
    """`seen` has the fingerprints of the training bags, in their order. Older model files have none."""

    n_features: int
    feature_names: list[str] | None = None
    steps: Chain = field(default_factory=Chain)
    encoder: str | None = None
    covariates: CovariateCoding | None = None
    seen: np.ndarray | None = None

    @classmethod
    def fit(cls, bags: Bags) -> tuple[Self, Bags]:
        """Also gives the bags as matrices, with any gaps filled from these bags alone.

        Words keep the columns that they came with, so the model also takes those matrices in a plain list.
        """
        bags = bags.relearned(same_columns=True)
        names = None if bags.steps.extractor else bags.feature_names or column_names(next(iter(bags), None))
        bags = bags.changed(_matrices(bags, names))
        coding = None if bags.covariates is None else CovariateCoding.fit(bags.covariates)
        return cls(bags[0].shape[1], names, bags.steps, bags.encoder, coding, fingerprints(bags)), bags

    def transform(self, bags: Any, title: str = "the model") -> Bags:
        """The bags as matrices with the training bags' columns. Their values are not checked."""
        bags = Bags.of(bags)
        if self.encoder and bags.encoder and self.encoder.casefold() != bags.encoder.casefold():
            raise MilrunError(
                f"These features were made by the encoder {bags.encoder!r}, but {title} was fitted on "
                f"those of {self.encoder!r}. Extract them with that one."
            )
        if bags.feature_names and self.feature_names and bags.steps.takes == "features":
            bags = _reordered(bags, self.feature_names)
        if self.steps and self.steps.takes == bags.steps.takes:
            bags = bags.through(self.steps)
        elif bags.feature_names and self.feature_names and bags.steps.takes == "rows":
            bags = _reordered(bags.changed(raw=None, steps=Chain()), self.feature_names)
        matrices = _matrices(bags, self.feature_names or column_names(next(iter(bags), None)))
        if (width := matrices[0].shape[1]) != self.n_features:
            raise MilrunError(f"The bags have {width} features, but {title} was fitted on {self.n_features}.")
        return bags.changed(matrices)

    def covariates_of(self, bags: Bags) -> np.ndarray | None:
        return None if self.covariates is None else self.covariates.transform(bags.covariates)

    def has_seen(self, bags: Bags) -> np.ndarray:
        """Whether each of the transformed bags is a copy of a training bag."""
        return (
            np.zeros(len(bags), dtype=bool) if self.seen is None else np.isin(fingerprints(bags), self.seen)
        )


def column_names(table: Any) -> list[str] | None:
    """Of a DataFrame whose columns are not merely numbered."""
    names = list(getattr(table, "columns", ()))
    return [str(name) for name in names] if any(isinstance(name, str) for name in names) else None


def _columns_for(names: Sequence[str], own: Sequence[str], subject: str) -> np.ndarray:
    """Where each of `names` is among `own`. Letter case counts only where it tells two names apart."""
    spelled = str.casefold if len({name.casefold() for name in names}) == len(set(names)) else str
    wanted, place = (
        {spelled(name): name for name in names},
        {spelled(name): at for at, name in enumerate(own)},
    )
    faults = [
        f"{fault} {', '.join(map(repr, sorted(which)[:5]))}"
        for fault, which in (
            ("lacks the columns", [name for key, name in wanted.items() if key not in place]),
            ("has the unknown columns", [name for name in own if spelled(name) not in wanted]),
        )
        if which
    ]
    if faults or len(place) < max(len(own), len(names)):
        cause = " and ".join(faults) or "has its columns in another order, and some share a name"
        raise MilrunError(f"{subject} {cause}. Columns that have names are matched by them.")
    return np.array([place[spelled(name)] for name in names])


def _reordered(bags: Bags, names: list[str]) -> Bags:
    if bags.feature_names == names:
        return bags
    columns = _columns_for(names, bags.feature_names or [], "The data")
    raw = bags.raw and [bag[:, columns] for bag in bags.raw]
    return bags.changed([bag[:, columns] for bag in bags], raw=raw, feature_names=names)


def _matrices(bags: Sequence[Any], names: list[str] | None) -> list[Any]:
    """Arrays, sparse matrices or bags on disk, of one width. A DataFrame's columns follow `names`."""
    if not len(bags):
        raise MilrunError("There are no bags.")
    matrices = []
    for position, bag in enumerate(bags):
        if names and (own := column_names(bag)) and own != names:
            bag = np.asarray(bag)[:, _columns_for(names, own, f"Bag {position}")]
        matrices.append(_as_matrix(bag, position))
        if (width := matrices[-1].shape[1]) != matrices[0].shape[1]:
            raise MilrunError(f"Bag {position} has {width} features, but bag 0 has {matrices[0].shape[1]}.")
    return matrices


def _as_matrix(bag: Any, position: int) -> Any:
    if sparse.issparse(bag):
        bag = bag.tocsr() if bag.ndim == 2 else bag
    elif not isinstance(bag, DiskBag):
        try:
            bag = np.asarray(bag)
            if bag.dtype.kind not in "biufc":
                bag = bag.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise MilrunError(f"Bag {position} is not a rectangular array of numbers: {error}.") from None
    if bag.dtype.kind == "c":
        raise MilrunError(f"Bag {position} holds complex numbers.")
    if 0 in bag.shape:
        raise MilrunError(f"Bag {position} is empty: every bag needs at least one instance and one feature.")
    if bag.ndim != 2:
        raise MilrunError(
            f"Bag {position} has shape {bag.shape}; a bag is a 2-D array, instances x features."
        )
    return bag
