"""The public attributes of any fitted model, which follow from its `inputs_` and its `target_`."""

from dataclasses import replace
from typing import Any

import numpy as np

from milrun.data.features.imputation import Imputer
from milrun.data.features.inputs import Inputs
from milrun.data.features.steps import Chain
from milrun.data.targets.several_labels import SeveralLabels


def _present(value: Any, name: str) -> Any:
    if value is None:
        raise AttributeError(f"This model has no {name}.")
    return value


class FittedAttributes:
    inputs_: Inputs
    target_: Any

    @property
    def n_features_in_(self) -> int:
        return self.inputs_.n_features

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(_present(self.inputs_.feature_names, "feature_names_in_"), dtype=object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        self.inputs_ = replace(self.inputs_, feature_names=[str(name) for name in names])

    @property
    def feature_medians_(self) -> np.ndarray:
        return _present(self.inputs_.steps.find(Imputer), "feature_medians_").medians

    @property
    def extractor_(self) -> Any:
        return _present(self.inputs_.steps.extractor, "extractor_")

    @extractor_.setter
    def extractor_(self, extractor: Any) -> None:
        self.inputs_ = replace(self.inputs_, steps=Chain((extractor,)))

    @property
    def classes_(self) -> np.ndarray:
        return self.target_.classes

    @property
    def pos_label_(self) -> Any:
        return getattr(self.target_, "positive", None)

    @property
    def background_(self) -> Any:
        return getattr(self.target_, "background", None)

    @property
    def multi_label_(self) -> bool:
        return isinstance(self.target_, SeveralLabels)

    @property
    def label_names_(self) -> list[str]:
        return _present(self.target_.label_names, "label_names_")

    @label_names_.setter
    def label_names_(self, names: Any) -> None:
        self.target_ = replace(self.target_, label_names=[str(name) for name in names])
