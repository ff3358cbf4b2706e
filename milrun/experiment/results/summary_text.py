"""The summary for people to read: in full as summary.md, and cut to one screen for the terminal."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from tabulate import tabulate

from milrun.evaluation.measures import DEFAULT_METRICS, HEADLINES, Measure
from milrun.experiment.results.folder import CELL, Results, csv_text
from milrun.experiment.results.run_file import ProblemInfo, Run
from milrun.experiment.results.summary import summary_table
from milrun.text import escape_markdown, one_line, rounded

SCREEN_LINES = 48
SCREEN_COLUMNS = 120
_BEST_OF_GRID = "best of grid"
_COUNTS = ("status", "folds", "planned_folds", "failed_folds", "undefined_folds")

Columns = dict[str, tuple[Measure, str]]


@dataclass(frozen=True)
class Table:
    """A row is a method, its figures and a remark. `is_detail` marks the problems that a mean sums up."""

    name: str
    headings: list[str]
    rows: list[list[str]]
    scope: str = ""
    note: str = ""
    headline: int = 1
    is_detail: bool = False

    @property
    def title(self) -> str:
        return f"{self.name}: {self.scope}" if self.scope else self.name


def _figure(measure: Measure, mean: float, deviation: float) -> str:
    if math.isnan(mean):
        return ""
    digits = 1 if mean >= 10 and not measure.has_units else measure.digits_for([mean])
    return rounded(mean, digits) + ("" if math.isnan(deviation) else f" ± {rounded(deviation, digits)}")


def _remark(row: dict[str, Any]) -> str:
    if row["status"] == "failed":
        return f"FAILED in {row['failed_folds']} of {row['planned_folds']:.0f}"
    if row["status"] == "partial":
        return f"partial: {row['folds']} of {row['planned_folds']:.0f}"
    cause = "undefined" if math.isnan(row["accuracy_mean"]) else "without positives"
    undefined = f" ({row['undefined_folds']} {cause})" if row["undefined_folds"] else ""
    return f"{row['folds']}{undefined}" + (", outdated" if row["status"] == "outdated" else "")


def _columns(results: Results, dataset: str, cells: pd.DataFrame) -> Columns:
    """{column: (its measure, its heading)}. Of the best-of-grid figures, only one is shown."""
    alpha = results.run.config.alpha
    columns = {measure.name: (measure, measure.heading(alpha)) for measure in results.shown_measures(dataset)}
    for entry in results.run.datasets:
        measure = entry.optimistic_measure
        if entry.dataset == dataset and cells[f"{measure.best_of_grid}_mean"].notna().any():
            columns[measure.best_of_grid] = measure, _BEST_OF_GRID
    return columns


def _problem_rows(cells: pd.DataFrame, columns: Columns) -> Iterator[list[str]]:
    for row in cells.to_dict("records"):
        figures = [
            _figure(each, row[f"{name}_mean"], row[f"{name}_std"]) for name, (each, _) in columns.items()
        ]
        yield [row["method"], *figures, _remark(row)]


def _mean_rows(cells: pd.DataFrame, columns: Columns) -> Iterator[list[str]]:
    """A method that lacks a problem gets no mean, as it could not be compared with the others."""
    count = cells["problem"].nunique()
    for method, rows in cells.groupby("method", sort=False):
        statuses = rows["status"].tolist()
        if (finished := statuses.count("complete") + statuses.count("outdated")) < count:
            remark = (
                f"FAILED on {statuses.count('failed')}" if "failed" in statuses else f"partial: {finished}"
            )
            yield [str(method), *[""] * len(columns), f"{remark} of {count} problems"]
            continue
        means = {name: rows[f"{name}_mean"].to_numpy() for name in columns}
        figures = [_figure(columns[name][0], each.mean(), each.std(ddof=1)) for name, each in means.items()]
        yield [str(method), *figures, f"{rows['folds'].sum()}{', outdated' * ('outdated' in statuses)}"]


def _note(problem: ProblemInfo) -> str:
    return " ".join(
        filter(None, [problem.target_summary and f"The target is {problem.target_summary}.", problem.note])
    )


def _tables(results: Results, summary: pd.DataFrame) -> Iterator[Table]:
    run = results.run
    for dataset, cells in summary[summary["status"] != "not run"].groupby("dataset", sort=False):
        problems = [entry for entry in run.datasets if entry.dataset == dataset]
        columns = _columns(results, str(dataset), cells)
        names = list(columns)
        figures = [f"{name}_{part}" for name in (*names, "accuracy") for part in ("mean", "std")]
        cells = cells[list(dict.fromkeys([*CELL, *_COUNTS, *figures]))]
        common = [name for name in names if cells[f"{name}_mean"].notna().mean() > 0.5] or names
        usual = [name for name in HEADLINES if name in common and run.config.metrics == DEFAULT_METRICS]
        table = Table(
            name=str(dataset),
            headings=["method", *(heading for _, heading in columns.values()), "folds"],
            rows=[],
            note=_note(problems[0]) if problems else "",
            headline=1 + names.index((usual or common)[0]),
        )
        count, planned = (
            cells["problem"].nunique(),
            summary[summary["dataset"] == dataset]["problem"].nunique(),
        )
        has_mean = count > 1 and not any(entry.is_variant for entry in problems)
        for problem, rows in cells.groupby("problem", sort=False):
            name = f"{dataset}: {problem}" if problem else table.name
            yield replace(table, name=name, rows=list(_problem_rows(rows, columns)), is_detail=has_mean)
        if has_mean:
            which = f"its {count}" if count == planned else f"{count} of its {planned}"
            scope = f"mean ± standard deviation over {which} problems"
            yield replace(table, scope=scope, rows=list(_mean_rows(cells, columns)))


def _cautions(run: Run) -> Iterator[str]:
    if run.quick:
        yield "Quick run: a small sample of the problems, folds, bags and grid. Do not report it."
    yield from run.left_out
    outdated = dict.fromkeys(cell.method for cell in run.cells if cell.outdated)
    if outdated:
        advice = " Run them again." * any(cell.outdated and not cell.baseline for cell in run.cells)
        yield f"Outdated: rows of {', '.join(outdated)} come from an earlier version.{advice}"
    if waiting := sum(not cell.is_finished for cell in run.cells):
        yield f"Partial results: {waiting} of {len(run.cells)} cells are failed, unfinished or not run."
    elif not run.complete and not outdated:
        yield "Partial run: rows that it has not yet recomputed are those of an earlier run."


def _notes(run: Run, shows_best_of_grid: bool = True) -> Iterator[str]:
    has_classes = any(each.classes for each in run.datasets)
    runtime = "Accuracy is over bags; runtime" if has_classes else "Runtime"
    yield f"Means over folds; ± is a standard deviation. {runtime} is fit plus predict."
    if any(cell.pooled for cell in run.cells):
        yield "Leave-one-out measures are taken once over all test bags together, so they have no deviation."
    if shows_best_of_grid and any(cell.best_of_grid_params is not None for cell in run.cells):
        measures = " or ".join(dict.fromkeys(each.optimistic_measure.label for each in run.datasets))
        yield f"Best of grid is the {measures} of the grid point chosen on the test folds. It is optimistic."
    for baseline in dict.fromkeys(cell.baseline for cell in run.cells if cell.baseline):
        labels = dict.fromkeys(cell.method for cell in run.cells if cell.baseline == baseline)
        yield f"From the finished results {baseline}, not rerun: {', '.join(labels)}."
    if len({machine.processor for cell in run.cells for machine in cell.machines}) > 1:
        yield "The times come from different machines, so do not compare them. run.json names each cell's."


def _method_notes(run: Run) -> Iterator[str]:
    for method in run.methods:
        if remarks := " ".join(filter(None, [method.note, *method.departures])):
            scope = f" on {', '.join(method.datasets)}" if method.datasets else ""
            yield f"{method.sweep_of or method.label}{scope}: {remarks}"


def _rendered(table: Table, style: str, escape: Callable[[str], str]) -> str:
    rows = [[escape(row[0]), *row[1:]] for row in table.rows]
    return tabulate(rows, table.headings, style, disable_numparse=True)


def _markdown(results: Results, summary: pd.DataFrame) -> str:
    run = results.run
    parts = [f"# {escape_markdown(run.name)}", escape_markdown(run.description).strip()]
    parts += [f"**{escape_markdown(caution)}**" for caution in _cautions(run)]
    for table in _tables(results, summary):
        parts += [f"## {escape_markdown(table.title)}", escape_markdown(table.note).strip()]
        parts.append(_rendered(table, "github", escape_markdown))
    parts += map(escape_markdown, dict.fromkeys([*_notes(run), *_method_notes(run)]))
    return "\n\n".join(filter(None, parts)) + "\n"


def summary_files(results: Results) -> dict[Path, str]:
    """What summary.csv and summary.md should hold."""
    summary, folder = summary_table(results), results.folder
    return {folder / "summary.csv": csv_text(summary), folder / "summary.md": _markdown(results, summary)}


def wrapped(*paragraphs: str) -> list[str]:
    return [line for text in paragraphs for line in textwrap.wrap(one_line(text), SCREEN_COLUMNS)]


def _on_screen(table: Table) -> list[str]:
    """A table's lines. One that is too wide loses its deviations, and then its last measures."""
    while True:
        lines = _rendered(table, "simple", one_line).splitlines()
        if max(map(len, lines)) <= SCREEN_COLUMNS or len(table.headings) <= 3:
            return [*wrapped(table.title, table.note), *lines, ""]
        plain = [[row[0], *(figure.partition(" ± ")[0] for figure in row[1:])] for row in table.rows]
        if plain != table.rows:
            table = replace(table, rows=plain, scope=table.scope.replace(" ± standard deviation", ""))
        else:
            headings, *rows = ([*row[:-2], row[-1]] for row in (table.headings, *table.rows))
            table = replace(table, headings=headings, rows=rows)


