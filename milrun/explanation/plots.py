"""An explanation's tables as figures, with a panel for each class. What is not named is grey."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from milrun.explanation.tables import SHARE, Explanation
from milrun.reporting.figures.style import (
    BLUE,
    INK,
    MUTED,
    add_legend,
    method_styles,
    rendered,
    short,
    styled,
)

_MOST_ROWS, _MOST_PANELS, _MOST_COLUMNS = 15, 12, 2
_GREY = "#a9b2bc"


def plots(explanation: Explanation) -> Iterator[tuple[str, bytes]]:
    """The name of each table that has a figure, and that as PNG."""
    subject = "word" if explanation.is_by_word else "feature"
    figures = {
        "reliance": (
            "What the predictions rely on",
            _intervals("feature", "reliance", "Correlation with the target lost by shuffling"),
        ),
        "differences": (
            f"How key instances differ, by {subject}",
            _intervals("feature", "difference", "Key instances less the rest, in standard deviations"),
        ),
        "kinds": ("Kinds of key instance", _shares),
        "by": (
            f"Scores by {short(str(explanation.by_column))}",
            _intervals("value", "difference", "Mean evidence less that of the other instances"),
        ),
    }
    for name, (title, draw) in figures.items():
        if (table := getattr(explanation, name)) is not None:
            yield name, rendered(_figure(table, title, draw), "png")


@styled()
def _figure(table: pd.DataFrame, title: str, draw: Callable[[Axes, pd.DataFrame], None]) -> Figure:
    parts = list(table.groupby("class", sort=False)) if "class" in table else [("", table)]
    if len(parts) > _MOST_PANELS:
        title, parts = f"{title}: {_MOST_PANELS} of {len(parts)} classes", parts[:_MOST_PANELS]
    columns = min(len(parts), _MOST_COLUMNS)
    rows, longest = -(-len(parts) // columns), min(_MOST_ROWS, max(len(part) for _, part in parts))
    line = 0.6 if draw is _shares else 0.25
    figure = Figure(figsize=(6.6 * columns, 0.6 + rows * (0.9 + line * longest)), layout="constrained")
    for place, (name, part) in enumerate(parts, 1):
        axis = figure.add_subplot(rows, columns, place)
        draw(axis, part.head(_MOST_ROWS))
        axis.set_title(short(str(name)))
    if draw is _shares:
        add_legend(figure, method_styles(_cohorts(table)), "lower", linestyle="")
    figure.suptitle(title, fontsize=11)
    return figure


def _label_rows(axis: Axes, labels: list[str], is_named: pd.Series) -> None:
    axis.set_yticks(range(len(labels)), labels)
    axis.set_ylim(len(labels) - 0.5, -0.5)
    for label, named in zip(axis.get_yticklabels(), is_named, strict=True):
        label.set_color(INK if named else MUTED)


def _intervals(label: str, value: str, meaning: str) -> Callable[[Axes, pd.DataFrame], None]:
    def draw(axis: Axes, part: pd.DataFrame) -> None:
        rows, colours = np.arange(len(part)), np.where(part["named"], BLUE, _GREY).tolist()
        axis.axvline(0, color=MUTED, linewidth=0.8)
        axis.scatter(part[value], rows, c=colours, zorder=3)
        # A wide interval runs off the edge, so that it does not squeeze the others.
        reach = 3 * np.abs(np.nan_to_num(part[value])).max() or 1
        axis.hlines(rows, part["low"].clip(-reach), part["high"].clip(upper=reach), colors=colours)
        axis.set_xlim(*np.clip(axis.get_xlim(), -reach, reach))
        axis.set_xlabel(meaning)
        _label_rows(axis, [short(name) for name in part[label]], part["named"])

    return draw


def _cohorts(table: pd.DataFrame) -> list[str]:
    return [name.removeprefix(SHARE) for name in table if name.startswith(SHARE)]


def _shares(axis: Axes, part: pd.DataFrame) -> None:
    styles = method_styles(_cohorts(part))
    for offset, (name, style) in zip(
        np.linspace(-0.3, 0.3, len(styles) + 2)[1:], styles.items(), strict=False
    ):
        rows, opacity = np.arange(len(part)) + offset, np.where(part["named"], 1, 0.35).tolist()
        axis.scatter(
            part[SHARE + name], rows, c=style["color"], marker=style["marker"], alpha=opacity, clip_on=False
        )
    axis.set(xlim=(0, None), xlabel="Mean share of a bag's instances")
    axis.xaxis.set_major_formatter(PercentFormatter(1))
    labels = [
        "\n".join([f"Kind {row.kind}", *map(short, row.marks.split(", ")[:2])]).strip()
        for row in part.itertuples()
    ]
    _label_rows(axis, labels, part["named"])
