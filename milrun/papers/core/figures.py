"""The plot of measured against published numbers."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from milrun.papers.core.table import Cell, Table
from milrun.reporting.figures.style import (
    BLUE,
    GREEN,
    MUTED,
    RED,
    Styles,
    add_legend,
    panels,
    scatter,
    short,
    styled,
)

MOST_LABELLED = 8

_VERDICT_STYLES: Styles = {
    "reproduced": {"color": GREEN, "marker": "o"},
    "above": {"color": BLUE, "marker": "^"},
    "below": {"color": RED, "marker": "v"},
    "no verdict": {"color": MUTED, "marker": "s"},
}


def judged_scores(tables: list[Table]) -> dict[str, list[Cell]]:
    """The counted scores that have a verdict, by panel."""
    groups: dict[str, list[Cell]] = {}
    for cell in (cell for table in tables for cell in table.counted if cell.panel and cell.verdict):
        groups.setdefault(cell.panel, []).append(cell)
    return groups


@styled()
def against_published(groups: Mapping[str, Sequence[Cell]]) -> Figure:
    """A panel for each group of cells, all of which are measured and published, on one scale."""
    figure, axes = panels(len(groups), most_columns=3)
    figure.set_figheight(figure.get_figheight() + 0.3)
    if len(groups) == 1:
        figure.set_size_inches(3.3, 3.8)
    kinds: set[str] = set()
    for axis, (title, cells) in zip(axes, groups.items(), strict=True):
        points = np.array([(cell.published.value, cell.ours.mean) for cell in cells if cell.published])
        verdicts = np.array([cell.verdict or "no verdict" for cell in cells])
        kinds.update(verdicts)
        for verdict, style in _VERDICT_STYLES.items():
            scatter(axis, points[verdicts == verdict], s=26, alpha=0.75, linewidths=0, **style)
        if len(cells) <= MOST_LABELLED:
            for cell, point in zip(cells, points, strict=True):
                label = short(f"{cell.column}, {cell.row}")
                axis.annotate(label, point, (5, 4), textcoords="offset points", fontsize=8, color=MUTED)
        padding = 0.06 * max(np.ptp(points), 0.2 * points.max())
        limits = (points.min() - padding, points.max() + padding)
        axis.plot(limits, limits, color=MUTED, linewidth=0.8, zorder=0.8)
        axis.set(xlim=limits, ylim=limits, aspect="equal", xlabel="Published", ylabel="Measured", title=title)
    if kinds == {"no verdict"}:
        return figure
    add_legend(
        figure, {kind: style for kind, style in _VERDICT_STYLES.items() if kind in kinds}, linestyle=""
    )
    return figure
