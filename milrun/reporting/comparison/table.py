"""The comparison as data: scores, mean ranks, and tests against a control."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from milrun.errors import MilrunError, choices_hint
from milrun.evaluation import statistics
from milrun.evaluation.measures import MEASURES, Measure
from milrun.experiment.results.baselines import read_with_baselines
from milrun.reporting.comparison.scores import Score, gather_scores
from milrun.reporting.comparison.selection import chosen, names_of_problem
from milrun.reporting.folders import experiment_folders, no_results, shipped_folders
from milrun.reporting.ranking import comparable, largest_block
from milrun.reporting.remarks import machine_cautions, run_cautions, shipped_cautions
from milrun.reporting.study import Study, measure_title, problem_title


@dataclass(frozen=True)
class ControlTest:
    """A method against the control on one problem. `p` is adjusted, and a positive `lead` is better."""

    p: float
    lead: float
    folds: int


@dataclass(frozen=True, kw_only=True)
class ComparisonTable:
    """Methods by problems. `scores` has each (row, column) that was planned; `cautions` go under it.

    Scores are shown multiplied by `scale`, which is 100 for percentages.
    """

    measure: Measure
    title: str
    rows: list[str]
    columns: list[str]
    scores: dict[tuple[str, str], Score]
    control: str | None
    cautions: list[str]
    scale: int = 1

    @property
    def _sign(self) -> int:
        return 1 if self.measure.higher_is_better else -1

    def is_rival(self, row: str) -> bool:
        """A method that sees the true instance labels is one only if it was made the control."""
        return row == self.control or not any(
            each.is_oracle for each in self.scores.values() if each.row == row
        )

    def complete(self, column: str) -> list[Score]:
        scores = (self.scores.get((row, column)) for row in self.rows)
        return [score for score in scores if score and score.complete]

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The means that are ranked, a row for each problem, as `comparable` gives them."""
        finished = {
            column: [score.row for score in self.complete(column) if self.is_rival(score.row)]
            for column in self.columns
        }
        rows, columns = largest_block(finished, self.control)
        values = [[self.scores[row, column].value for row in rows] for column in columns]
        means = np.array([[each.mean for each in line if each] for line in values])
        return pd.DataFrame(comparable(means, self.measure) if rows else [], columns, rows)

    @cached_property
    def mean_ranks(self) -> dict[str, float]:
        if self.ranked.empty:
            return {}
        return dict(zip(self.ranked.columns, statistics.mean_ranks(self.ranked.to_numpy()), strict=True))

    @cached_property
    def has_independent_problems(self) -> bool:
        """Whether the ranked problems are several, and none is a variant of another."""
        variants = (
            score.problem.is_variant for column in self.ranked.index for score in self.complete(column)
        )
        return len(self.ranked) > 1 and not any(variants)

    @cached_property
    def tests_across_problems(self) -> dict[str, float]:
        """Each ranked method's adjusted p-value against the control."""
        if self.control is None or not self.has_independent_problems:
            return {}
        rivals = [row for row in self.ranked.columns if row != self.control]
        raw = [
            statistics.wilcoxon(self.ranked[row].to_numpy(), self.ranked[self.control].to_numpy())
            for row in rivals
        ]
        return dict(zip(rivals, statistics.holm(raw), strict=True))

    @cached_property
    def tests_on_folds(self) -> dict[tuple[str, str], ControlTest]:
        """By (row, column), wherever a method and the control were scored on enough of the same folds."""
        tests = {}
        for column in self.columns:
            control = self.scores.get((self.control or "", column))
            if not (control and control.complete and len(control.folds)):
                continue
            unit = (control.folds.mean() or 1) if self.measure.has_units else 1
            leads = {
                score.row: self._sign * (score.folds - control.folds).dropna() / unit
                for score in self.complete(column)
                if score is not control and len(score.folds) and not score.mismatch(control)
            }
            leads = {row: lead for row, lead in leads.items() if len(lead) >= statistics.FEWEST_FOLDS}
            raw = [
                statistics.corrected_t_test(lead, control.problem.test_to_train) for lead in leads.values()
            ]
            for (row, lead), p in zip(leads.items(), statistics.holm(raw), strict=True):
                tests[row, column] = ControlTest(float(p), float(np.mean(lead)), len(lead))
        return tests


def _studies(folders: Sequence[Path]) -> list[Study]:
    found = []
    for folder in folders:
        shipped = None if folder.exists() else shipped_folders().get(str(folder))
        if not (inside := experiment_folders(shipped or folder)):
            raise no_results(folder)
        found += inside
    studies = [
        Study(read_with_baselines(folder)) for folder in {each.resolve(): each for each in found}.values()
    ]
    for study in studies:
        measured = study.measured
        for name in measured.cells:
            if name not in measured.plans or name[:2] not in measured.problems:
                raise MilrunError(
                    f"{study.results.folder / 'run.json'} does not list {name[2]} on "
                    f"{problem_title(name[:2])}, of which folds.csv has rows. Run the experiment again."
                )
    return studies


