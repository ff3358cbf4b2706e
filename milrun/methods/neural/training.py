"""The training loop of all the networks, and running a trained one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from milrun.errors import MilrunError
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.training import TrainingSet
from milrun.methods.neural.layers import Layers
from milrun.methods.neural.segments import MOST_INSTANCES, Batch, Batches
from milrun.numerics.cox import PartialLikelihood

_LEAST_PROGRESS = 1e-3  # a smaller fall of the held-out loss is no reason to go on


class Trainer:
    """Trains one `Network` on some of the training bags, and measures it on others."""

    def __init__(self, network: Any, train: TrainingSet, device: str) -> None:
        self.network, self.rng, self.n_epochs = network, network._rng(1), 0
        self.batches = Batches(train.bags, network.columns_, device, torch.float32, reused=True)
        self.layers = Layers(device, self.rng)
        self.targets = torch.tensor(network._targets(train), dtype=torch.float32, device=device)
        self.costs = self.targets.new_tensor(network._costs(train))
        self.offsets = self.targets.new_tensor(network._offsets(train.bags))

    def fit(self, learned: np.ndarray, held_out: np.ndarray) -> tuple[dict[str, np.ndarray], list[float]]:
        """The weights of the epoch with the lowest held-out loss, or of the last; and each epoch's loss."""
        losses: list[float] = []
        best, waited = None, 0
        for _ in self.epochs(learned):
            if not len(held_out) or self.n_epochs < self.network.min_epochs:
                continue
            loss, lowest = self.loss(held_out), min(losses, default=np.inf)
            losses.append(loss)
            if loss < lowest:
                best = self.layers.arrays()
            waited = 0 if loss < lowest - _LEAST_PROGRESS else waited + 1
            if waited >= self.network.patience:
                break
        weights = best or self.layers.arrays()
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise MilrunError(
                f"{self.network.title}: the training diverged. Lower learning_rate, or scale the features."
            )
        return weights, losses

    def epochs(self, positions: np.ndarray) -> Iterator[None]:
        network, layers, optimiser = self.network, self.layers, None
        for _ in range(network.max_epochs):
            layers.training = True
            for _ in self.gradients(self.rng.permutation(positions)):
                optimiser = optimiser or torch.optim.AdamW(  # the first batch has made the layers
                    layers.weights.values(),
                    network.learning_rate,
                    weight_decay=network.weight_decay,
                    fused=True,
                )
                optimiser.step()
                optimiser.zero_grad()
            layers.training = False
            self.n_epochs += 1
            yield

    def gradients(self, positions: np.ndarray) -> Iterator[None]:
        """Leave the gradient of each step of an epoch in the weights."""
        for chosen, batch in self.batches(positions, self.network.batch_size):
            with torch.enable_grad():
                losses = self.network._losses(self.forward(chosen, batch), batch, self.targets[chosen])
                (losses @ self.costs[chosen] / len(chosen)).backward()
            yield

    def forward(self, chosen: np.ndarray, batch: Batch) -> Any:
        outputs = self.network._forward(self.layers, batch)
        return outputs._replace(bags=outputs.bags + self.offsets[chosen])

    @torch.no_grad()
    def bag_outputs(self, positions: np.ndarray) -> torch.Tensor:
        return torch.cat([self.forward(*each).bags for each in self.batches(positions)])

    def loss(self, positions: np.ndarray) -> float:
        """The mean loss of these bags."""
        losses = self.network._bag_losses(self.bag_outputs(positions), self.targets[positions])
        return float(losses @ self.costs[positions] / self.costs[positions].sum())


class CoxTrainer(Trainer):
    """The Cox loss compares bags, so a step takes at least `batch_size` of them, however large they are."""

    def __init__(self, network: Any, train: TrainingSet, device: str) -> None:
        super().__init__(network, train, device)
        self.y, self.weights = train.y, train.bag_weights()

    def gradients(self, positions: np.ndarray) -> Iterator[None]:
        for step in np.array_split(positions, max(1, len(positions) // self.network.batch_size)):
            likelihood = self._likelihood(step)
            if not likelihood.n_events:
                continue
            # Slides do not fit one batch. Their risks are then found first, and their gradients one by one.
            fits = self.batches.bags.sizes[step].sum() <= MOST_INSTANCES
            slopes = None if fits else self._slopes(likelihood, self.bag_outputs(step))
            first = 0
            for chosen, batch in self.batches(step):
                with torch.enable_grad():
                    risks = self.forward(chosen, batch).bags
                    slopes = self._slopes(likelihood, risks) if slopes is None else slopes
                    risks.backward(slopes[first : (first := first + len(chosen))])
            yield

    def loss(self, positions: np.ndarray) -> float:
        """Per event."""
        likelihood = self._likelihood(positions)
        return likelihood(_as_array(self.bag_outputs(positions)))[0] / (likelihood.n_events or 1.0)

    def _likelihood(self, positions: np.ndarray) -> PartialLikelihood:
        return PartialLikelihood(
            self.y["event"][positions], self.y["time"][positions], self.weights[positions]
        )

    @staticmethod
    def _slopes(likelihood: PartialLikelihood, risks: torch.Tensor) -> torch.Tensor:
        return risks.new_tensor(likelihood(_as_array(risks))[1][:, None] / likelihood.n_events)


def _as_array(column: torch.Tensor) -> np.ndarray:
    return column.numpy(force=True)[:, 0].astype(float)


@torch.no_grad()
def apply(network: Any, bags: PackedBags, output: str, device: str) -> np.ndarray:
    """One of a fitted network's `Outputs`. Double precision keeps a bag's score apart from its batch."""
    layers = Layers.of(network.weights_, device, torch.float64)
    batches = Batches(bags, network.columns_, device, torch.float64)(np.arange(bags.n_bags))
    return np.vstack(
        [getattr(network._forward(layers, batch), output).numpy(force=True) for _, batch in batches]
    )
