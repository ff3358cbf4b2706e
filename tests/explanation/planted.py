"""Bags with a known answer: key instances are high in f2 and f5, and the other features are noise."""

from dataclasses import replace

import numpy as np
import pandas as pd

from milrun.data.bagset import BagSet

PLANTED = {"f2", "f5"}


def bags_with(counts, seed, size=20, n_features=10, **known):
    """`counts` has, for each set of features, how many instances of each bag are high in them."""
    rng, n_bags = np.random.default_rng(seed), len(next(iter(counts.values())))
    values, kind = (
        rng.normal(size=(n_bags, size, n_features)),
        rng.choice(["a", "b", "c"], (n_bags, size)).astype("U9"),
    )
    start = np.zeros(n_bags, dtype=int)
    for number, (columns, count) in enumerate(counts.items(), 1):
        is_key = (np.arange(size) >= start[:, None]) & (np.arange(size) < (start + count)[:, None])
        values[..., columns] += 4 * is_key[..., None]
        kind[is_key], start = f"planted {number}", start + count
    return BagSet(
        bags=list(values),
        bag_ids=np.array([f"bag{number}" for number in range(n_bags)]),
        feature_names=[f"f{number}" for number in range(n_features)],
        annotations=pd.DataFrame({"type": kind.ravel()}),
        **known,
    )


def two_classes(seed, n_bags=80, n_keys=3, **options):
    is_ill = np.arange(n_bags) % 2
    return bags_with(
        {(2, 5): n_keys * is_ill}, seed, y=np.array(["healthy", "ill"])[is_ill], pos_label="ill", **options
    )


def shuffled(data, seed):
    return replace(data, y=np.random.default_rng(seed).permutation(data.y))


def named(table, column="feature"):
    return set(table.loc[table["named"], column])


def names_anything(found):
    tables = (found.reliance, found.differences, found.kinds, found.by)
    return any(table["named"].any() for table in tables if table is not None)
