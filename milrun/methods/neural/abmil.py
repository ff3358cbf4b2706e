"""ABMIL."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from milrun.methods.core.empty_instances import with_empty_texts
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Count, Flag
from milrun.methods.core.validation import accepts_X
from milrun.methods.neural.network import OUR_TRAINING, Network, NetworkClassifier, Outputs
from milrun.methods.neural.valued import CoxNetwork, NetworkRegressor

if TYPE_CHECKING:
    from torch import Tensor

    from milrun.methods.neural.layers import Layers
    from milrun.methods.neural.segments import Batch


@dataclass(kw_only=True, repr=False, eq=False)
class AttentionNetwork(Network):
    """A network whose output for a bag is the attention-weighted mean of its instances' outputs.

    Parameters
    ----------
    gated : bool
        Whether the attention logit v·tanh(Vh) becomes v·(tanh(Vh) σ(Uh)).
    attention_width : int
    """

    id = "abmil"
    title = "ABMIL"
    reference = "Ilse, Tomczak and Welling. Attention-based deep multiple instance learning. ICML 2018."

    gated: Flag = False
    attention_width: Count = 64

    @accepts_X
    def attention(self, bags: Any) -> list[np.ndarray]:
        """Per bag, its instances' weights, which sum to 1. With several labels, a column for each."""
        bags, covariates, kept = self._new(bags)
        packed = self.intake_.packed(bags, covariates)
        return with_empty_texts(packed.split(self._attention(packed)), kept)

    def _attention(self, bags: PackedBags) -> np.ndarray:
        return self._output(bags, "attention")

    def _forward(self, layers: "Layers", batch: "Batch") -> Outputs:
        return self._attend(layers, batch, self._encode(layers, batch))

    def _attend(self, layers: "Layers", batch: "Batch", encoded: "Tensor") -> Outputs:
        features = layers.linear("attention", encoded, self.attention_width).tanh_()
        if self.gated:
            features = features * layers.linear("gate", encoded, self.attention_width).sigmoid_()
        attention = batch.softmax(layers.linear("attention logit", features, 1))
        logits = layers.linear("classifier", encoded, self._n_outputs)
        return Outputs(batch.sum(attention * logits), logits, attention)


@dataclass(kw_only=True, repr=False, eq=False)
class ABMIL(AttentionNetwork, NetworkClassifier):
    """ABMIL: a neural network classifies the attention-weighted mean of a bag's encoded instances.

    The bag's logit is the sum of a_j (w·h_j + b), where h_j is an encoded instance and the attention a_j is a
    softmax within the bag. An instance scores w·h_j + b, which compares between bags and is above 0 for a key
    instance. `attention(bags)` gives the a_j, which rank only within a bag, even a negative one.

    Parameters
    ----------
    gated, attention_width : see `AttentionNetwork`
    hidden, dropout, learning_rate, weight_decay, batch_size, min_epochs, max_epochs : see `Network`
    validation_fraction, patience, class_weight, device : see `Network`

    Attributes
    ----------
    weights_, columns_, validation_losses_, n_epochs_ : see `Network`

    Notes
    -----
    Cost: one pass of the network over all instances, forward and back, per epoch.
    """

    departures: ClassVar[tuple[str, ...]] = (
        OUR_TRAINING,
        "Instances are scored by the classifier, where the paper ranks them by attention.",
    )

    def _attention(self, bags: PackedBags) -> np.ndarray:
        if not self._has_parts:
            return super()._attention(bags)
        even = np.repeat(1 / bags.sizes, bags.sizes)  # for a label that was the same in all training bags
        return np.column_stack(
            [part._attention(bags) if isinstance(part, ABMIL) else even for part in self.estimators_]
        )


@dataclass(kw_only=True, repr=False, eq=False)
class ABMILRegressor(AttentionNetwork, NetworkRegressor):
    """ABMIL under the squared error. An instance scores its own value, less the training bags' mean.

    Notes
    -----
    Cost: one pass of the network over all instances, forward and back, per epoch.
    """


@dataclass(kw_only=True, repr=False, eq=False)
class ABMILSurvival(AttentionNetwork, CoxNetwork):
    """ABMIL under the Cox loss, with Efron's handling of ties. An instance scores its own risk.

    Notes
    -----
    Cost: one pass of the network over all instances, forward and back, per epoch; on slides, two forward.
    """
