"""The section of precision-recall curves."""

from collections import defaultdict

import numpy as np
from sklearn.metrics import precision_recall_curve

from milrun.experiment.results.folder import FoldRecord
from milrun.reporting.figures.charts import legend, precision_recall
from milrun.reporting.figures.style import method_styles
from milrun.reporting.page.blocks import Block, Section, Text, chart
from milrun.reporting.page.without_records import lacking_records
from milrun.reporting.study import Problem, Study, problem_title

RECALLS = np.linspace(0.005, 0.995, 100)

Ranking = tuple[np.ndarray, np.ndarray]


def precision_at(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The precision where each of RECALLS is first reached: the steps whose area is the average precision."""
    # Ranks are finite where scores are not.
    precision, recall, _ = precision_recall_curve(truth, np.unique(scores, return_inverse=True)[1])
    return precision[::-1][np.searchsorted(recall[::-1], RECALLS)]


def _rankings(study: Study, record: FoldRecord) -> tuple[str, list[Ranking]]:
    """Truth and scores of instances if the truth is known, else of bags; one pair for each class sought."""
    entry = study.measured.problems[record.dataset, record.problem]
    if record.instance_labels is not None and entry.positive_label is not None:
        if record.instance_scores is None:
            return "instances", []
        labelled = record.instance_labels >= 0
        return "instances", [(record.instance_labels[labelled] == 1, record.instance_scores[labelled])]
    if record.bag_scores is None:
        return "bags", []
    if record.bag_labels.ndim == 2:
        return "bags", list(zip(record.bag_labels.T == 1, record.bag_scores.T, strict=True))
    if record.bag_scores.ndim == 1:
        return "bags", [(record.bag_labels == entry.positive_label, record.bag_scores)]
    by_class = zip(entry.classes, record.bag_scores.T, strict=True)
    return "bags", [(record.bag_labels == label, scores) for label, scores in by_class]


def _mean_curve(folds: list[list[Ranking]]) -> np.ndarray | None:
    rankings = [ranking for fold in folds for ranking in fold]
    if all(truth.all() or not truth.any() for truth, _ in rankings):
        # Leave-one-out: no fold has a curve of its own, so the folds are pooled.
        rankings = [
            (
                np.concatenate([truth for truth, _ in one_class]),
                np.concatenate([scores for _, scores in one_class]),
            )
            for one_class in zip(*folds, strict=True)
        ]
    curves = [precision_at(truth, scores) for truth, scores in rankings if truth.any()]
    return np.mean(curves, axis=0) if curves else None


def curves_section(study: Study) -> Section | None:
    if not (problems := study.problems_with("classes", "several labels")):
        return None
    folds: dict[tuple[str, Problem, str], list[list[Ranking]]] = defaultdict(list)
    for record in (record for problem in problems for record in study.results.records(*problem)):
        level, rankings = _rankings(study, record)
        if rankings:
            folds[level, (record.dataset, record.problem), record.method].append(rankings)
    curves: dict[str, dict[str, dict[str, np.ndarray]]] = defaultdict(lambda: defaultdict(dict))
    for (level, problem, method), rankings_by_fold in folds.items():
        if (curve := _mean_curve(rankings_by_fold)) is not None:
            curves[level][problem_title(problem)][study.marked_titles[method]] = curve
    blocks: list[Block] = []
    for level, by_problem in curves.items():
        styles = method_styles(
            list(study.marked_titles.values()),
            {method for by_method in by_problem.values() for method in by_method},
        )
        panels = [precision_recall(title, RECALLS, each, styles) for title, each in by_problem.items()]
        caption = (
            f"Test {level}, ranked by the methods that score them. Precision is averaged over folds at each "
            "recall, and over classes or labels where there are more than two. "
            "Leave-one-out bags are pooled."
        )
        blocks.append(
            chart([legend(styles, lines=True), *panels], f"Precision-recall curves of {level}", caption)
        )
    blocks += lacking_records(study, problems)
    return Section("Precision and recall", blocks or [Text("Left out: no method gave scores.", "left-out")])
