"""The section that tests whether the methods differ."""

import numpy as np
import pandas as pd

from milrun.evaluation.measures import Measure
from milrun.evaluation.statistics import (
    FEWEST_FOLDS,
    LEVEL,
    Comparison,
    compare_across_problems,
    compare_on_folds,
)
from milrun.reporting.figures.critical_difference import critical_difference
from milrun.reporting.page.blocks import Block, Folded, Section, Text, chart
from milrun.reporting.ranking import can_separate, comparable, diagram_caption, largest_block
from milrun.reporting.sheets import Entry, Sheet, p_text
from milrun.reporting.study import Problem, Study, measure_title, problem_title
from milrun.text import rounded


def _pairs(titles: list[str], comparison: Comparison, measure: Measure, means: np.ndarray) -> Sheet:
    """Adjusted p-values, best method first."""
    order = np.argsort(-means if measure.higher_is_better else means, kind="stable")
    digits = measure.digits_for(means)
    overall = comparison.friedman_p is None or comparison.friedman_p < LEVEL

    def entry(first: int, second: int) -> Entry:
        p = comparison.p_values[first, second]
        return Entry("" if first == second else p_text(p), "best" if p < LEVEL and overall else "")

    rows = [
        [Entry(titles[i]), Entry(rounded(means[i], digits)), *(entry(i, j) for j in order)] for i in order
    ]
    return Sheet("", ["Adjusted p", "Mean", *(titles[i] for i in order)], [[row] for row in rows])


def _across_problems(
    study: Study, measure: Measure, finished: dict[Problem, list[str]]
) -> tuple[list[Block], list[Problem]]:
    """The tests on the problems' means, and the problems for which they are enough."""
    methods, problems = largest_block(
        {problem: each for problem, each in finished.items() if not study.is_variant(problem)}
    )
    if len(problems) < 2:
        return [], []
    scores = np.array(
        [[study.measured(*problem, method, measure.name).mean for method in methods] for problem in problems]
    )
    comparison = compare_across_problems(comparable(scores, measure))
    titles = [study.titles[method] for method in methods]
    caption = diagram_caption(comparison, len(problems))
    if absent := [
        title for method, title in study.titles.items() if method not in (*methods, *study.oracles)
    ]:
        caption += f" Without complete scores on these problems: {', '.join(absent)}."
    diagram = chart([critical_difference(titles, comparison)], "Critical-difference diagram", caption)
    pairs = Folded(
        "Wilcoxon tests across problems", [_pairs(titles, comparison, measure, scores.mean(axis=0))]
    )
    return [diagram, pairs], problems if can_separate(len(methods), len(problems)) else []


def _on_one_problem(study: Study, measure: Measure, problem: Problem, methods: list[str]) -> list[Block]:
    if any(study.measured.is_pooled(*problem, method, measure.name) for method in methods):
        return [Text("Left out: this measure is taken once over all test bags, not by fold.", "left-out")]
    cells = [study.measured.cells[(*problem, method)].set_index(["repeat", "fold"]) for method in methods]
    scores = pd.concat([cell[measure.name] for cell in cells], axis=1).dropna().to_numpy()
    if len(scores) < FEWEST_FOLDS:
        return [Text(f"Left out: a test needs {FEWEST_FOLDS} or more folds.", "left-out")]
    unit = (scores.mean() or 1) if measure.has_units else 1
    comparison = compare_on_folds(scores / unit, study.measured.problems[problem].test_to_train)
    caption = (
        f"Corrected resampled t-test on {len(scores)} paired folds with Holm's correction, two-sided. "
        + (
            f"Bold pairs differ at level {LEVEL}."
            if can_separate(len(methods), len(scores))
            else f"So few folds cannot separate so many methods at level {LEVEL}: add repeats, or use "
            "`milrun compare --control`."
        )
    )
    return [
        _pairs([study.titles[method] for method in methods], comparison, measure, scores.mean(axis=0)),
        Text(caption, "caption"),
    ]


def significance_section(study: Study) -> Section:
    blocks: list[Block] = []
    for measure in study.main_measures:
        finished = {
            problem: [
                method
                for method in study.titles
                if method not in study.oracles and study.measured(*problem, method, measure.name).complete
            ]
            for problem in study.measured.problems
        }
        finished = {problem: methods for problem, methods in finished.items() if len(methods) > 1}
        if not finished:
            continue
        across, covered = _across_problems(study, measure, finished)
        blocks += [Text(measure_title(measure, study.results.run.config.alpha), "heading"), *across]
        blocks += [
            Folded(
                f"t-tests on {problem_title(problem)}",
                _on_one_problem(study, measure, problem, methods),
                len(finished) == 1,
            )
            for problem, methods in finished.items()
            if problem not in covered
        ]
    nothing = Text("Left out: a test needs two methods with complete results on one problem.", "left-out")
    return Section("Significance", blocks or [nothing])
