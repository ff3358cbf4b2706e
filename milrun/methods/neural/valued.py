"""Networks for a number and for a survival time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from milrun.methods.core.linear_heads import block_penalties, covariates_of, fit_risks, fit_values
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.training import TrainingSet
from milrun.methods.core.valued import BagRegressor, BagSurvivalModel
from milrun.methods.neural.network import Network

if TYPE_CHECKING:
    from torch import Tensor

    from milrun.methods.neural.training import Trainer


@dataclass(kw_only=True, repr=False, eq=False)
class NetworkRegressor(Network, BagRegressor):
    """A network that is trained on the squared error of the standardised values."""

    def _fit(self, train: TrainingSet) -> None:
        self.mean_, self.deviation_ = float(train.y.mean()), float(train.y.std()) or 1.0
        super()._fit(train)

    def _targets(self, train: TrainingSet) -> np.ndarray:
        return (train.y[:, None] - self.mean_) / self.deviation_

    def _fit_covariates(self, train: TrainingSet) -> np.ndarray:
        covariates = covariates_of(train.bags)
        return fit_values(covariates, train, block_penalties((covariates, 1.0)))[0][:, None] / self.deviation_

    def _bag_losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        return (outputs - targets).square().sum(1)

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self.mean_ + self.deviation_ * self._output(bags, "bags")

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return self.deviation_ * self._output(bags, "instances")


@dataclass(kw_only=True, repr=False, eq=False)
class CoxNetwork(Network, BagSurvivalModel):
    """A network whose output is a log-risk. The training bags' mean risk is 0.

    Parameters
    ----------
    batch_size : int
        The fewest bags per step, since the loss compares them.
    """

    def _fit(self, train: TrainingSet) -> None:
        super()._fit(train)
        self.mean_ = float(self._output(train.bags, "bags").mean())

    def _targets(self, train: TrainingSet) -> np.ndarray:
        return train.y["event"]

    def _fit_covariates(self, train: TrainingSet) -> np.ndarray:
        covariates = covariates_of(train.bags)
        return fit_risks(covariates, train, block_penalties((covariates, 1.0)))[0][:, None]

    def _held_out(self, train: TrainingSet) -> np.ndarray:
        """Held-out bags with no event to compare could not tell one epoch from another."""
        held_out = super()._held_out(train)
        sides = np.flatnonzero(held_out), np.flatnonzero(~held_out)
        return held_out & (not any(self.target_.lacking(train.y, side) for side in sides))

    def _trainer(self, train: TrainingSet) -> "Trainer":
        from milrun.methods.neural.training import CoxTrainer

        return CoxTrainer(self, train, self._device)

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self._output(bags, "bags") - self.mean_

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return self._output(bags, "instances") - self.mean_
