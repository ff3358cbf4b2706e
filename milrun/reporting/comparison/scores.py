"""Gathering one measure from several experiments into one grid of methods by problems."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from milrun.evaluation.measures import Measure
from milrun.evaluation.statistics import confidence_interval
from milrun.experiment.results.baselines import difference
from milrun.experiment.results.run_file import CellInfo, MethodInfo, ProblemInfo, Run
from milrun.reporting.folders import folder_titles
from milrun.reporting.measurements import Measurement
from milrun.reporting.study import Problem, Study, problem_title


@dataclass(frozen=True, kw_only=True, eq=False)
class Score:
    """One method on one problem.

    Attributes
    ----------
    row, column : the method's and the problem's titles
    folder : where it was read
    is_oracle : whether the method trains on the true instance labels
    value : None if the method ran but cannot give the measure
    folds : the measure by (repeat, fold). Empty if `value` is not their mean, as under leave-one-out.
    """

    row: str
    column: str
    folder: str
    run: Run
    problem: ProblemInfo
    method: MethodInfo
    is_oracle: bool
    plan: CellInfo
    measure: Measure
    value: Measurement | None
    folds: pd.Series

    @property
    def data(self) -> Hashable:
        """Equal for two scores on the same bags.

        The catalogue's go by name, since computed features may differ in their last digits between machines.
        """
        options = json.dumps(self.problem.options, sort_keys=True)
        return (
            (self.problem.name, options, self.plan.versions.dataset)
            if self.problem.name
            else self.problem.digest
        )

    @property
    def interval(self) -> tuple[float, float]:
        ends = confidence_interval(self.folds if self.complete else [], self.problem.test_to_train)
        low, high = np.clip(ends, *self.measure.bounds)
        return float(low), float(high)

    def is_copy_of(self, other: "Score") -> bool:
        means = [each.value.mean if each.value and each.complete else None for each in (self, other)]
        same_folds = self.folds.sort_index().equals(other.folds.sort_index())
        return same_folds and means[0] == means[1] and not self.mismatch(other)

    def mismatch(self, other: "Score") -> str | None:
        """Why its folds cannot be paired with another's, if they cannot."""
        return difference(self.run, self.problem, other.run, other.problem)

    @property
    def complete(self) -> bool:
        return self.value is not None and self.value.complete

    @property
    def is_pending(self) -> bool:
        return self.value is not None and self.value.gap == "missing"


def _score(study: Study, folder: str, problem: Problem, label: str, measure: Measure) -> Score | None:
    run, measured, name = study.results.run, study.measured, (*problem, label)
    entry, plan, rows = measured.problems.get(problem), measured.plans.get(name), measured.cells.get(name)
    if entry is None or plan is None:
        return None
    value, folds = measured(*name, measure.name), pd.Series()
    if rows is not None and not measured.is_pooled(*name, measure.name):
        folds = rows.set_index(["repeat", "fold"])[measure.name].dropna()
    return Score(
        row=study.titles[label],
        column=problem_title(problem),
        folder=folder,
        run=run,
        problem=entry,
        method=run.method(label, problem[0]) or MethodInfo(label=label),
        is_oracle=label in study.oracles,
        plan=plan,
        measure=measure,
        value=None if value.gap == "missing" and rows is not None else value,
        folds=folds,
    )


def _with_data_told_apart(scores: list[Score]) -> Iterator[Score]:
    """Different bags under one name get a column each, named after the first folder that has them."""
    first_folders: dict[tuple[str, Hashable], str] = {}
    for score in scores:
        if score.data:  # it is empty if the file was never read
            first_folders.setdefault((score.column, score.data), score.folder)
    kinds = Counter(column for column, _ in first_folders)
    for score in scores:
        folder = first_folders.get((score.column, score.data), score.folder)
        yield replace(score, column=f"{score.column} ({folder})") if kinds[score.column] > 1 else score


def _with_runs_told_apart(scores: list[Score]) -> Iterator[Score]:
    """A method with different results for one problem in two folders gets a row for each.

    The rows of a sweep go together, even where some of them happen to agree.
    """
    first: dict[tuple[str, str], Score] = {}
    ambiguous = set()
    for score in scores:
        if not score.is_copy_of(first.setdefault((score.row, score.column), score)):
            ambiguous.add(score.method.sweep_of or score.row)
    for score in scores:
        is_ambiguous = (score.method.sweep_of or score.row) in ambiguous
        yield replace(score, row=f"{score.row} ({score.folder})") if is_ambiguous else score


def gather_scores(studies: list[Study], measure: Measure) -> dict[tuple[str, str], Score]:
    """Every cell that was planned, by (row, column)."""
    scores = [
        score
        for study, folder in zip(
            studies, folder_titles([each.results.folder for each in studies]), strict=True
        )
        for problem in study.problems
        for label in study.titles
        if (score := _score(study, folder, problem, label, measure))
    ]
    # A cell that one folder merely planned gives way to another folder's results.
    run = {(score.row, score.column) for score in scores if not score.is_pending}
    scores = [score for score in scores if not (score.is_pending and (score.row, score.column) in run)]
    told_apart = _with_runs_told_apart(list(_with_data_told_apart(scores)))
    return {(score.row, score.column): score for score in told_apart}
