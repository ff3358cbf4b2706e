"""Applying a model to new bags, and holding what it says against their own targets."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from milrun.data.bagset import BagSet
from milrun.data.features.imputation import has_missing
from milrun.data.groups import group_prints
from milrun.data.read_options import flag
from milrun.data.targets.target import Said, Target
from milrun.errors import MilrunError
from milrun.evaluation.measures import MEASURES
from milrun.evaluation.scoring import score_record
from milrun.methods.core.intake import unchanging_bags
from milrun.models.true_labels import in_models_terms
from milrun.text import rounded


@dataclass(kw_only=True)
class Prediction:
    """`data` has its targets, if any, in the model's terms.

    `is_copy` marks the model's training bags, and `is_kin` the other bags of their groups.
    """

    data: BagSet
    target: Target
    said: Said
    is_copy: np.ndarray
    is_kin: np.ndarray

    @property
    def is_seen(self) -> np.ndarray:
        return self.is_copy | self.is_kin

    @property
    def sizes(self) -> np.ndarray:
        return np.array([bag.shape[0] for bag in self.data.bags])

    def measures(self) -> dict[str, float]:
        """Over the bags that are new to the model, those for which the data holds the truth."""
        data, said, is_new = self.data, self.said, ~self.is_seen
        if not is_new.any():
            return {}

        def new(values: Any, per_instance: bool = False) -> Any:
            return (
                None if values is None else values[np.repeat(is_new, self.sizes) if per_instance else is_new]
            )

        raw = {
            "bag_sizes": new(self.sizes),
            "bag_labels": new(data.y),
            "bag_predictions": new(said.predictions),
            "bag_scores": new(said.scores),
            "instance_labels": new(data.instance_labels and np.concatenate(data.instance_labels), True),
            "instance_predictions": new(said.instance_numbers, True),
            "instance_scores": new(said.instance_scores, True),
        }
        return {name: value for name, value in score_record(raw, self.target).items() if not np.isnan(value)}

    def summary(self) -> list[str]:
        lines = [f"Bags: {len(self.data)}, predicted {self.target.summary(self.said)}"]
        if (is_key := self.target.is_key(self.said.instance_numbers)) is not None:
            lines.append(f"Key instances: {is_key.sum()} of {len(is_key)}")
        if not (self.data.y is None and self.data.instance_labels is None):
            lines += self._unscored()
        found, noun = self.measures(), "labels" if self.target.names else "targets"
        shown = [
            MEASURES[name] for name in (*self.target.default_measures, "within_bag_auc") if name in found
        ]
        of_bags, of_instances = (
            {each.label: rounded(found[each.name], 3) for each in shown if each.level == level}
            for level in ("bags", "instances")
        )
        if len(of_bags) == 1:
            lines += [f"Bag {label} against the data's {noun}: {value}" for label, value in of_bags.items()]
        elif of_bags:
            lines.append(f"Against the data's {noun}: {_listed(of_bags)}")
        if of_instances:
            lines.append(f"Against its instance labels: {_listed(of_instances)}")
        return lines

    def _unscored(self) -> Iterator[str]:
        if count := self.is_copy.sum():
            yield f"The model was trained on {count} of these bags, so they are not scored."
        if count := self.is_kin.sum():
            first = str(np.asarray(self.data.groups)[self.is_kin.argmax()])
            yield (
                f"{count} bag(s) are not scored, as the model was trained on others of their group, such as "
                f"{first!r}. If only the names are the same, give {flag('group_column')} none."
            )


def _listed(figures: dict[str, str]) -> str:
    return ", ".join(f"{label} {value}" for label, value in figures.items())


def predict_bags(model: Any, data: BagSet) -> Prediction:
    if data.n_features != model.n_features_in_ and data.bags.steps.takes == "features":
        raise MilrunError(
            f"{data.name} has {data.n_features} features, but the model takes {model.n_features_in_}."
        )
    if not model.inputs_.steps and has_missing(data.bags.as_read):
        raise MilrunError(
            f"{data.name} has missing values, and only a model from `milrun fit` knows what to fill in."
        )
    target, bags = model.target_, model.inputs_.transform(data.bags)
    with unchanging_bags():
        said = target.ask_all(model, bags)
    is_copy, is_kin = model.inputs_.has_seen(bags), np.zeros(len(data), dtype=bool)
    if data.groups is not None and hasattr(model, "seen_groups_"):
        is_kin = np.isin(group_prints(data.groups), model.seen_groups_) & ~is_copy
    return Prediction(
        data=in_models_terms(data, target), target=target, said=said, is_copy=is_copy, is_kin=is_kin
    )
