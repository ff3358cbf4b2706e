"""A list of bags that keeps what is known of them on its way to a method."""

from collections.abc import Iterable, Mapping, Sequence
from operator import is_
from typing import Any, Self

import numpy as np
from scipy import sparse

from milrun.data.features.steps import Chain, Step
from milrun.errors import MilrunError

_PER_BAG = ("ids", "groups", "covariates", "positions", "raw")
_SHARED = ("feature_names", "encoder", "steps")


class Bags(list):
    """Matrices of instances by features. A slice or an array of positions gives Bags again.

    Once the list itself is changed, it counts as a plain list.

    Attributes
    ----------
    feature_names : list of str, or None
    encoder : the name that the feature files give to what made them, or None
    ids, groups : (n_bags,) arrays, or None
    covariates : DataFrame with a row per bag, or None
    positions : per bag, (n_instances, 2), or None
    steps : what made the matrices out of `raw`
    raw : per bag, what was read, such as texts or a matrix with gaps; or None if that is not kept
    """

    feature_names: list[str] | None = None
    encoder: str | None = None
    steps: Chain = Chain()
    ids: Any = None
    groups: Any = None
    covariates: Any = None
    positions: Any = None
    raw: Any = None
    _taught_the_steps = False

    def __init__(self, matrices: Iterable[Any] = (), **known: Any) -> None:
        super().__init__(matrices)
        vars(self).update(known)
        self._described: tuple[Any, ...] = tuple(self)

    @classmethod
    def of(cls, bags: Any) -> "Bags":
        """From anything that an estimator may be given."""
        if (
            isinstance(bags, Bags)
            and len(bags) == len(bags._described)
            and all(map(is_, bags, bags._described))
        ):
            return bags
        if sparse.issparse(bags) or getattr(bags, "ndim", None) == 2:
            raise MilrunError(
                "Expected a list of bags, each a 2-D array, but got one 2-D table. "
                "milrun.read_bags(table) groups the rows of a DataFrame into bags; [array] is a single bag."
            )
        if isinstance(bags, str | Mapping) or not hasattr(bags, "__iter__"):
            raise MilrunError(f"Expected a list of bags, each a 2-D array, but got {type(bags).__name__}.")
        return cls(bags)

    @property
    def shape(self) -> tuple[int]:
        """With this, scikit-learn indexes the whole and does not pick the bags one by one."""
        return (len(self),)

    @property
    def as_read(self) -> list[Any]:
        """The matrices before any gaps in them were filled."""
        return self.raw if self.raw is not None and self.steps.takes == "features" else self

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            return super().__getitem__(key)
        whole, rows = Bags.of(self), np.arange(len(self))[key]
        if not rows.ndim:
            return super().__getitem__(int(rows))
        chosen = {name: _rows(getattr(whole, name), rows) for name in _PER_BAG}
        return Bags(map(super().__getitem__, rows.tolist()), **whole._known() | chosen)

    def changed(self, matrices: Iterable[Any] | None = None, **known: Any) -> "Bags":
        """The same bags with other matrices, or with more known of them."""
        whole = Bags.of(self)
        taught = whole._taught_the_steps and "steps" not in known
        return Bags(
            self if matrices is None else matrices, **whole._known() | {"_taught_the_steps": taught} | known
        )

    def then(self, step: Step) -> "Bags":
        """After one more step, which is learned from these bags."""
        step = step.fit(self)
        return self.changed(
            step.transform(self),
            raw=self.raw if self.steps else list(self),
            steps=Chain((*self.steps.steps, step)),
            feature_names=step.feature_names(self.feature_names),
            _taught_the_steps=self._taught_the_steps or not self.steps,
        )

    def relearned(self, same_columns: bool = False) -> "Bags":
        """With steps that have seen these bags and no others."""
        if self.raw is None or self._taught_the_steps:
            return self
        steps, matrices = self.steps.fit_transform(self.raw, same_columns)
        names = steps.feature_names(self.feature_names)
        return self.changed(matrices, steps=steps, feature_names=names, _taught_the_steps=True)

    def through(self, steps: Chain) -> "Bags":
        """As steps that were learned from other bags describe these."""
        if self.raw is None or steps is self.steps:
            return self
        names = steps.feature_names(self.feature_names)
        raw = steps.steps[0].adopt(self.raw, self.steps.steps[0]) if steps and self.steps else self.raw
        return self.changed(steps.transform(raw), raw=raw, steps=steps, feature_names=names)

    def split(self, train: Sequence[int] | np.ndarray, test: Sequence[int] | np.ndarray) -> tuple[Self, Self]:
        """Training and test bags, both described by steps that have seen the training bags alone."""
        training = self[np.asarray(train, dtype=np.intp)].relearned()
        return training, self[np.asarray(test, dtype=np.intp)].through(training.steps)

    def joined(self, other: "Bags") -> "Bags":
        """These bags and the other's, all described by one chain of steps. Nothing else is known of them."""
        if self.raw is None and other.raw is None:
            return Bags([*self, *other])
        raw, steps = [*(self.raw or self), *(other.raw or other)], self.steps or other.steps
        return Bags(steps.transform(raw), raw=raw, steps=steps)

    def _known(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_PER_BAG, *_SHARED)}


def _rows(per_bag: Any, rows: np.ndarray) -> Any:
    if per_bag is None:
        return None
    if hasattr(per_bag, "iloc"):
        return per_bag.iloc[rows].reset_index(drop=True)
    return per_bag[rows] if isinstance(per_bag, np.ndarray) else [per_bag[row] for row in rows]
