"""What the neural methods share: the encoder, the loss, and how they are trained and run."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit

from milrun.errors import MilrunError
from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, Count, NonNegative, OpenShare, Positive, Rule
from milrun.methods.core.training import TrainingSet

if TYPE_CHECKING:
    from torch import Tensor

    from milrun.methods.neural.layers import Layers
    from milrun.methods.neural.segments import Batch

OUR_TRAINING = (
    "All networks are trained alike: by AdamW on batches of several bags, stopping on bags held out from the "
    "training bags. More than two classes get one logistic output each."
)


def _are_widths(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(width, Integral) and not isinstance(width, bool) and int(width) >= 1 for width in value
    )


Widths = Annotated[Any, Rule("a list of whole numbers of at least 1", _are_widths)]
Rate = OpenShare | Literal[0]


class Outputs(NamedTuple):
    """Logits, with one column for two classes and otherwise one per class, and the attention weights."""

    bags: "Tensor"
    instances: Any = None
    attention: Any = None
    heads: Any = None


@dataclass(kw_only=True, repr=False, eq=False)
class Network(BagClassifier):
    """A neural network that encodes each instance and pools over the bag. It needs the `torch` extra.

    Parameters
    ----------
    hidden : list of int
        The widths of the encoder's ReLU layers.
    dropout : float
        The share of the encoder's units that each training step leaves out.
    learning_rate, weight_decay : float
        Those of AdamW.
    batch_size : int
        The most bags per step. A step also takes at most 8,192 instances, or else one bag.
    min_epochs, max_epochs : int
        No epoch before `min_epochs` is kept: on a few held-out bags, an untrained network can win by luck.
    validation_fraction : float
        This share of each class's training bags, rounded down, is held out, and the epoch of their lowest
        log-loss is kept. With none held out, all `max_epochs` are run.
    patience : int
        Training stops after this many epochs in which that loss has not fallen.
    class_weight : dict, "balanced" or None
        Multiplies the bags' losses. "balanced" evens out the classes.
    device : {"auto", "cpu", "cuda"}
        "auto" takes a CUDA GPU if there is one. On the CPU a seed repeats a fit exactly, given the same
        number of threads. A fitted model falls back on the CPU where there is no GPU.

    Attributes
    ----------
    weights_ : dict of arrays
    columns_ : array
        The features that the network reads: all but those that the scaling found constant.
    validation_losses_ : array
        The held-out loss after each epoch from `min_epochs` on.
    n_epochs_ : int
        How many were run.
    """

    extra = "torch"
    accepts_sparse = False
    out_of_core = "whole"
    _handles_many_classes = True
    _drops_after_each_layer = True

    hidden: Widths = (256, 128, 64)
    dropout: Rate = 0.25
    learning_rate: Positive = 1e-3
    weight_decay: NonNegative = 0.1
    batch_size: Count = 32
    min_epochs: Count = 8
    max_epochs: Count = 100
    validation_fraction: Rate = 0.15
    patience: Count = 8
    class_weight: ClassWeight = None
    device: Literal["auto", "cpu", "cuda"] = "auto"

    def _forward(self, layers: "Layers", batch: "Batch") -> Outputs:
        raise NotImplementedError

    def _losses(self, outputs: Outputs, batch: "Batch", classes: "Tensor") -> "Tensor":
        """What training lowers, per bag. `classes` is 0 or 1, (n_bags, n_classes)."""
        return self._log_losses(outputs.bags, classes)

    def _log_losses(self, logits: "Tensor", classes: "Tensor") -> "Tensor":
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(logits, classes[:, -self._n_outputs :], reduction="none").sum(
            1
        )

    @property
    def _n_outputs(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _encode(self, layers: "Layers", batch: "Batch") -> "Tensor":
        encoded = batch.instances
        for depth, width in enumerate(self.hidden, start=1):
            dropout = self.dropout if self._drops_after_each_layer or depth == len(self.hidden) else 0
            encoded = layers.relu_(layers.linear(f"encoder{depth}", encoded, width), dropout)
        return encoded

    def _fit(self, train: TrainingSet) -> None:
        from milrun.methods.neural.training import Trainer

        if self.device == "cuda" and self._device != "cuda":
            raise MilrunError(
                f"{self.title}: device is 'cuda', but torch finds no CUDA GPU. Use 'auto' or 'cpu'."
            )
        factor = self.intake_.scaler.factor  # 0 for a constant feature
        varying = np.ones(train.bags.n_features) if factor is None or not factor.any() else factor
        self.columns_, held_out = np.flatnonzero(varying), self._held_out(train.y)
        trainer = Trainer(self, train, self._device)
        self.weights_, losses = trainer.fit(np.flatnonzero(~held_out), np.flatnonzero(held_out))
        self.validation_losses_, self.n_epochs_ = np.array(losses), trainer.n_epochs

    def _held_out(self, y: np.ndarray) -> np.ndarray:
        rng, held_out = self._rng(), np.zeros(len(y), dtype=bool)
        for code in np.unique(y):
            members = rng.permutation(np.flatnonzero(y == code))
            held_out[members[: int(self.validation_fraction * len(members))]] = True
        return held_out

    @property
    def _device(self) -> str:
        from torch import cuda

        return "cuda" if self.device != "cpu" and cuda.is_available() else "cpu"

    def _output(self, bags: PackedBags, name: str) -> np.ndarray:
        self._require_extra()
        from milrun.methods.neural.training import apply

        values = apply(self, bags, name, self._device)
        return values[:, 0] if values.shape[1] == 1 else values

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self._output(bags, "bags")

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return self._output(bags, "instances")

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return expit(self._bag_scores(bags))

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        """The instances in single precision, and the weights with their gradients and moments."""
        return 4 * n_instances * n_features + 32 * n_features * max(self.hidden, default=128)
