"""Batches of bags without padding: one matrix of instances, in which each bag is a run of rows."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from milrun.methods.core.batches import take_bags
from milrun.methods.core.packed import PackedBags

MOST_INSTANCES = 8_192  # in a batch, unless one bag has more


class Batch:
    """Some bags' instances, and reductions over each bag. Values have a row per instance."""

    def __init__(self, instances: Tensor, sizes: np.ndarray) -> None:
        self.instances = instances
        self.sizes = torch.as_tensor(sizes, device=instances.device)
        self.bag_of = torch.as_tensor(np.repeat(np.arange(len(sizes)), sizes), device=instances.device)

    def spread(self, per_bag: Tensor) -> Tensor:
        """Each instance's copy of its bag's row."""
        return per_bag.index_select(0, self.bag_of)

    def sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self.sizes), values.shape[1]).index_add(0, self.bag_of, values)

    def mean(self, values: Tensor) -> Tensor:
        return self.sum(values) / self.sizes[:, None]

    def max(self, values: Tensor) -> Tensor:
        lowest = values.new_full((len(self.sizes), values.shape[1]), -torch.inf)
        return lowest.scatter_reduce(0, self.bag_of[:, None].expand_as(values), values, "amax")

    def log_mean_exp(self, values: Tensor) -> Tensor:
        highest = self.max(values.detach())
        return self.mean((values - self.spread(highest)).exp()).log() + highest

    def softmax(self, values: Tensor) -> Tensor:
        weights = (values - self.spread(self.max(values.detach()))).exp()
        return weights / self.spread(self.sum(weights))

    def ranks(self, values: Tensor) -> Tensor:
        """Each value's place within its bag and column, from 0 for the highest."""
        by_value = values.argsort(dim=0, descending=True, stable=True)
        by_bag = by_value.gather(0, self.bag_of[by_value].argsort(dim=0, stable=True))
        return by_bag.argsort(dim=0) - self.spread(self.sizes.cumsum(0) - self.sizes)[:, None]


class Batches:
    """Cuts bags into batches on a device, keeping only some `columns` of their features.

    Bags that are `reused` for many epochs are moved to the device once, if they fit.
    """

    def __init__(
        self, bags: PackedBags, columns: np.ndarray, device: str, dtype: torch.dtype, reused: bool = False
    ) -> None:
        self.bags, self.columns, self.device, self.dtype = bags, columns, device, dtype
        self.is_held = reused and not bags.on_disk and self._fits_on_the_device()
        if self.is_held:
            self._held = self._tensor(bags.instances)

    def __call__(
        self, positions: np.ndarray, most_bags: int | None = None
    ) -> Iterator[tuple[np.ndarray, Batch]]:
        """The bags at these positions in order, a batch at a time, each with its own positions."""
        ends, start = np.cumsum(self.bags.sizes[positions]), 0
        while start < len(positions):
            room = (ends[start - 1] if start else 0) + MOST_INSTANCES
            count = max(1, int(np.searchsorted(ends, room, side="right")) - start)
            chosen = positions[start : start + min(count, most_bags or count)]
            yield chosen, Batch(self._instances(chosen), self.bags.sizes[chosen])
            start += len(chosen)

    def _instances(self, positions: np.ndarray) -> Tensor:
        if not self.is_held:
            return self._tensor(take_bags(self.bags, positions)[0])
        starts, sizes = self.bags.offsets[positions], self.bags.sizes[positions]
        if len(positions) == 1:
            return self._held.narrow(0, starts[0], sizes[0])
        rows = np.arange(sizes.sum()) + np.repeat(starts + sizes - np.cumsum(sizes), sizes)
        return self._held.index_select(0, torch.as_tensor(rows, device=self.device))

    def _tensor(self, values: np.ndarray) -> Tensor:
        if len(self.columns) < values.shape[1]:
            values = values.take(self.columns, axis=1)
        return torch.as_tensor(values, dtype=self.dtype, device=self.device)

    def _fits_on_the_device(self) -> bool:
        needed = self.dtype.itemsize * self.bags.n_instances * len(self.columns)
        return self.device == "cpu" or 2 * needed < torch.cuda.mem_get_info()[0]