def _overview(tables: list[Table], most_lines: int) -> list[str]:
    """Methods by data sets, with one measure for each. Whatever is not complete is marked."""
    cells: dict[str, dict[int, str]] = {}
    for column, table in enumerate(tables):
        for row in table.rows:
            mark = "" if row[-1].partition(" (")[0].isdigit() else "*"
            cells.setdefault(one_line(row[0]), {})[column] = row[table.headline].partition(" ± ")[0] + mark
    notes = wrapped(*(f"{table.name}: {table.note}" for table in tables if table.note))
    if any("*" in figure for row in cells.values() for figure in row.values()):
        notes.append("* failed, partial or outdated")
    methods = list(cells)[: max(most_lines - len(notes) - 6, 1)]
    for count in range(len(tables), 0, -1):
        headings = [
            f"{one_line(each.name).replace(': ', chr(10), 1)}\n{each.headings[each.headline]}"
            for each in tables[:count]
        ]
        rows = [[method, *(cells[method].get(column, "") for column in range(count))] for method in methods]
        lines = tabulate(rows, ["method", *headings], disable_numparse=True).splitlines()
        if max(map(len, lines)) <= SCREEN_COLUMNS:
            break
    more = {"methods": len(cells) - len(methods), "columns": len(tables) - count}
    left_out = " and ".join(f"{number} more {kind}" for kind, number in more.items() if number)
    return [*lines, *([f"... and {left_out}"] if left_out else []), *notes, ""]


def _footer(run: Run, shows_best_of_grid: bool) -> list[str]:
    pointer = "summary.md has every problem and measure, and the notes on the methods."
    return wrapped(*_notes(run, shows_best_of_grid), *_cautions(run), pointer)


def summary_text(results: Results, ending: Sequence[str] = ()) -> str:
    """The most detail that fits one screen: every problem, each data set's means, or one overview."""
    tables = list(_tables(results, summary_table(results)))
    sums = [table for table in tables if not table.is_detail]
    room = SCREEN_LINES - len(_footer(results.run, shows_best_of_grid=True)) - len(ending)
    for chosen in (tables, sums):
        if len(lines := [line for table in chosen for line in _on_screen(table)]) <= room:
            break
    else:
        lines = _overview(sums, room)
    return "\n".join(
        lines + _footer(results.run, any(_BEST_OF_GRID in line for line in lines)) + list(ending)
    )
