"""What the neural methods share: the encoder, the loss, and how they are trained and run."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit

from milrun.errors import MilrunError
from milrun.methods.core.base import BagClassifier
from milrun.methods.core.hold_outs import set_aside
from milrun.methods.core.linear_heads import block_penalties, covariates_of, fit_log_odds
from milrun.methods.core.method import BagMethod
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, Count, NonNegative, OpenShare, Positive, Rule
from milrun.methods.core.training import TrainingSet

if TYPE_CHECKING:
    from torch import Tensor

    from milrun.methods.neural.layers import Layers
    from milrun.methods.neural.segments import Batch
    from milrun.methods.neural.training import Trainer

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
class Network(BagMethod):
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
        This share of the training bags or groups, rounded down in each class, is held out, and the epoch of
        their lowest loss is kept. With none held out, all `max_epochs` are run.
    patience : int
        Training stops after this many epochs in which that loss has not fallen.
    device : {"auto", "cpu", "cuda"}
        "auto" takes a CUDA GPU if there is one. On the CPU a seed repeats a fit exactly, given the same
        number of threads. A fitted model falls back on the CPU where there is no GPU.

    Attributes
    ----------
    weights_ : dict of arrays
    columns_ : array
        The features that the network reads: all but those that the scaling found constant.
    covariate_coef_ : array
        With covariates, a linear model on them alone is fitted first, and the network learns what it leaves.
    validation_losses_ : array
        The held-out loss after each epoch from `min_epochs` on.
    n_epochs_ : int
        How many were run.
    """

    extra = "torch"
    accepts_sparse = False
    out_of_core = "whole"
    accepts_covariates = accepts_sample_weight = True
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
    device: Literal["auto", "cpu", "cuda"] = "auto"

    def _forward(self, layers: "Layers", batch: "Batch") -> Outputs:
        raise NotImplementedError

    def _targets(self, train: TrainingSet) -> np.ndarray:
        """A row for each bag, as the losses take them."""
        raise NotImplementedError

    def _costs(self, train: TrainingSet) -> np.ndarray:
        return train.bag_weights()

    def _fit_covariates(self, train: TrainingSet) -> np.ndarray:
        """(n_covariate_columns, n_outputs), in the units of the network's outputs."""
        raise NotImplementedError

    def _bag_losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        raise NotImplementedError

    def _losses(self, outputs: Outputs, batch: "Batch", targets: "Tensor") -> "Tensor":
        """What training lowers, per bag."""
        return self._bag_losses(outputs.bags, targets)

    @property
    def _n_outputs(self) -> int:
        return 1

    def _trainer(self, train: TrainingSet) -> "Trainer":
        from milrun.methods.neural.training import Trainer

        return Trainer(self, train, self._device)

    def _encode(self, layers: "Layers", batch: "Batch") -> "Tensor":
        encoded = batch.instances
        for depth, width in enumerate(self.hidden, start=1):
            dropout = self.dropout if self._drops_after_each_layer or depth == len(self.hidden) else 0
            encoded = layers.relu_(layers.linear(f"encoder{depth}", encoded, width), dropout)
        return encoded

    def _fit(self, train: TrainingSet) -> None:
        if self.device == "cuda" and self._device != "cuda":
            raise MilrunError(
                f"{self.title}: device is 'cuda', but torch finds no CUDA GPU. Use 'auto' or 'cpu'."
            )
        factor = self.intake_.scaler.factor  # 0 for a constant feature
        varying = np.ones(train.bags.n_features) if factor is None or not factor.any() else factor
        self.columns_, held_out = np.flatnonzero(varying), self._held_out(train)
        if train.bags.covariates is not None:
            self.covariate_coef_ = self._fit_covariates(train)
        trainer = self._trainer(train)
        self.weights_, losses = trainer.fit(np.flatnonzero(~held_out), np.flatnonzero(held_out))
        self.validation_losses_, self.n_epochs_ = np.array(losses), trainer.n_epochs

    def _held_out(self, train: TrainingSet) -> np.ndarray:
        held_out = set_aside(
            self.target_.strata(train.y), train.groups, self.validation_fraction, self._rng()
        )
        return held_out & self._costs(train)[held_out].any()

    def _offsets(self, bags: PackedBags) -> np.ndarray:
        """What the covariates add to each bag's outputs."""
        return (
            np.zeros((bags.n_bags, 1)) if bags.covariates is None else bags.covariates @ self.covariate_coef_
        )

    @property
    def _device(self) -> str:
        from torch import cuda

        return "cuda" if self.device != "cpu" and cuda.is_available() else "cpu"

    def _output(self, bags: PackedBags, name: str) -> np.ndarray:
        self._require_extra()
        from milrun.methods.neural.training import apply

        values = apply(self, bags, name, self._device) + (self._offsets(bags) if name == "bags" else 0)
        return values[:, 0] if values.shape[1] == 1 else values

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        """The instances in single precision, and the weights with their gradients and moments."""
        return 4 * n_instances * n_features + 32 * n_features * max(self.hidden, default=128)


@dataclass(kw_only=True, repr=False, eq=False)
class NetworkClassifier(Network, BagClassifier):
    """A network with a logistic output for each class, or one for two classes.

    Parameters
    ----------
    class_weight : dict, "balanced" or None
        Multiplies the bags' losses. "balanced" evens out the classes.
    """

    _handles_many_classes = True

    class_weight: ClassWeight = None

    def _targets(self, train: TrainingSet) -> np.ndarray:
        return train.label_matrix

    def _costs(self, train: TrainingSet) -> np.ndarray:
        return train.bag_weights(self.class_weight)

    def _fit_covariates(self, train: TrainingSet) -> np.ndarray:
        covariates = covariates_of(train.bags)
        penalties = block_penalties((covariates, 1.0))
        problems = map(train.against_rest, range(train.n_classes)[-self._n_outputs :])
        return np.column_stack([fit_log_odds(covariates, each, penalties)[0] for each in problems])

    def _bag_losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        from torch.nn.functional import binary_cross_entropy_with_logits as log_losses

        return log_losses(outputs, targets[:, -self._n_outputs :], reduction="none").sum(1)

    @property
    def _n_outputs(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self._output(bags, "bags")

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return self._output(bags, "instances")

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return expit(self._bag_scores(bags))
