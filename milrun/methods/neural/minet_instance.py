"""mi-Net."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from milrun.methods.neural.network import OUR_TRAINING, NetworkClassifier, Outputs, Rate

if TYPE_CHECKING:
    from milrun.methods.neural.layers import Layers
    from milrun.methods.neural.segments import Batch


@dataclass(kw_only=True, repr=False, eq=False)
class InstanceMINet(NetworkClassifier):
    """mi-Net: a neural network gives each instance a probability, and the bag pools them.

    An instance scores its log-odds. Dropout follows the encoder's last layer.

    Parameters
    ----------
    pooling : {"max", "mean", "log-mean-exp"}
    hidden, dropout, learning_rate, weight_decay, batch_size, min_epochs, max_epochs : see `Network`
    validation_fraction, patience, class_weight, device : see `Network`

    Attributes
    ----------
    weights_, columns_, validation_losses_, n_epochs_ : see `Network`

    Notes
    -----
    Cost: one pass of the network over all instances, forward and back, per epoch.
    """

    id = "minet-instance"
    title = "mi-Net"
    reference = (
        "Wang, Yan, Tang, Bai and Liu. Revisiting multiple instance neural networks. "
        "Pattern Recognition 74, 2018."
    )
    departures = (OUR_TRAINING,)

    _drops_after_each_layer = False

    dropout: Rate = 0.5
    pooling: Literal["max", "mean", "log-mean-exp"] = "max"

    def _forward(self, layers: "Layers", batch: "Batch") -> Outputs:
        logits = layers.linear("classifier", self._encode(layers, batch), self._n_outputs)
        if self.pooling == "max":
            return Outputs(batch.max(logits), logits)
        pool = batch.mean if self.pooling == "mean" else batch.log_mean_exp
        return Outputs(pool(logits.sigmoid()).logit(eps=1e-6), logits)
