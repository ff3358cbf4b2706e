"""A curve for each sweep: the measure against the swept parameter, in a panel for each problem."""

import json
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from milrun.reporting.comparison.scores import Score
from milrun.reporting.comparison.table import ComparisonTable
from milrun.reporting.figures.style import MUTED, add_legend, method_styles, panels, short, styled

_CONTROL_STYLE: dict[str, Any] = {"color": MUTED, "linestyle": "--", "linewidth": 1}
# Values that span more than this factor go on a logarithmic axis.
_LINEAR_SPAN = 20


def _text(value: Any) -> str:
    return (
        value if isinstance(value, str) else f"{value:g}" if isinstance(value, float) else json.dumps(value)
    )


def _positions(values: list[Any]) -> tuple[dict[str, float], str]:
    """Where each value lies along the axis, by its text, and the axis's scale."""
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        is_wide = min(values) > 0 and max(values) > _LINEAR_SPAN * min(values)
        return {_text(value): value for value in sorted(values)}, "log" if is_wide else "linear"
    return {text: place for place, text in enumerate(dict.fromkeys(map(_text, values)))}, "linear"


def _lines_of(scores: list[Score], parameter: str) -> dict[Score, str]:
    """The curve that each score lies on: one for each setting of the other swept parameters.

    If two experiments have results for one point, each experiment gets curves of its own.
    """

    def line(score: Score) -> str:
        others = [f"{name}={_text(value)}" for name, value in score.method.sweep.items() if name != parameter]
        return ", ".join(others) or str(score.method.sweep_of)

    points = {(score.column, line(score), _text(score.method.sweep[parameter])) for score in scores}
    if len(points) == len(scores):
        return {score: line(score) for score in scores}
    return {score: f"{line(score)} ({score.plan.baseline or score.folder})" for score in scores}


def _draw(axis: Axes, points: list[tuple[float, Score]], style: dict[str, Any]) -> None:
    points = sorted(points, key=lambda point: point[0])
    places = [place for place, _ in points]
    means = [score.value.mean if score.value and score.complete else np.nan for _, score in points]
    reaches = np.abs(np.transpose([score.interval for _, score in points]) - means)
    axis.errorbar(places, means, reaches, elinewidth=0.7, capsize=2, markersize=5, **style)


@styled()
def _sweep_figure(table: ComparisonTable, scores: list[Score], parameter: str) -> Figure:
    positions, scale = _positions([score.method.sweep[parameter] for score in scores])
    lines = _lines_of(scores, parameter)
    styles = method_styles(list(dict.fromkeys(lines.values())))
    columns = [column for column in table.columns if any(score.column == column for score in scores)]
    figure, axes = panels(len(columns), most_columns=3 if len(columns) < 10 else 4)
    legend = dict(styles)
    for axis, column in zip(axes, columns, strict=True):
        for line, style in styles.items():
            on_line = [score for score in scores if (score.column, lines[score]) == (column, line)]
            if on_line:
                _draw(
                    axis,
                    [(positions[_text(score.method.sweep[parameter])], score) for score in on_line],
                    style,
                )
        control = table.scores.get((table.control or "", column))
        if control and control.value and control.complete and control not in scores:
            axis.axhline(control.value.mean, **_CONTROL_STYLE)
            legend[control.row] = _CONTROL_STYLE
        axis.set(xscale=scale, title=short(column))
        axis.set_xticks(list(positions.values()), list(map(short, positions)))
        axis.minorticks_off()
        axis.yaxis.set_major_formatter(lambda value, _: f"{table.scale * value:.6g}")
        if sum(map(len, positions)) > 24:
            axis.tick_params(axis="x", labelrotation=45)
    figure.supxlabel(short(parameter), fontsize=10)
    figure.supylabel(f"{table.title}, with 95% intervals", fontsize=10)
    add_legend(figure, legend)
    return figure


def sweep_figures(table: ComparisonTable) -> Iterator[tuple[str, Figure]]:
    """A figure for each swept parameter of each method, with a name that says which."""
    sweeps: dict[tuple[str, str], list[Score]] = {}
    for score in table.scores.values():
        for parameter in score.method.sweep if score.column in table.columns else ():
            sweeps.setdefault((str(score.method.sweep_of), parameter), []).append(score)
    for (method, parameter), scores in sweeps.items():
        if any(score.complete for score in scores):
            yield f"{method}-{parameter}", _sweep_figure(table, scores, parameter)
