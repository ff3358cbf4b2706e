import pandas as pd

import milrun
from tools.papers.kid import figures


def test_the_kid_figures_show_every_instance_once():
    data = milrun.load_dataset("gaussians")
    negatives, keys = figures.kid_figure_1(data).axes[0].collections
    assert len(keys.get_offsets()) == sum(map(sum, data.instance_labels[:2]))
    assert len(keys.get_offsets()) + len(negatives.get_offsets()) == sum(map(len, data.bags[:2]))
    assert (
        sum(bar.get_height() for bar in figures.kid_figure_2(data, k=2).axes[0].patches) == data.n_instances
    )


def test_the_pool_figure_averages_the_classes_from_the_largest_pool_down():
    rows = [
        {
            "method": method,
            "keys": keys,
            "ties": "random",
            "pool": pool,
            "auc_pr": score + shift,
            "accuracy": 0.5,
        }
        for method in ("vf", "vfr")
        for keys, shift in (("distinct", 0), ("distinct", 0.25), ("recurring", 9))
        for pool, score in (("25", 0.75), ("all", 0.0), ("100", 0.25))
    ]
    line = figures.scene_pools(pd.DataFrame(rows)).axes[0].lines[0]
    assert (list(line.get_xdata()), list(line.get_ydata())) == (["all", "100", "25"], [0.125, 0.375, 0.875])
