"""Charts of an experiment's results. Each is one small panel, so that a page can flow them to its width."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from scipy import stats

from milrun.reporting.figures.style import BLUE, MUTED, RED, Styles, short, styled

# Of the axes alone. Saving adds room for the labels, in half the time that a layout engine takes.
_PANEL_INCHES = (2.65, 2.35)
# Beyond this, points are drawn as one picture, since a page with so many shapes is slow.
_MOST_SHAPES = 1000


def _panel(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=_PANEL_INCHES)
    return figure, figure.add_axes((0, 0, 1, 1), title=short(title), xlabel=across, ylabel=up)


@styled()
def legend(styles: Styles, *, lines: bool) -> Figure:
    """The methods' colours, with their lines or else their markers."""
    shown: dict = {"marker": "", "linewidth": 2} if lines else {"linestyle": "", "markersize": 7}
    figure = Figure(figsize=(0.1, 0.1))
    handles = [Line2D([], [], **(style | shown)) for style in styles.values()]
    # The space keeps Matplotlib from hiding a label that starts with an underscore.
    figure.legend(handles, [f" {short(label)}" for label in styles], loc="center", handletextpad=0.3)
    return figure


@styled()
def precision_recall(
    title: str, recall: np.ndarray, curves: Mapping[str, np.ndarray], styles: Styles
) -> Figure:
    """`curves` holds each method's precision at each recall."""
    figure, axis = _panel(title, "Recall", "Precision")
    for method, precision in curves.items():
        axis.plot(recall, precision, linewidth=1.4, markersize=0, **styles[method])
    axis.set(xlim=(0, 1), ylim=(0, 1.03))
    return figure


@styled()
def score_against_time(
    title: str, points: Mapping[str, tuple[float, float]], score: str, styles: Styles
) -> Figure:
    """`points` holds each method's (seconds, score)."""
    figure, axis = _panel(title, "Seconds for one fit and its predictions", score)
    seconds = [max(time, 1e-5) for time, _ in points.values()]
    for time, (method, (_, value)) in zip(seconds, points.items(), strict=True):
        axis.plot(time, value, markersize=8, **styles[method])
    axis.set(xscale="log", xlim=(min(seconds) / 2.5, max(seconds) * 2.5))
    axis.margins(y=0.15)
    if max(seconds) < 20 * min(seconds):
        axis.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.xaxis.set_minor_formatter(NullFormatter())
    return figure


@styled()
def predicted_against_true(title: str, true: np.ndarray, predicted: np.ndarray) -> Figure:
    figure, axis = _panel(title, "True value", "Predicted value")
    axis.scatter(
        true, predicted, s=14, color=BLUE, alpha=0.55, linewidths=0, rasterized=len(true) > _MOST_SHAPES
    )
    both = np.concatenate([true, predicted[np.isfinite(predicted)]])
    padding = 0.05 * (np.ptp(both) or 1)
    limits = both.min() - padding, both.max() + padding
    axis.plot(limits, limits, color=MUTED, linewidth=0.8)
    axis.set(xlim=limits, ylim=limits, aspect="equal")
    return figure


@styled()
def kaplan_meier(title: str, event: np.ndarray, time: np.ndarray, is_high: np.ndarray) -> Figure:
    """The share of each risk group that is still without the event. A tick is a censored bag."""
    figure, axis = _panel(title, "Time", "Share without the event")
    for name, members, colour in (("Low risk", ~is_high, BLUE), ("High risk", is_high, RED)):
        if not members.any():
            continue
        curve = stats.ecdf(stats.CensoredData.right_censored(time[members], ~event[members])).sf
        label = f"{name}: {members.sum()} bags, {event[members].sum()} events"
        axis.step([0, *curve.quantiles], [1, *curve.probabilities], where="post", color=colour, label=label)
        censored = np.unique(time[members & ~event])
        axis.plot(censored, curve.evaluate(censored), "|", color=colour, markersize=7, markeredgewidth=0.7)
    axis.set(xlim=(0, None), ylim=(0, 1.03))
    axis.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17))
    return figure
