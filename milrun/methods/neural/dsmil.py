"""DSMIL."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from milrun.methods.core.rules import Count, Positive
from milrun.methods.neural.network import OUR_TRAINING, NetworkClassifier, Outputs, Widths

if TYPE_CHECKING:
    from torch import Tensor

    from milrun.methods.neural.layers import Layers
    from milrun.methods.neural.segments import Batch

_QUIET_START = 0.05  # random weights on the features themselves would take many epochs to unlearn


@dataclass(kw_only=True, repr=False, eq=False)
class DSMIL(NetworkClassifier):
    """DSMIL: a neural network finds a bag's top instance, and attends to the instances that resemble it.

    A linear layer gives each instance a logit, which is its score. The highest is the critical instance. The
    attention is a softmax of each instance's query times the critical one's, and the bag's logit is linear in
    the attended mean. The loss averages the log-losses of the bag's logit and the critical instance's.

    Parameters
    ----------
    query_width : int
        The width of the two layers, ReLU and tanh, that make the queries.
    hidden : list of int
        The widths of ReLU layers before all this. The authors have none.
    dropout, learning_rate, weight_decay, batch_size, min_epochs, max_epochs : see `Network`
    validation_fraction, patience, class_weight, device : see `Network`

    Attributes
    ----------
    weights_, columns_, validation_losses_, n_epochs_ : see `Network`

    Notes
    -----
    Cost: one pass of the network over all instances, forward and back, per epoch.
    """

    id = "dsmil"
    title = "DSMIL"
    reference = (
        "Li, Li and Eliceiri. Dual-stream multiple instance learning network for whole slide image "
        "classification with self-supervised contrastive learning. CVPR 2021."
    )
    departures = (
        OUR_TRAINING,
        "The authors' scripts choose the epoch and the threshold on the fold that they report. Here the "
        "threshold is 0.",
        "A class's logit sees only its own attended mean. Instances that tie for critical are averaged.",
    )

    hidden: Widths = ()
    learning_rate: Positive = 3e-3
    min_epochs: Count = 25  # the loss stays flat until the critical instances are the right ones
    query_width: Count = 128

    def _forward(self, layers: "Layers", batch: "Batch") -> Outputs:
        from torch import stack

        encoded, width = self._encode(layers, batch), self.query_width
        logits = layers.linear("instance classifier", encoded, self._n_outputs, _QUIET_START)
        queries = layers.linear("query2", layers.linear("query1", encoded, width).relu_(), width).tanh_()
        is_critical = (logits == batch.spread(batch.max(logits.detach()))).to(logits.dtype)
        shares = is_critical / batch.spread(batch.sum(is_critical))
        critical = (batch.sum(share[:, None] * queries) for share in shares.T)
        likeness = stack([(queries * batch.spread(query)).sum(1) for query in critical], dim=1)
        attention = batch.softmax(likeness / width**0.5)
        votes = layers.linear("bag classifier", encoded, self._n_outputs, _QUIET_START)
        return Outputs(batch.sum(attention * votes), logits, attention)

    def _losses(self, outputs: Outputs, batch: "Batch", classes: "Tensor") -> "Tensor":
        of_critical = self._bag_losses(batch.max(outputs.instances), classes)
        return (self._bag_losses(outputs.bags, classes) + of_critical) / 2
