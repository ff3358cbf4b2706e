"""From checked bags to the packed ones that a method computes on, whether or not they fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from milrun.data.disk_bags import DiskBag
from milrun.methods.core.packed import PackedBags, SharedWork
from milrun.methods.core.scaling import Scaler
from milrun.methods.core.slides.shortlist import Shortened, Shortlist
from milrun.methods.core.slides.streamed import StreamedBags, are_many, in_parts, streams
from milrun.methods.core.validation import stack_bags
from milrun.numerics.distances import Matrix
from milrun.numerics.state import State

Step = Callable[[PackedBags], np.ndarray]

# For each fit, what was last computed from bags on disk. Asking for labels, then scores, reads them once.
_latest: WeakKeyDictionary[Any, SharedWork] = WeakKeyDictionary()
_while_unchanging: ContextVar[WeakKeyDictionary[Any, SharedWork] | None] = ContextVar("work", default=None)


@contextmanager
def unchanging_bags() -> Iterator[None]:
    """The caller promises to alter no bag, so that work on bags in memory is shared between calls too."""
    token = _while_unchanging.set(WeakKeyDictionary())
    try:
        yield
    finally:
        _while_unchanging.reset(token)


@dataclass(eq=False)
class Intake(State):
    """How a fitted method takes bags: shortlisted if it learned from slides so, then scaled and packed."""

    scaler: Scaler
    shortlist: Shortlist | None = None
    makes_dense: bool = False
    out_of_core: str | None = None

    def pack(self, X: Matrix, offsets: np.ndarray, covariates: Any, reused: bool = False) -> PackedBags:
        X = X.toarray() if self.makes_dense and sparse.issparse(X) else X
        packed = PackedBags.pack(self.scaler.transform(X), offsets, reused)
        packed.covariates, packed.shortlisted = covariates, self.shortlist is not None
        return packed

    def packed(self, bags: Sequence[Any], covariates: Any, reused: bool = False) -> PackedBags:
        """The bags as the method scores them as wholes."""
        if rule := self.shortlist:
            shortened = self._remembered("shortlists", bags, lambda: rule.shortened(bags))
            return self._pack_shortened(shortened, covariates, reused)
        if self._reads_whole(bags):
            # With the scaler itself, the entry in `_latest` would keep its own key alive.
            streamed = self._remembered(
                "streamed", bags, lambda: StreamedBags(bags, copy(self.scaler)), covariates
            )
            streamed.covariates = covariates
            return streamed
        return self.pack(*stack_bags(bags), covariates, reused)

    def per_bag(self, bags: Sequence[Any], covariates: Any, step: Step) -> np.ndarray:
        """`step` gives a row per bag."""
        return np.concatenate([step(packed) for packed in self._packed_parts(bags, covariates)])

    def per_instance(
        self, bags: Sequence[Any], covariates: Any, steps: dict[str, Step], wanted: str, settings: str
    ) -> list[np.ndarray]:
        """For each bag, the rows that the wanted step gives its instances.

        Bags on disk go through all the `steps` in one reading, since the others are usually asked for next.
        """
        if _memory_for(bags) is None:
            steps = {wanted: steps[wanted]}

        def compute() -> dict[str, list[np.ndarray]]:
            found: dict[str, list[np.ndarray]] = {name: [] for name in steps}
            for packed, by_bag in self._instance_parts(bags, covariates):
                for name, step in steps.items():
                    found[name] += by_bag(step(packed))
            return found

        found = self._remembered("instances", bags, compute, covariates, settings)
        return [rows.copy() for rows in found[wanted]]

    def _pack_shortened(
        self, shortened: list[Shortened], covariates: Any, reused: bool = False
    ) -> PackedBags:
        packed = self.pack(*stack_bags(each.columns for each in shortened), covariates, reused)
        packed.whole_means = np.array([each.mean for each in shortened])
        return packed

    def _reads_whole(self, bags: Sequence[Any]) -> bool:
        return self.out_of_core == "whole" and streams(self.out_of_core, bags)

    def _packed_parts(self, bags: Sequence[Any], covariates: Any) -> Iterator[PackedBags]:
        if self.shortlist or self._reads_whole(bags) or not are_many(bags):
            yield self.packed(bags, covariates)
            return
        plain = list(bags)
        for part in in_parts(plain):
            yield self.packed(plain[part], None if covariates is None else covariates[part])

    def _instance_parts(self, bags: Sequence[Any], covariates: Any) -> Iterator[tuple[PackedBags, Any]]:
        """Packed bags, and how to turn their rows into an array for each of the user's bags."""
        if not (rule := self.shortlist):
            yield from ((packed, packed.split) for packed in self._packed_parts(bags, covariates))
            return
        for number, columns in enumerate(rule.projected(bags)):
            order = rule.order(columns) if rule.piece else np.arange(len(columns))
            starts = np.arange(0, len(order), rule.piece or len(order))
            own = None if covariates is None else covariates[[number] * len(starts)]
            packed = self.pack(columns[order], np.append(starts, len(order)), own)
            if not rule.piece:
                packed.shortlists = self._pack_shortened([rule.shorten(columns)], own)
            yield packed, lambda rows, order=order: [rows[np.argsort(order, kind="stable")]]

    def _remembered(
        self,
        name: str,
        bags: Sequence[Any],
        compute: Callable[[], Any],
        covariates: Any = None,
        settings: str = "",
    ) -> Any:
        if (memory := _memory_for(bags)) is None:
            return compute()
        for bag in bags:
            if isinstance(bag, DiskBag):
                bag.check_unchanged()
        work = memory.setdefault(self.shortlist or self.scaler, SharedWork())
        depends_on = settings, covariates is None or covariates.tobytes(), list(map(id, bags))
        # The bags are kept with the result, so that their ids stay theirs.
        return work.shared(name, depends_on, lambda: (compute(), list(bags)))[0]


def _memory_for(bags: Sequence[Any]) -> WeakKeyDictionary[Any, SharedWork] | None:
    """Arrays in memory may be altered between two calls, so work on them is usually not kept."""
    return _latest if all(isinstance(bag, DiskBag) for bag in bags) else _while_unchanging.get()
