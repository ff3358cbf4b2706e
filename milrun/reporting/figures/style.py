"""The look that all figures share, and their way into PNG, SVG and PDF."""

import io
import math
import warnings
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from milrun.text import one_line

INK, MUTED, RULE = "#1f2933", "#66727f", "#d9dee4"
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d1491f"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", "#6b4fa3", "#8c6d31", "#404b57", "#9aa5b1")
MARKERS = "osD^vP*"
LINES = ("-", "--", ":", "-.")
LONGEST_LABEL = 36

Styles = dict[str, dict[str, Any]]

_VARYING_METADATA = {"png": ["Software"], "svg": ["Date", "Creator"], "pdf": ["CreationDate", "Creator"]}
_SETTINGS: Any = {
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9.5,
    "grid.color": "#edf0f3",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "milrun",
    "text.color": INK,
    # A label with dollar signs is text, not a formula.
    "text.parse_math": False,
    "text.usetex": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """milrun's look, whatever the user's matplotlibrc says. Serves as a decorator too."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # SVG keeps text as text, so the browser's fonts supply what Matplotlib's lack.
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        yield


def short(label: str) -> str:
    """A long label without its middle, since the rows of a sweep differ only at the end."""
    text, half = one_line(label), LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def method_styles(methods: Sequence[str], shown: Container[str] | None = None) -> Styles:
    """A colour, marker and line for each method, which stay distinct beyond the palette's length.

    Leaving out those that are not `shown` changes no other's.
    """
    return {
        method: {
            "color": PALETTE[place % len(PALETTE)],
            "marker": MARKERS[place % len(MARKERS)],
            "linestyle": LINES[place // len(PALETTE) % len(LINES)],
        }
        for place, method in enumerate(methods)
        if shown is None or method in shown
    }


def panels(count: int, most_columns: int = 4) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of panels, which are larger when there are few."""
    rows = math.ceil(count / most_columns)
    columns = math.ceil(count / rows)
    width, height = {1: (6.4, 4.2), 2: (4.8, 3.7), 3: (3.5, 3.1)}.get(columns, (2.7, 2.4))
    figure = Figure(figsize=(width * columns, height * rows + 0.7), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def scatter(axis: Axes, points: np.ndarray, **style: Any) -> None:
    axis.scatter(points[:, 0], points[:, 1], **style)


def add_legend(figure: Figure, styles: Styles, side: str = "upper", **overrides: Any) -> None:
    handles = [Line2D([], [], **(style | overrides)) for style in styles.values()]
    # The space keeps Matplotlib from hiding a label that starts with an underscore.
    labels = [f" {short(label)}" for label in styles]
    columns = int(figure.get_figwidth() / (0.5 + 0.07 * max(map(len, labels))))
    place: Any = f"outside {side} center"
    figure.legend(handles, labels, loc=place, ncols=max(1, columns), handletextpad=0.3)


@styled()
def rendered(figure: Figure, kind: Literal["png", "svg", "pdf"]) -> bytes:
    content = io.BytesIO()
    metadata = dict.fromkeys(_VARYING_METADATA[kind])
    figure.savefig(content, format=kind, dpi=150, metadata=metadata, bbox_inches="tight", facecolor="white")
    return content.getvalue()
