"""The kinds of key instance: a few clusters, with their shares, their marks and their typical members."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from milrun.data.bagset import BagSet
from milrun.explanation.differences import differences
from milrun.explanation.question import Question
from milrun.explanation.sampling import Sample
from milrun.explanation.survey import Survey
from milrun.models.prediction_tables import content_columns, instance_ids

MOST_KINDS = 5
_AXES, _MOST_CLUSTERED, _FEWEST_IN_A_KIND = 10, 2000, 10
_FARTHEST = 5.0  # deviations; beyond it, a few outliers would take the clusters
_LEAST_WIDTH = 0.1  # of the mean variance, or a feature with few values would look like so many clusters
_N_MARKS, _N_MEMBERS = 4, 5


def kinds(
    question: Question, data: BagSet, sample: Sample, features: Survey, described: Survey
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The kinds and their members. They are found in `features` and told in `described`."""
    assert question.is_key is not None
    keys = np.flatnonzero(question.is_key[sample.place])
    points = _points(features, keys)
    cluster = _clusters(points)
    sizes = np.bincount(cluster, sample.weight[keys])
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    chosen = [np.isin(np.arange(len(sample.place)), keys[cluster == each]) for each in order]

    shares = np.column_stack([sample.summing(each).sum(axis=1) for each in chosen])
    found = question.agreement(shares)
    marks = [_marks(differences(question, described, sample, each, len(order))) for each in chosen]
    # On training bags a share proves nothing, since the model chose those instances by their bags' targets.
    is_real = np.array([bool(each) or not question.may_be_memorised for each in marks])
    table = pd.DataFrame(
        {"marks": marks, "share_of_keys": sizes[order] / sizes.sum()}
        | question.by_cohort(shares)
        | found.columns("correlation")
        | {"named": (found.low > 0) & is_real & question.is_answered},
        index=order,
    ).sort_values("named", ascending=False, kind="stable")
    table.insert(0, "kind", np.arange(len(order)) + 1)
    members = [
        {"kind": number} | _member(data, sample.bag[at], sample.row[at])
        for number, each in enumerate(table.index, 1)
        for at in _typical(points[cluster == each], keys[cluster == each], sample.bag)
    ]
    return table, pd.DataFrame(members)


def _points(features: Survey, keys: np.ndarray) -> np.ndarray:
    """The key instances along their main axes."""
    X = features.instances[keys]
    if not sparse.issparse(X):
        X = np.clip((X - features.summaries[:, 0].mean(axis=0)) / features.spread, -_FARTHEST, _FARTHEST)
    if min(X.shape) <= _AXES:
        return X.toarray() if sparse.issparse(X) else X
    with np.errstate(invalid="ignore", divide="ignore"):  # identical instances have no variance to share out
        axes = (TruncatedSVD if sparse.issparse(X) else PCA)(_AXES, random_state=0).fit(X[_some(len(keys))])
    return axes.transform(X)


def _some(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:_MOST_CLUSTERED]


def _clusters(points: np.ndarray) -> np.ndarray:
    """Gaussians of one shape, as many as the Bayesian information criterion asks for."""
    some = points[_some(len(points))]
    most = min(MOST_KINDS, len(some) // _FEWEST_IN_A_KIND, len(np.unique(some.round(6), axis=0)))
    if most < 2:
        return np.zeros(len(points), dtype=np.intp)
    width = _LEAST_WIDTH * some.var(axis=0).mean()
    settings = {"covariance_type": "tied", "reg_covar": width, "n_init": 3, "random_state": 0}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        mixtures = [GaussianMixture(count, **settings).fit(some) for count in range(1, most + 1)]
    return min(mixtures, key=lambda mixture: mixture.bic(some)).predict(points)


def _marks(table: pd.DataFrame) -> str:
    named = table[table["named"]].head(_N_MARKS)
    return ", ".join(f"{row.feature} {row.difference:+.1f}" for row in named.itertuples())


def _typical(points: np.ndarray, members: np.ndarray, bag_of: np.ndarray) -> np.ndarray:
    """Those nearest to the centre, no two of one bag."""
    nearest = members[np.argsort(np.linalg.norm(points - points.mean(axis=0), axis=1), kind="stable")]
    return nearest[np.sort(np.unique(bag_of[nearest], return_index=True)[1])][:_N_MEMBERS]


def _member(data: BagSet, bag: int, row: int) -> dict[str, Any]:
    content = {name: column[row] for name, column in content_columns(data, bag).items()}
    return {"bag_id": data.bag_ids[bag], "instance_id": instance_ids(data, bag)[row]} | content
