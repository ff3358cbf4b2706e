"""The section on the parameters that the search chose."""

import json
import math
from typing import Any

from milrun.reporting.page.blocks import Bar, Block, Folded, Histograms, Section, Text
from milrun.reporting.remarks import scope_of, search_summary
from milrun.reporting.study import Study

# A search that lands on one end of an axis this often probably wanted to go further.
EDGE_SHARE = 1 / 3


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _same(first: Any, second: Any) -> bool:
    return (
        math.isclose(first, second, rel_tol=1e-5)
        if _is_number(first) and _is_number(second)
        else first == second
    )


def bars(axis: list[Any], chosen: list[Any]) -> list[Bar]:
    """How often each value of a grid's axis was chosen. Only an axis of three or more numbers has edges."""
    ordered = all(map(_is_number, axis))
    values = sorted(axis) if ordered else axis
    return [
        Bar(
            f"{value:.4g}" if _is_number(value) else str(value),
            sum(_same(value, choice) for choice in chosen),
            at_edge=ordered and len(values) > 2 and place in (0, len(values) - 1),
        )
        for place, value in enumerate(values)
    ]


def edge_warnings(histograms: dict[str, list[Bar]]) -> list[str]:
    return [
        f"{name} took its {end} value, {bar.value}, in {bar.count} of {folds} folds"
        for name, row in histograms.items()
        if (folds := sum(bar.count for bar in row))
        for end, bar in (("smallest", row[0]), ("largest", row[-1]))
        if bar.at_edge and bar.count >= EDGE_SHARE * folds
    ]


def parameters_section(study: Study) -> Section:
    blocks: list[Block] = []
    for entry in study.results.run.methods:
        label = entry.label
        grid = {name: axis for name, axis in entry.grid.items() if axis}
        rows = study.results.folds[study.results.folds["method"] == label]
        if entry.datasets:
            rows = rows[rows["dataset"].isin(entry.datasets)]
        if not grid or rows.empty:
            continue
        shown: list[Block] = []
        warnings = []
        for dataset, texts in rows.groupby("dataset", sort=False)["params"]:
            chosen = [json.loads(text or "{}") for text in texts]
            histograms = {
                name: bars(axis, values)
                for name, axis in grid.items()
                if (values := [fold[name] for fold in chosen if name in fold])  # a linear kernel has no width
            }
            shown.append(Histograms(str(dataset), histograms))
            if at_edge := edge_warnings(histograms):
                warnings.append(f"On {dataset}, {'; '.join(at_edge)}.")
        title = study.titles[label] + (f" on {scope_of(entry)}" if entry.datasets else "")
        aside = search_summary(entry)
        if warnings:
            aside += "; often at the edge of its grid"
            shown.append(Text(" ".join(["A better value may lie beyond the grid.", *warnings]), "warning"))
        blocks.append(Folded(title, shown, is_open=not blocks, aside=aside))
    lead = "How many folds chose each value, on their training bags. The ends of a grid are orange."
    return Section("Parameters chosen", [Text(lead if blocks else "No parameter was tuned."), *blocks])
