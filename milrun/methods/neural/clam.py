"""CLAM-SB."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from milrun.methods.core.rules import Count, Flag
from milrun.methods.neural.abmil import ABMIL
from milrun.methods.neural.network import Outputs, Rate

if TYPE_CHECKING:
    from torch import Tensor

    from milrun.methods.neural.layers import Layers
    from milrun.methods.neural.segments import Batch


@dataclass(kw_only=True, repr=False, eq=False)
class CLAM(ABMIL):
    """CLAM: gated ABMIL that also learns to tell a bag's most attended instances from its least attended.

    This is the single-branch form. Each class has a head on the encoded instances. In that class's bags it is
    trained to call the most attended instances 1 and the least attended 0. Instances are scored as in ABMIL.
    The authors' network for slides is hidden=[512] and attention_width=256.

    Parameters
    ----------
    instance_weight : float
        The heads' share of the loss. 0 gives gated ABMIL.
    n_extreme : int
        How many instances are taken from each end, but at most half of the bag.
    subtyping : bool
        Whether the other classes' heads must also call the most attended instances 0.
    gated, attention_width : see `ABMIL`
    hidden, dropout, learning_rate, weight_decay, batch_size, min_epochs, max_epochs : see `Network`
    validation_fraction, patience, class_weight, device : see `Network`

    Attributes
    ----------
    weights_, columns_, validation_losses_, n_epochs_ : see `Network`

    Notes
    -----
    Cost: one pass of the network over all instances, forward and back, per epoch.
    """

    id = "clam"
    title = "CLAM"
    reference = (
        "Lu, Williamson, Chen, Chen, Barbieri and Mahmood. Data-efficient and weakly supervised "
        "computational pathology on whole-slide images. Nature Biomedical Engineering 5, 2021."
    )
    departures = (
        *ABMIL.departures,
        "The default encoder is MI-Net's, the attention has no dropout, and the heads use log-loss.",
    )

    gated: Flag = True
    instance_weight: Rate = 0.3
    n_extreme: Count = 8
    subtyping: Flag = False

    def _forward(self, layers: "Layers", batch: "Batch") -> Outputs:
        encoded = self._encode(layers, batch)
        outputs = self._attend(layers, batch, encoded)
        if not (layers.training and self.instance_weight):
            return outputs
        return outputs._replace(heads=layers.linear("heads", encoded, len(self.classes_)))

    def _losses(self, outputs: Outputs, batch: "Batch", classes: "Tensor") -> "Tensor":
        from torch.nn.functional import softplus

        bag_losses = self._bag_losses(outputs.bags, classes)
        if not self.instance_weight:
            return bag_losses
        n_taken = (batch.sizes // 2).clamp(max=self.n_extreme)[:, None]
        ranks, own = batch.ranks(outputs.attention), batch.spread(classes)
        top, bottom = ranks < batch.spread(n_taken), ranks >= batch.spread(batch.sizes[:, None] - n_taken)
        if_one, if_zero = softplus(-outputs.heads), softplus(outputs.heads)
        losses = own * (top * if_one + bottom * if_zero) / 2
        if self.subtyping:
            losses = (losses + (1 - own) * top * if_zero) / classes.shape[1]
        instance_losses = (batch.sum(losses) / n_taken.clamp(min=1)).sum(1)
        return (1 - self.instance_weight) * bag_losses + self.instance_weight * instance_losses
