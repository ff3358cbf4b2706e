"""Whether a method can take a data set, and in how much memory. Nothing here reads a bag."""

from collections.abc import Sequence
from typing import Any

from scipy import sparse

from milrun.data.disk_bags import on_disk
from milrun.errors import NotEnoughMemoryError
from milrun.methods.core.catalogue import method_class, method_ids
from milrun.methods.core.slides.streamed import streams
from milrun.numerics import memory
from milrun.numerics.distances import Matrix

_STREAMING_BYTES = 1.2e9


def memory_for(estimator: Any, bags: Sequence[Any], n_classes: int) -> int:
    """An estimate of the peak bytes of one fit on bags that are on disk."""
    sizes, n_features = [bag.shape[0] for bag in bags], bags[0].shape[1]
    if streams(getattr(estimator, "out_of_core", None), bags):
        return int(_STREAMING_BYTES) + 32 * max(sizes) * n_features
    if hasattr(estimator, "memory_needed"):
        return estimator.memory_needed(len(sizes), sum(sizes), n_features, n_classes)
    return 32 * sum(sizes) * n_features


def check_capacity(estimator: Any, bags: Sequence[Any], n_classes: int) -> None:
    """Refuse bags on disk if the method would have to load them all, and they do not fit."""
    if getattr(estimator, "out_of_core", None) or not on_disk(bags):
        return
    needed, free = memory_for(estimator, bags, n_classes), memory.available_bytes()
    if needed > free:
        able = [each for each in method_ids() if getattr(method_class(each), "out_of_core", None)]
        raise NotEnoughMemoryError(
            f"{getattr(estimator, 'title', 'This method')} cannot read bags from disk one at a time. For all "
            f"{sum(bag.shape[0] for bag in bags):,} instances at once it needs about {needed / 1e9:.1f} GB "
            f"of memory, but {free / 1e9:.1f} GB is free. These methods can: {', '.join(able)}."
        )


def check_memory(method: Any, X: Matrix, n_bags: int, n_classes: int, remedy: str) -> None:
    """Refuse instances that are loaded already, if fitting them would need more memory than is free."""
    n_instances, n_features = X.shape
    if sparse.issparse(X) and method.accepts_sparse:
        n_features = 2 * X.nnz // n_instances + 1
    needed = method.memory_needed(n_bags, n_instances, n_features, n_classes)
    if needed > 1e8 and needed > (free := memory.available_bytes()):
        raise NotEnoughMemoryError(
            f"{method.title} needs about {needed / 1e9:.1f} GB of memory for {n_instances:,} instances in "
            f"{n_bags:,} bags, but {free / 1e9:.1f} GB is free. {remedy}"
        )
