"""The KID paper's figures, drawn anew, and the study of how often scene images recur."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA
from sklearn.manifold import smacof

from milrun.data.bagset import BagSet
from milrun.data.catalogue.loading import load_dataset
from milrun.methods.core.catalogue import method_class
from milrun.papers.core.published import published
from milrun.papers.core.table import method_title
from milrun.papers.kid.cells import AVERAGE, SCENES
from milrun.reporting.figures.style import (
    BLUE,
    INK,
    MUTED,
    RED,
    add_legend,
    method_styles,
    panels,
    scatter,
    styled,
)
from tools.papers.drawing import FAINT, labelled_instances

NEIGHBOURS = 5
POOL_STUDY = Path(__file__).with_name("scene_pools.csv")
_POOL_PANELS = (
    ("vf", "auc_pr", "kid-5", "key-instance AUC-PR"),
    ("vf", "accuracy", "kid-7", "bag accuracy"),
    ("vfr", "auc_pr", "kid-5", "key-instance AUC-PR"),
)


@styled()
def kid_figure_1(data: BagSet) -> Figure:
    """Multi-dimensional scaling of the first two bags, with the neighbour links among key instances."""
    instances, is_key, _ = labelled_instances(data.subset([0, 1]))
    distances = squareform(pdist(instances))
    start = PCA(2, svd_solver="full").fit_transform(instances)
    points = smacof(distances, init=start, n_init=1, eps=1e-6, normalized_stress=False)[0]
    np.fill_diagonal(distances, np.inf)
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, :NEIGHBOURS]

    figure, (axis,) = panels(1)
    for citer in np.flatnonzero(is_key):
        for cited in neighbours[citer][is_key[neighbours[citer]]]:
            arrow = {"arrowstyle": "-|>", "color": MUTED, "linewidth": 0.7, "shrinkA": 4, "shrinkB": 4}
            axis.annotate("", points[cited], points[citer], arrowprops=arrow)
    scatter(axis, points[~is_key], s=20, facecolors="none", edgecolors=BLUE)
    scatter(axis, points[is_key], s=38, color=RED, marker="D", zorder=4)
    axis.set(title=f"The first {len(points)} instances of {data.problem}, by multi-dimensional scaling")
    axis.set(xticks=[], yticks=[])
    axis.set_aspect("equal", adjustable="datalim")
    axis.set_xlabel(
        f"Arrow: from a key instance to another among its {NEIGHBOURS} nearest in the original space"
    )
    legend = {
        "Key instance": {"color": RED, "marker": "D"},
        "Negative instance": {"color": BLUE, "marker": "o", "fillstyle": "none"},
    }
    add_legend(figure, legend, linestyle="")
    return figure


@styled()
def kid_figure_2(data: BagSet, k: int) -> Figure:
    """The voting scores in the first round of iterative rejection."""
    model = method_class("vf")(k=k, random_state=0).fit(data.bags, data.y)
    scores = np.concatenate(model.first_round_scores_)
    _, is_key, in_positive_bag = labelled_instances(data)
    groups = {
        "In negative bag": (~in_positive_bag, BLUE),
        "Other, in positive bag": (in_positive_bag & ~is_key, FAINT),
        "Key instance": (is_key, RED),
    }
    figure, (axis,) = panels(1)
    axis.hist(
        [scores[members] for members, _ in groups.values()],
        bins=np.linspace(-1, 1, 21).tolist(),
        stacked=True,
        color=[colour for _, colour in groups.values()],
        rwidth=0.9,
    )
    axis.set(xlabel="Voting score c(I)", ylabel="Instances")
    axis.set_title(f"First round of iterative rejection on {data.problem}, k = {k}")
    add_legend(figure, {name: {"color": colour} for name, (_, colour) in groups.items()}, linewidth=7)
    return figure


@styled()
def scene_pools(study: pd.DataFrame) -> Figure:
    """Scores against the size of the pool that the other images are drawn from, for each order of ties."""
    study = study[study["keys"] == "distinct"]
    pools = ["all", *sorted(set(study["pool"]) - {"all"}, key=int, reverse=True)]
    styles = method_styles(list(dict.fromkeys(["random", "positive-first", *study["ties"]])))
    figure, axes = panels(len(_POOL_PANELS))
    for axis, (method, measure, table, label) in zip(axes, _POOL_PANELS, strict=True):
        means = study[study["method"] == method].pivot_table(measure, "pool", "ties").reindex(pools)
        for ties in means.columns:
            axis.plot(pools, means[ties], markersize=5, **styles[ties])
        if printed := published(table, SCENES, AVERAGE, method, measure):
            axis.axhline(printed.value, color=INK, linestyle="--", linewidth=0.9)
        axis.set(ylim=(0, 1.03), title=f"{method_title(method)}: {label}")
    figure.supxlabel("Images a class in the pool that the other instances are drawn from", fontsize=10)
    legend = {f"{ties} ties": style for ties, style in styles.items()}
    add_legend(figure, legend | {"published": {"color": INK, "linestyle": "--", "linewidth": 0.9}})
    return figure


FIGURES = {
    "kid-figure-1": lambda _: kid_figure_1(load_dataset("mit_scene", "coast")),
    "kid-figure-2": lambda _: kid_figure_2(load_dataset("reuters", "comp.graphics"), k=2),
    "kid-scene-pools": lambda _: scene_pools(pd.read_csv(POOL_STUDY, dtype={"pool": str})),
}
