"""How VF and VFr on the scenes depend on recurring images and on the order of tied distances.

The KID paper states neither. This is a search for conditions that give its figures, so it looks at three
of the eight classes only, and at other bags than those of `configs/kid_scene.yaml`. Nothing is tuned:
s = 1, k = 2, C = 8 and the default gamma, over five folds. It writes `scene_pools.csv` beside itself.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from milrun import load_dataset
from milrun.data.bagset import BagSet
from milrun.data.catalogue.scenes import KEYS_PER_BAG, SceneBags, distinct_pools
from milrun.methods.core.sweep import Sweep
from milrun.methods.core.training import TrainingSet
from milrun.methods.voting.vf import VF
from milrun.methods.voting.vfr import VFr

PROBLEMS = ("coast", "insidecity", "opencountry")
POOLS = ("all", 100, 75, 50, 25)
TIE_ORDERS = ("random", "positive-first", "negative-first", "mixed-bags")
MEASURES = ["precision", "recall", "auc_pr", "accuracy"]
FOLDS = 5
SEED = 1


@dataclass(kw_only=True, repr=False, eq=False)
class TiedVF(VF):
    """VF with two more tie orders: those of files with the negative bags first, and with mixed bags."""

    def _in_tie_order(self, train: TrainingSet, shuffled: np.ndarray) -> np.ndarray:
        ranks = {"negative-first": train.y, "mixed-bags": self._rng(7).permutation(len(train.y))}
        if self.ties not in ranks:
            return super()._in_tie_order(train, shuffled)
        return shuffled[np.argsort(ranks[self.ties][train.bags.bag_of[shuffled]], kind="stable")]


@dataclass(kw_only=True, repr=False, eq=False)
class TiedVFr(TiedVF, VFr):
    id = "vfr"


def draw_bags(problem: str, pool: Any, keys: str) -> SceneBags:
    """With recurring keys, each positive bag draws its key images from a pool too."""
    size = None if pool == "all" else pool
    options = {"construction": "recurring", "pool": size} if size else {}
    data = cast(SceneBags, load_dataset("mit_scene", problem, seed=SEED, **options))
    if keys == "distinct":
        return data
    random, is_key = np.random.RandomState(SEED), data.images.classes == problem
    key_pool = random.permutation(distinct_pools(is_key, data.images.first_copy)[0])[:size]
    members = [images.copy() for images in data.members]
    for images in members:
        if is_key[images].any():
            images[is_key[images]] = random.choice(key_pool, KEYS_PER_BAG, replace=False)
    return replace(data, members=members)


def score_tie_orders(model: VF, train: BagSet, test: BagSet) -> Iterator[dict[str, Any]]:
    truth, points = np.concatenate(test.instance_labels or []) == 1, [{"ties": ties} for ties in TIE_ORDERS]
    for row, fitted, bags in Sweep(model, train.bags, train.y, test.bags).fits(points):
        scores = fitted._instance_scores(bags)
        hits = np.sum(truth & (scores > 0))
        yield points[row] | {
            "precision": hits / max(1, np.sum(scores > 0)),
            "recall": hits / truth.sum(),
            "auc_pr": average_precision_score(truth, scores),
            "accuracy": np.mean((bags.bag_max(scores) > 0) == test.y),
        }


def study() -> pd.DataFrame:
    rows = []
    for keys, pool, problem in product(("distinct", "recurring"), POOLS, PROBLEMS):
        data = draw_bags(problem, pool, keys)
        for fold in range(FOLDS):
            held_out = np.arange(len(data)) % FOLDS == fold
            train, test = data.split(np.flatnonzero(~held_out), np.flatnonzero(held_out))
            for method in (TiedVF, TiedVFr):
                cell = {"method": method.id, "keys": keys, "pool": pool, "problem": problem}
                model = method(s=1, scaling="none", random_state=fold)
                rows += [cell | scores for scores in score_tie_orders(model, train, test)]
    return pd.DataFrame(rows).groupby(["method", "keys", "ties", "pool", "problem"], sort=False).mean()


def main() -> None:
    warnings.simplefilter("ignore")
    scores = study()
    scores.to_csv(Path(__file__).with_suffix(".csv"), float_format="%.3f")
    means = scores.groupby(["method", "keys", "ties", "pool"], sort=False).mean()
    cells = means[MEASURES].map("{:.2f}".format).agg(" / ".join, axis=1)
    print("Precision / recall / AUC-PR / bag accuracy, by the number of images a class in the pool\n")
    print(cells.unstack("pool")[list(POOLS)].reset_index().to_markdown(index=False))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
