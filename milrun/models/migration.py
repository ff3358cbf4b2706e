"""Turning the parts of an older model file into today's, once, while it is loaded.

A part is converted after the parts inside it, which it therefore finds as today's objects.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from milrun.data.features.imputation import Imputer
from milrun.data.features.inputs import Inputs
from milrun.data.features.model_hub import FIRST_RECIPE
from milrun.data.features.steps import Chain
from milrun.data.targets.classes import ManyClasses, TwoClasses
from milrun.data.targets.several_labels import SeveralLabels
from milrun.methods.core.catalogue import method_class
from milrun.methods.core.intake import Intake
from milrun.methods.witness.compact_keys import CompactKeys
from milrun.methods.witness.preparation import WitnessPreparation


@dataclass
class Part:
    """A stored object before it is built.

    Attributes
    ----------
    type : "method", "calibrated", "own" or "state"
    name : a method's id, or a state's class
    values : an estimator's fitted attributes, or a state's fields
    """

    type: str
    name: str
    values: dict[str, Any]
    params: dict[str, Any] = field(default_factory=dict)

    @property
    def is_fitted_estimator(self) -> bool:
        """A wrapper's parameter `estimator` is an unfitted one."""
        return self.type != "state" and bool(self.values)


def migrate(part: Part, version: float) -> None:
    """Bring a part of a file of this version up to date, in place."""
    for introduced_in, step in _STEPS:
        if version < introduced_in:
            step(part)


def _gather_target(part: Part) -> None:
    if not part.is_fitted_estimator:
        return
    classes, positive, background, is_multi_label, names = (
        part.values.pop(name, None)
        for name in ("classes_", "pos_label_", "background_", "multi_label_", "label_names_")
    )
    if part.type == "calibrated":
        target = part.values["estimator_"].target_
        part.values["target_"] = replace(target, label_names=names) if names else target
    elif is_multi_label:
        part.values["target_"] = SeveralLabels(classes, names)
    else:
        two = len(classes) == 2
        part.values["target_"] = TwoClasses(classes, positive) if two else ManyClasses(classes, background)


def _gather_inputs(part: Part) -> None:
    if not part.is_fitted_estimator:
        return
    count, names, medians, extractor = (
        part.values.pop(name, None)
        for name in ("n_features_in_", "feature_names_in_", "feature_medians_", "extractor_")
    )
    inputs = part.values["estimator_"].inputs_ if part.type == "calibrated" else Inputs(count)
    if names is not None:
        inputs = replace(inputs, feature_names=list(names))
    if step := extractor or (medians is not None and Imputer(np.asarray(medians))):
        inputs = replace(inputs, steps=Chain((step,)))
    part.values["inputs_"] = inputs


def _gather_intake(part: Part) -> None:
    if part.type == "method" and part.is_fitted_estimator:
        kind, scaler, shortlist = (
            method_class(part.name),
            part.values.pop("scaler_"),
            part.values.pop("shortlist_", None),
        )
        part.values["intake_"] = Intake(scaler, shortlist, not kind.accepts_sparse, kind.out_of_core)


def _keep_ored_lrs_bag_rule(part: Part) -> None:
    if (part.type, part.name) == ("method", "ored-lr"):
        part.params["bag_rule"] = "union"


def _count_miml_knns_references(part: Part) -> None:
    if (part.type, part.name) == ("method", "miml-knn") and "training_labels_" in part.values:
        part.values["references_"] = min(part.params["references"], len(part.values["training_labels_"]) - 1)


def _keep_first_ways_of_describing(part: Part) -> None:
    if (part.type, part.name) == ("state", "Pretrained"):
        part.values["recipe"] = FIRST_RECIPE
    elif (part.type, part.name) == ("state", "TextFeatures"):
        part.values["marks_empty"] = False
    elif (part.type, part.name) == ("state", "ImageFeatures"):
        part.values |= {"featuriser": "centrist", "stretches_each": True, "every_page": False}


def _keep_miforests_annealing(part: Part) -> None:
    if (part.type, part.name) == ("method", "miforest"):
        part.params["annealing"] = "margin"


def _keep_shortlists_pieces(part: Part) -> None:
    if (part.type, part.name) == ("state", "Shortlist"):
        size = part.values["size"]
        part.values |= {"n_screened": size - size // 4, "centres_screens": True, "piece": size}


def _make_concepts_an_opinion(part: Part) -> None:
    if (part.type, part.name) == ("state", "CompactKeys"):
        part.name = "Opinion"
        part.values["scorer"] = CompactKeys(part.values.pop("scaler"), part.values.pop("concepts"))


def _complete_witness(part: Part) -> None:
    """What a later `witness` added is given values that change nothing."""
    if (part.type, part.name) == ("state", "WitnessEvidence") and part.values.get(
        "label_coefficients"
    ) is None:
        zeros = part.values["label_coefficients"] = np.zeros_like(part.values["coefficients"])
        part.values["at_centres"] = np.hstack([part.values["at_centres"], zeros.T])
    if (part.type, part.name) == ("method", "witness") and "evidence_" in part.values:
        weights, n_views = part.values["bag_weights_"], len(part.values["evidence_"].views)
        part.values["bag_weights_"] = np.pad(weights, (0, 2 + n_views - len(weights)))
        idle = {"preparation_": WitnessPreparation(), "trust_": 1.0, "base_rate_": 0.0, "compact_keys_": None}
        part.values = idle | part.values | {"trees_": None, "skips_empty_": False}


def _keep_auto_to_bags(part: Part) -> None:
    if (part.type, part.name) == ("method", "auto"):
        part.params["instances"] = False
        if "panels_" in part.values:
            part.values |= {"witness_": None, "witness_factor_": 0.0, "skips_empty_": False}


# (the version of the format that brought a change, the step that makes it), in order.
_STEPS: list[tuple[int, Callable[[Part], None]]] = [
    (3, _keep_first_ways_of_describing),
    (3, _gather_target),
    (3, _gather_inputs),
    (3, _gather_intake),
    (3, _keep_ored_lrs_bag_rule),
    (3, _count_miml_knns_references),
    (3, _keep_miforests_annealing),
    (3, _keep_shortlists_pieces),
    (3, _make_concepts_an_opinion),
    (3, _complete_witness),
    (3, _keep_auto_to_bags),
]