def _measure(studies: list[Study], metric: str | None, datasets: Sequence[str]) -> Measure:
    mains = (
        study.main_measure(problem)
        for study in studies
        for problem, entry in study.measured.problems.items()
        if not datasets or names_of_problem(entry) & set(datasets)
    )
    measure = (
        MEASURES[metric]
        if metric
        else next(mains, studies[0].main_measure(next(iter(studies[0].problems), ("", ""))))
    )
    if not any(study.measured.has(measure.name) for study in studies):
        present = [name for name in MEASURES if any(study.measured.has(name) for study in studies)]
        advice = f"They have {', '.join(present)}." if present else "No fold has finished."
        raise MilrunError(f"These results have no {measure.name}. {advice}")
    headings = {measure.heading(study.results.run.config.alpha): study.name for study in studies}
    if len(headings) > 1:
        found = " and ".join(f"{heading} in {name}" for heading, name in headings.items())
        raise MilrunError(
            f"{found} cannot be compared. List one experiment under the other's `baselines`, which works "
            "the measure out anew."
        )
    return measure


def _control(scores: list[Score], given: str | None) -> str | None:
    """The row that goes by this title, or else by this label."""
    rows = list(dict.fromkeys(score.row for score in scores))
    if given is None or given in rows:
        return given
    labelled = list(dict.fromkeys(score.row for score in scores if score.method.label == given))
    if len(labelled) != 1:
        raise MilrunError(
            f"--control names no single method: {given!r}. {choices_hint(given, labelled or rows)}"
        )
    return labelled[0]


def _fold_count_cautions(scores: list[Score]) -> list[str]:
    counts: dict[str, set[int]] = {}
    for score in scores:
        if score.value and score.complete:
            counts.setdefault(score.column, set()).add(score.value.folds)
    uneven = {column: folds for column, folds in counts.items() if len(folds) > 1}
    if not uneven:
        return []
    every = set().union(*uneven.values())
    span = f"from {min(every)} to {max(every)}"
    return [f"On {', '.join(uneven)}, the means are over different numbers of folds, {span}."]


def _cautions(studies: list[Study], scores: list[Score], measure: Measure) -> list[str]:
    cautions = [text for study in studies for text in run_cautions(study.results.run)]
    first: dict[str, Score] = {}
    mismatches = {
        score.column: cause
        for score in scores
        if not score.is_pending and (cause := score.mismatch(first.setdefault(score.column, score)))
    }
    if mismatches:
        cautions.append(
            f"On {', '.join(mismatches)}, the methods were not all scored on the same splits "
            f"({next(iter(mismatches.values())).replace('`', '')}). Only folds of the same splits are paired."
        )
    cautions += _fold_count_cautions(scores)
    if pooled := dict.fromkeys(score.column for score in scores if score.complete and score.folds.empty):
        cautions.append(f"On {', '.join(pooled)}, the measure is taken once over all test bags together.")
    if measure.is_time:
        cautions += machine_cautions(score.plan for score in scores)
    return cautions + shipped_cautions(study.results for study in studies)


def compare_folders(
    folders: Sequence[Path],
    metric: str | None = None,
    control: str | None = None,
    *,
    methods: Sequence[str] = (),
    datasets: Sequence[str] = (),
    percent: bool = False,
) -> ComparisonTable:
    """Each folder is an experiment's, a folder of them, or the name of results that ship with milrun."""
    studies = _studies(folders)
    measure = _measure(studies, metric, datasets)
    if percent and not measure.is_share:
        raise MilrunError(f"{measure.name} is not a share between 0 and 1, so --percent does not apply.")
    scores = gather_scores(studies, measure)
    control = _control(list(scores.values()), control)
    rows, wanted = chosen(scores, methods, datasets, control)
    scores = {place: score for place, score in scores.items() if score.row in rows and score.column in wanted}
    columns = [
        column for column in wanted if any(each.value for each in scores.values() if each.column == column)
    ]
    shown = [score for score in scores.values() if score.column in columns]
    rows = [row for row in rows if any(score.row == row for score in shown)]
    if not rows or control not in (None, *rows):
        raise MilrunError(
            f"The chosen data sets have no {measure.name} of {control or 'the chosen methods'}."
        )
    cautions = _cautions(studies, shown, measure)
    if without := dict.fromkeys(score.column for score in scores.values() if score.column not in columns):
        cautions.append(f"Left out, for want of this measure: {', '.join(without)}.")
    return ComparisonTable(
        measure=measure,
        title=measure_title(measure, studies[0].results.run.config.alpha) + " (%)" * percent,
        rows=rows,
        columns=columns,
        scores=scores,
        control=control,
        cautions=cautions,
        scale=100 if percent else 1,
    )
