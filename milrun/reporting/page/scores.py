"""The sections that show the scores themselves, and what they cost."""

import math
from dataclasses import replace

import pandas as pd

from milrun.evaluation.measures import MEASURES, SCORES, Measure
from milrun.reporting.figures.charts import legend, score_against_time
from milrun.reporting.figures.style import method_styles
from milrun.reporting.measurements import TIME_WITH_SEARCH, Measurement, average
from milrun.reporting.page.blocks import Block, Folded, Notes, Section, Text, chart
from milrun.reporting.remarks import (
    machine_cautions,
    merged_remarks,
    method_remarks,
    oracle_remarks,
    scope_of,
    without_paths,
)
from milrun.reporting.sheets import Entry, Sheet, score_entries
from milrun.reporting.study import Problem, Study, measure_title, problem_title

Column = dict[str, Measurement | None]

_TIMES = [
    replace(MEASURES["runtime"], label="seconds for one fit and its predictions"),
    replace(
        MEASURES["runtime"], name=TIME_WITH_SEARCH, label="seconds for one fold, with its parameter search"
    ),
]


def _values(study: Study, measure: Measure, problems: list[Problem]) -> Column:
    """Each method's mean over these problems; None if it has no such measure there."""

    def value(problem: Problem, method: str) -> Measurement | None:
        measurement = study.measured(*problem, method, measure.name)
        ran = (*problem, method) in study.measured.cells
        planned = method in study.measured.methods_on(problem[0])
        return None if measurement.gap == "missing" and (ran or not planned) else measurement

    found = {
        method: [each for problem in problems if (each := value(problem, method))] for method in study.titles
    }
    return {method: average(values) if values else None for method, values in found.items()}


def _best_first(study: Study, measure: Measure, columns: dict[str, Column]) -> list[str]:
    """The methods that have a value, by their mean rank in the columns that they have finished."""
    means = pd.DataFrame(
        {
            title: {
                method: value.mean if value and value.complete and method not in study.oracles else math.nan
                for method, value in column.items()
            }
            for title, column in columns.items()
        }
    )
    places = ((means.rank(ascending=not measure.higher_is_better) - 0.5) / means.count()).mean(axis=1)
    ordered = places.sort_values(kind="stable").index
    return [method for method in ordered if any(column[method] for column in columns.values())]


def _sheet(study: Study, measure: Measure, columns: dict[str, Column]) -> Sheet:
    methods = _best_first(study, measure, columns)
    rivals = [method not in study.oracles for method in methods]
    names = [Entry(study.marked_titles[method]) for method in methods]
    entries = (
        score_entries([column[each] for each in methods], measure, rivals) for column in columns.values()
    )
    return Sheet("", ["Method", *columns], [[list(row)] for row in zip(names, *entries, strict=True)])


def _measure_blocks(study: Study, measure: Measure) -> list[Block]:
    """Methods by data sets, and then the single problems of each data set that is shown as their average."""
    columns: dict[str, Column] = {}
    details: list[Block] = []
    datasets = []
    for dataset, problems in study.datasets.items():
        single = {problem: _values(study, measure, [problem]) for problem in problems}
        single = {problem: column for problem, column in single.items() if any(column.values())}
        datasets += [dataset] * bool(single)
        if len(single) > 1 and not any(map(study.is_variant, single)):
            columns[f"{dataset}, average"] = _values(study, measure, list(single))
            by_name = {problem[1]: column for problem, column in single.items()}
            details.append(Folded(f"{dataset}, by problem", [_sheet(study, measure, by_name)]))
        else:
            columns |= {problem_title(problem): column for problem, column in single.items()}
    if not columns:
        return []
    planned = {method for dataset in datasets for method in study.measured.methods_on(dataset)}
    shown = {method for column in columns.values() for method, value in column.items() if value}
    absent = [title for method, title in study.titles.items() if method in planned - shown]
    note = f"Not shown: {', '.join(absent)}. They do not give this measure, or were run without it."
    return [_sheet(study, measure, columns), *([Text(note, "caption")] if absent else []), *details]


def _method_notes(study: Study) -> list[str]:
    notes = oracle_remarks(title for label, title in study.titles.items() if label in study.oracles)
    for label, title in study.titles.items():
        entries = [entry for entry in study.results.run.methods if entry.label == label]
        if entries and (
            remarks := merged_remarks([(scope_of(entry), method_remarks(entry)) for entry in entries])
        ):
            notes.append(f"{title}: {remarks}")
    warned = study.results.folds.query("warnings != ''").groupby("method", sort=False)["warnings"]
    return notes + [
        f"{study.titles[str(label)]} warned in {len(texts)} of its folds: "
        + without_paths(texts.iloc[0].split(" | ")[0])
        for label, texts in warned
    ]


def _tables(study: Study, measures: list[Measure], opened: int = 0) -> list[Block]:
    present = [measure for measure in dict.fromkeys(measures) if study.measured.has(measure.name)]
    return [
        Folded(
            measure_title(measure, study.results.run.config.alpha),
            _measure_blocks(study, measure),
            place < opened,
        )
        for place, measure in enumerate(present)
    ]


def scores_section(study: Study) -> Section:
    blocks: list[Block] = [
        Text("Mean ± standard deviation over folds, best methods first. The best of a column is bold.")
    ]
    blocks += _tables(
        study, [*study.main_measures, *SCORES, MEASURES["embedding_dim"]], opened=len(study.main_measures)
    )
    if optimistic := _tables(study, [replace(measure, name=measure.best_of_grid) for measure in SCORES]):
        blocks.append(Folded("Best of grid: parameters chosen on the test folds (optimistic)", optimistic))
    return Section("Scores", [*blocks, Notes(_method_notes(study))])


def time_section(study: Study) -> Section:
    title = "Score against time"
    by_measure: dict[Measure, dict[str, dict[str, tuple[float, float]]]] = {}
    for dataset, problems in study.datasets.items():
        measure = study.main_measure(problems[0])
        for method, name in study.marked_titles.items():
            seconds, score = (
                average([study.measured(*problem, method, each) for problem in problems])
                for each in ("runtime", measure.name)
            )
            if seconds.complete and score.complete:
                by_measure.setdefault(measure, {}).setdefault(dataset, {})[name] = (seconds.mean, score.mean)
    if not by_measure:
        return Section(title, [Text("Left out: no method has finished a whole data set.", "left-out")])
    charts = []
    for measure, points in by_measure.items():
        styles = method_styles(
            list(study.marked_titles.values()), {name for each in points.values() for name in each}
        )
        axis = measure_title(measure, study.results.run.config.alpha)
        panels = [score_against_time(dataset, each, axis, styles) for dataset, each in points.items()]
        caption = (
            "Means over a data set's problems and folds, for the methods that finished it. "
            f"{'Top' if measure.higher_is_better else 'Bottom'} left is best."
        )
        charts.append(chart([legend(styles, lines=False), *panels], title, caption))
    cautions = [Text(text, "warning") for text in machine_cautions(study.results.run.cells)]
    return Section(title, [*cautions, *charts, *_tables(study, _TIMES)])
