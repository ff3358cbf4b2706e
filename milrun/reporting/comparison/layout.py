"""Laying the comparison out: as a sheet with its notes, or as CSV rows."""

import math
from collections import Counter
from dataclasses import replace

from milrun.evaluation.statistics import LEVEL, can_differ
from milrun.reporting.comparison.table import ComparisonTable
from milrun.reporting.measurements import Measurement
from milrun.reporting.remarks import oracle_remarks
from milrun.reporting.sheets import Entry, Sheet, p_text, score_entries
from milrun.text import rounded

BETTER, WORSE = "↑", "↓"
_NOT_AVAILABLE = "n/a: the method does not give this measure, or was run before milrun had it."
_SWEEP = "The best row of a sweep is picked on the test folds, so it flatters its method."
_CSV_FIELDS = ("", " sd", " status", " ci low", " ci high", " p")


def _value(table: ComparisonTable, row: str, column: str) -> Measurement | None:
    score = table.scores.get((row, column))
    return score.value and score.value.scaled(table.scale) if score else Measurement()


def _column(table: ComparisonTable, column: str) -> list[Entry]:
    measure = table.measure if table.scale == 1 else replace(table.measure, digits=table.measure.digits - 2)
    values = [_value(table, row, column) for row in table.rows]
    entries = score_entries(values, measure, list(map(table.is_rival, table.rows)))
    tests = [table.tests_on_folds.get((row, column)) for row in table.rows]
    return [
        replace(entry, text=f"{entry.text} {BETTER if test.lead > 0 else WORSE}")
        if test and test.p < LEVEL
        else entry
        for entry, test in zip(entries, tests, strict=True)
    ]


def comparison_sheet(table: ComparisonTable) -> Sheet:
    columns = [[Entry(row) for row in table.rows], *(_column(table, column) for column in table.columns)]
    header = ["Method", *table.columns]
    if ranks := table.mean_ranks:
        header.append("Mean rank")
        best = min(ranks.values())
        columns.append(
            [
                Entry(rounded(ranks[row], 2), "best" if ranks[row] == best else "")
                if row in ranks
                else Entry("unranked")
                for row in table.rows
            ]
        )
    if across := table.tests_across_problems:
        header.append("p")
        untested = {row: "control" if row == table.control else "" for row in table.rows}
        columns.append([Entry(p_text(across[row]) if row in across else untested[row]) for row in table.rows])
    return Sheet("", header, [[list(line) for line in zip(*columns, strict=True)]])


def _rank_note(table: ComparisonTable) -> str:
    if not table.mean_ranks or table.ranked.shape == (
        len(table.columns),
        sum(map(table.is_rival, table.rows)),
    ):
        return ""
    problems = "every data set" if len(table.ranked) == len(table.columns) else ", ".join(table.ranked.index)
    return f"Ranks are among the methods that have complete results on {problems}."


def _fold_test_notes(table: ComparisonTable) -> list[str]:
    tests = table.tests_on_folds
    if not tests:
        return [f"No method shares enough complete folds with {table.control} for a test on one data set."]
    notes = [
        f"{BETTER} and {WORSE}: better and worse than {table.control} on that data set, by the corrected "
        "resampled t-test on paired folds, two-sided, with Holm's correction over the methods, at level "
        f"{LEVEL}."
    ]
    rivals = Counter(column for _, column in tests)
    if weak := dict.fromkeys(
        column for (_, column), test in tests.items() if not can_differ(test.folds, rivals[column])
    ):
        notes.append(f"On {', '.join(weak)}, the folds are too few for that test to find a difference.")
    untested = [
        f"{score.row} on {column}"
        for column in table.columns
        for score in table.complete(column)
        if score.row != table.control and (score.row, column) not in tests and column in rivals
    ]
    if without := [column for column in table.columns if column not in rivals]:
        untested.append(f"every method on {', '.join(without)}")
    return notes + ([f"Not tested, for want of shared folds: {'; '.join(untested)}."] if untested else [])


def _problem_test_note(table: ComparisonTable) -> str:
    if not (tests := table.tests_across_problems):
        return ""
    note = (
        f"p: Wilcoxon signed-rank test against {table.control} over {len(table.ranked)} data sets, "
        "two-sided, with Holm's correction."
    )
    return (
        note
        if can_differ(len(table.ranked), len(tests))
        else f"{note} They are too few to give p below {LEVEL}."
    )


def comparison_notes(table: ComparisonTable) -> list[str]:
    """What the table shows. The first sentence serves as its title."""
    direction = "Higher" if table.measure.higher_is_better else "Lower"
    has_blanks = any(_value(table, row, column) is None for row in table.rows for column in table.columns)
    notes = [
        f"{table.title}: mean ± standard deviation over folds.",
        f"{direction} is better, and the best of each column is bold.",
        _NOT_AVAILABLE if has_blanks else "",
        *oracle_remarks(row for row in table.rows if not table.is_rival(row)),
        _SWEEP if any(score.method.sweep for score in table.scores.values()) else "",
        _rank_note(table),
        *(_fold_test_notes(table) if table.control else ()),
        _problem_test_note(table),
    ]
    return list(filter(None, notes))


def _csv_names(columns: list[str]) -> dict[str, str]:
    """Each problem's heading: its title, lengthened if that would repeat another column's heading."""
    names, taken = {}, {"Method", "Mean rank", "p"}
    for column in columns:
        name = column
        while any(name + field in taken for field in _CSV_FIELDS):
            name += " (data set)"
        taken |= {name + field for field in _CSV_FIELDS}
        names[column] = name
    return names


def comparison_rows(table: ComparisonTable) -> list[dict[str, str]]:
    """For CSV: each problem's mean, followed by the columns that qualify it. Every row has every column."""

    def number(value: float | None) -> str:
        return "" if value is None or math.isnan(value) else f"{value:.6g}"

    lines, names = [], _csv_names(table.columns)
    for row in table.rows:
        line = {"Method": row}
        for column in table.columns:
            score, value = table.scores.get((row, column)), _value(table, row, column)
            low, high = (table.scale * end for end in score.interval) if score else (None, None)
            test = table.tests_on_folds.get((row, column))
            status = (value.gap or "complete") if value else "n/a"
            mean, sd = (value.mean, value.sd) if value else (None, None)
            texts = [number(mean), number(sd), status, number(low), number(high)]
            texts += [number(test.p if test else None)] if table.control else []
            line |= {names[column] + field: text for field, text in zip(_CSV_FIELDS, texts, strict=False)}
        line["Mean rank"] = number(table.mean_ranks.get(row))
        lines.append(line | ({"p": number(table.tests_across_problems.get(row))} if table.control else {}))
    return lines
