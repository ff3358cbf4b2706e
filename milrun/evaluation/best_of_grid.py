"""Every measure at every grid point, on the test bags. This is optimistic: nothing may be selected by it."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from milrun.data.targets.target import Target
from milrun.evaluation.measures import SCORES
from milrun.evaluation.scoring import Answers, derived, score_all
from milrun.evaluation.split_decisions import Points, SplitDecisions

# Grid points are scored in batches, whose outputs hold about this many numbers.
_BATCH_VALUES = 1_000_000


def grid_measures(
    split: SplitDecisions,
    points: Points,
    target: Target,
    y: np.ndarray,
    instance_truth: np.ndarray | None,
    sizes: Sequence[int],
) -> dict[str, np.ndarray]:
    """{measure: its value at each point}, from one sweep. The last three are the test bags'."""
    size = target.n_columns * len(y if instance_truth is None else instance_truth)
    outputs = split.outputs(points, with_instances=instance_truth is not None)
    found: dict[str, np.ndarray] = {}
    while batch := list(islice(outputs, _BATCH_VALUES // size + 1)):
        rows, decisions, predictions, scores = (
            None if part[0] is None else np.array(part) for part in zip(*batch, strict=True)
        )
        assert decisions is not None
        values = score_all("bags", Answers.of_decisions(target, y, decisions))
        if instance_truth is not None:
            values |= score_all(
                "instances", Answers.of_instances(target, instance_truth, sizes, predictions, scores)
            )
        for name, column in values.items():
            found.setdefault(name, np.full(len(points), np.nan))[rows] = column
    return found


def best_points(
    folds: Sequence[Mapping[str, np.ndarray]], n_points: int, alpha: float
) -> dict[str, tuple[int, np.ndarray]]:
    """{measure: (the point with the best mean over the folds, its value in each fold)}."""
    undefined = np.full(n_points, np.nan)
    tables = {name: np.array([fold.get(name, undefined) for fold in folds]) for name in set().union(*folds)}
    tables |= derived(tables, alpha)
    best = {}
    for measure in SCORES:
        if measure.name in tables and not np.isnan(table := tables[measure.name]).all():
            totals = table[~np.isnan(table).all(axis=1)].mean(axis=0) * (
                1 if measure.higher_is_better else -1
            )
            best[measure.name] = int(np.argmax(np.nan_to_num(totals, nan=-np.inf).round(12)))
    best |= {each.name: best[each.best_with] for each in SCORES if each.best_with in best}
    return {name: (point, tables[name][:, point]) for name, point in best.items()}
