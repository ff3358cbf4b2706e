"""How a data set was understood, for people to check."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.bagset import BagSet
from milrun.data.read_options import remedy


def describe(data: BagSet) -> str:
    """Aligned lines with the layout, columns, counts, bag sizes and positive class."""
    sizes = [bag.shape[0] for bag in data.bags]
    title = "/".join(part for part in (data.name, data.problem) if part)
    facts = {"Data set": title, **{key[:1].upper() + key[1:]: text for key, text in data.details.items()}}
    facts |= {
        "Instances are": facts.pop("Features", ""),
        "Bags": str(len(data)),
        "Instances": str(data.n_instances),
        "Features": _features(data),
        "Encoder": data.encoder or "",
        "Bag sizes": f"{min(sizes)} to {max(sizes)}, median {np.median(sizes):g}" if sizes else "",
        "Bag ids": abridged(data.bag_ids),
        **_values(data),
        **_labels(data),
        "Covariates": _covariates(data),
        "Positive class": _positive(data),
        "Instance labels": _instance_labels(data),
        "Positions": "" if data.positions is None else f"x and y of every instance{_patches(data)}",
        "Groups": "" if data.groups is None else str(len(np.unique(data.groups))),
        "Given folds": "" if data.folds is None else _counts(data.folds),
    }
    width = max(map(len, facts)) + 2
    return "\n".join(f"{key + ':':<{width}}{_printable(text)}" for key, text in facts.items() if text)


def _patches(data: BagSet) -> str:
    if data.patch_sizes is None:
        return ""
    sides = ["unknown" if np.isnan(side) else f"{side:g}" for side in np.unique(data.patch_sizes)]
    return f", in {data.position_unit}s; a patch's side is {abridged(sides, most=4)}"


def abridged(names: Sequence[Any] | np.ndarray, most: int = 8) -> str:
    shown = names if len(names) <= most else [*names[: most - 2], "...", names[-1]]
    return ", ".join(str(name) for name in shown)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _features(data: BagSet) -> str:
    names = f" ({abridged(data.feature_names)})" if data.feature_names else ""
    storage = ", sparse" if data.bags and sparse.issparse(data.bags[0]) else ""
    return f"{data.n_features}{names}{storage}"


def _values(data: BagSet) -> dict[str, str]:
    low, high, total, missing = np.inf, -np.inf, 0.0, 0
    for bag in data.bags.as_read:
        values = np.asarray(bag.data if sparse.issparse(bag) else bag)
        gaps = np.isnan(values)
        known = values[~gaps] if gaps.any() else values
        missing += values.size - known.size
        implicit_zeros = values.size < bag.shape[0] * bag.shape[1]
        extremes = [0.0] * implicit_zeros + ([float(known.min()), float(known.max())] if known.size else [])
        low, high = min([low, *extremes]), max([high, *extremes])
        with np.errstate(over="ignore", invalid="ignore"):
            total += known.sum(dtype=float)
    if data.bags.steps.takes == "rows" and data.bags.raw:
        missing = sum(int(np.isnan(bag).sum()) for bag in data.bags.raw)
    return {
        "Values": f"{low:g} to {high:g}, sum {total:.10g}" if low <= high else "",
        "Missing values": f"{missing}, to be imputed from the training bags" if missing else "",
    }


def _labels(data: BagSet) -> dict[str, str]:
    if data.y is None:
        return {"Classes": "none (unlabelled)"}
    if data.target_kind == "number":
        return {"Target": f"a number, {_spread(data.y)}"}
    if data.target_kind == "survival":
        n_events = int(data.y["event"].sum())
        return {
            "Target": f"a survival time, {_spread(data.y['time'])}",
            "Events": f"{n_events} of {len(data)} bags; the other {len(data) - n_events} are censored",
        }
    if data.label_names is None:
        return {"Classes": _counts(data.y)}
    names = np.array(data.label_names)[np.nonzero(data.y)[1]]
    return {"Labels": _counts(names), "Labels per bag": f"{data.y.sum(axis=1).mean():.2f} on average"}


def _spread(values: np.ndarray) -> str:
    return f"{values.min():g} to {values.max():g}, median {np.median(values):g}"


def _covariates(data: BagSet) -> str:
    described = []
    for name, values in () if data.covariates is None else data.covariates.items():
        known = values.dropna()
        is_number = values.dtype.kind in "iuf" and len(known)
        held = _spread(known.to_numpy()) if is_number else abridged(sorted(set(map(str, known))), most=6)
        gaps = f"{len(values) - len(known)} missing" if len(known) < len(values) else ""
        described.append(f"{name} ({'; '.join(filter(None, [held, gaps]))})")
    return abridged(described, most=12)


def _counts(values: np.ndarray) -> str:
    counts = sorted(Counter(np.asarray(values).tolist()).items())
    return abridged([f"{value} ({count} bag{'s' * (count != 1)})" for value, count in counts], most=25)


def _positive(data: BagSet) -> str:
    if data.positive_label is None:
        return ""
    if not getattr(data.target, "doubt", ""):
        return str(data.positive_label)
    choice = remedy("positive", "|".join(map(str, np.unique(np.asarray(data.y)))))
    return f"the names do not tell, so held-out training bags will; or settle it with {choice}"


def _instance_labels(data: BagSet) -> str:
    if data.instance_labels is None:
        return "none"
    labels = np.concatenate(data.instance_labels)
    keys, known = int((labels == 1).sum()), int((labels >= 0).sum())
    unknown = f", {len(labels) - known} unlabelled" if known < len(labels) else ""
    if data.is_multi_label:
        return f"{known} labelled{unknown}"
    return f"{keys} key instances ({keys / max(known, 1):.1%}){unknown}"
