"""The sections that draw held-out predictions of numbers, and of survival."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from milrun.experiment.results.folder import FoldRecord
from milrun.reporting.figures.charts import kaplan_meier, predicted_against_true
from milrun.reporting.page.blocks import Block, Folded, Section, chart
from milrun.reporting.page.without_records import lacking_records
from milrun.reporting.study import Study, problem_title

# A fold with fewer bags has no median worth the name.
_FEWEST_TO_HALVE = 4


def has_high_risk(risks_by_fold: list[np.ndarray]) -> np.ndarray:
    """Whether each bag is above its fold's median, since the folds' models need not share a scale."""
    if np.median([len(risks) for risks in risks_by_fold]) < _FEWEST_TO_HALVE:
        risks_by_fold = [np.concatenate(risks_by_fold)]
    return np.concatenate([risks > np.median(risks) for risks in risks_by_fold])


def _values(method: str, folds: list[FoldRecord]) -> Figure:
    true, predicted = (
        np.concatenate([getattr(fold, part) for fold in folds]) for part in ("bag_labels", "bag_predictions")
    )
    return predicted_against_true(method, true, predicted)


def _risk_groups(method: str, folds: list[FoldRecord]) -> Figure:
    event, time = np.concatenate([fold.bag_labels for fold in folds]).T
    return kaplan_meier(method, event == 1, time, has_high_risk([fold.bag_predictions for fold in folds]))


def _section(
    study: Study, kind: str, title: str, caption: str, draw: Callable[[str, list[FoldRecord]], Figure]
) -> Section | None:
    if not (problems := study.problems_with(kind)):
        return None
    blocks: list[Block] = []
    for problem in problems:
        figures = []
        for label, method in study.titles.items():
            plan = study.measured.plans.get((*problem, label))
            folds = [record for record in study.results.records(*problem, label) if record.repeat == 0]
            if folds and plan and plan.is_finished:
                figures.append(draw(method, folds))
        if figures:
            blocks.append(Folded(problem_title(problem), [chart(figures, title, caption)], not blocks))
    return Section(title, [*blocks, *lacking_records(study, problems)])


def values_section(study: Study) -> Section | None:
    caption = "Each point is a bag, as predicted while it was held out in the first repeat."
    return _section(study, "number", "Predicted against true values", caption, _values)


def survival_section(study: Study) -> Section | None:
    caption = (
        "Kaplan-Meier curves of the bags held out in the first repeat. Each fold's bags are split at their "
        "median predicted risk; under leave-one-out, all bags at theirs. A tick is a censored bag."
    )
    return _section(study, "survival", "Survival by predicted risk", caption, _risk_groups)
