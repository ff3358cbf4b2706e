"""The MILDS paper's figures, drawn anew."""

import numpy as np
from matplotlib.figure import Figure

from milrun.data.bagset import BagSet
from milrun.data.catalogue.loading import load_dataset
from milrun.methods.core.catalogue import method_class
from milrun.papers.core.table import method_title
from milrun.papers.milds.tables import NOISE_METHODS, noise_accuracies
from milrun.reporting.figures.style import (
    BLUE,
    INK,
    MUTED,
    PALETTE,
    RED,
    add_legend,
    method_styles,
    panels,
    scatter,
    styled,
)
from milrun.reporting.measurements import Measured
from tools.papers.drawing import FAINT, labelled_instances


@styled()
def milds_figure_1(data: BagSet) -> Figure:
    """The toy bags, and the clusters and prototypes that MILDS finds in them."""
    model = method_class("milds")(scaling="none", random_state=0).fit(data.bags, data.y)
    points, is_key, in_positive_bag = labelled_instances(data)
    figure, (raw, selection) = panels(2)
    for members, colour in ((in_positive_bag, BLUE), (~in_positive_bag, RED)):
        scatter(raw, points[members & is_key], s=28, marker="+", color=colour, linewidths=1.1)
        scatter(raw, points[members & ~is_key], s=20, facecolors="none", edgecolors=colour)
    raw.set_title("(a) Positive bags in blue, negative bags in red")

    scatter(selection, points[is_key], s=28, marker="+", color=MUTED, linewidths=1.1)
    scatter(selection, points[~is_key], s=20, facecolors="none", edgecolors=FAINT)
    for place, cluster in enumerate(model.clusters_):
        members = np.array([data.bags[bag][instance] for bag, instance in cluster])
        scatter(selection, members, s=24, color=PALETTE[place % len(PALETTE)])
    prototypes = np.array([data.bags[bag][instance] for bag, instance in model.prototype_indices_])
    scatter(selection, prototypes, s=85, marker="s", facecolors="none", edgecolors=INK)
    selection.set_title("(b) Dominant sets in colour, and the prototypes")
    markers = {"Positive instance": "+", "Negative instance": "o", "Prototype": "s"}
    add_legend(
        figure,
        {name: {"marker": marker} for name, marker in markers.items()},
        color=INK,
        fillstyle="none",
        linestyle="",
    )
    return figure


@styled()
def milds_figure_5(measured: Measured) -> Figure | None:
    """Accuracy against label noise, or None without a complete cell."""
    figure, (axis,) = panels(1)
    styles = method_styles([method_title(method) for method in NOISE_METHODS])
    for place, (method, style) in enumerate(zip(NOISE_METHODS, styles.values(), strict=True)):
        cells = [
            (100 * level, cell.mean, cell.error)
            for level, cell in noise_accuracies(measured, method).items()
            if cell.complete
        ]
        if cells:
            levels, means, errors = np.transpose(cells)
            # A small shift keeps the methods' error bars apart.
            axis.errorbar(levels + 0.15 * (place - 1.5), means, errors, elinewidth=0.7, markersize=5, **style)
    axis.set(xlabel="Training labels flipped (%)", ylabel="Bag accuracy (%), ± one standard error")
    axis.set_title("Historical buildings against Horses")
    add_legend(figure, styles)
    return figure if axis.has_data() else None


FIGURES = {
    "milds-figure-1": lambda _: milds_figure_1(load_dataset("gaussians")),
    "milds-figure-5": lambda experiments: milds_figure_5(experiments["milds_noise"]),
}
