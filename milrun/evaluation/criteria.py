"""Scoring many grid points at once on validation bags, by the bags' targets alone."""

import numpy as np

from milrun.data.targets.target import Target
from milrun.errors import MilrunError
from milrun.evaluation.choices import DEFAULT_CRITERION, Criterion
from milrun.evaluation.measures import MEASURES, Measure
from milrun.evaluation.scoring import Answers, score

# A split that cannot show a measure, such as AUC on one class, gives all points this, and so has no say.
_UNDEFINED = 0.5


def criterion_measures(criterion: Criterion, target: Target) -> list[Measure]:
    """The measures whose mean is maximised.

    Accuracy on 30 bags ties often, and AUC alone ignores the threshold; hence the default for classes.
    """
    names = {DEFAULT_CRITERION: target.criterion, "auc": ("bag_roc_auc",)}.get(criterion, (criterion,))
    if not all(MEASURES[name].suits(target) for name in names):
        raise MilrunError(f"The criterion {criterion} is not for {target.title}. Choose another.")
    return [MEASURES[name] for name in names]


def criterion_scores(
    criterion: Criterion, target: Target, y: np.ndarray, decisions: np.ndarray
) -> np.ndarray:
    """One score per grid point, higher being better. `decisions` is (n_points, n_bags, n_columns)."""
    answers = Answers.of_decisions(target, y, decisions)

    def gain(measure: Measure) -> np.ndarray:
        values = score(measure, answers)
        if values is None or np.isnan(values).all():
            return np.full(len(decisions), _UNDEFINED)
        return values if measure.higher_is_better else measure.is_share - values

    return np.mean([gain(measure) for measure in criterion_measures(criterion, target)], axis=0)
