"""Seeds, samples of bags and label noise, all repeatable."""

import hashlib
import json
from typing import Any

import numpy as np

from milrun.methods.core.hold_outs import codes_by_appearance, lasting_generator


def derive_seed(*parts: object) -> int:
    """A seed that depends on the named parts alone, never on the order in which work is done."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts, default=str).encode()).digest()[:4]) >> 1


def sample_bags(y: Any, per_class: int, seed: int) -> np.ndarray:
    """Sorted positions of at most `per_class` bags of each class, or of each label of a 0/1 matrix."""
    if np.ndim(y) == 2:
        shuffled = lasting_generator(seed).permutation(len(y))
        members = [shuffled[label[shuffled] > 0] for label in np.asarray(y).T]
        return np.unique(np.concatenate([each[:per_class] for each in (shuffled, *members)]))
    codes = codes_by_appearance(y)
    shuffled = lasting_generator(seed).permutation(len(codes))
    return np.sort(np.concatenate([shuffled[codes[shuffled] == code][:per_class] for code in set(codes)]))


def flip_labels(y: Any, share: float, seed: int) -> np.ndarray:
    """A copy in which that share of each class, to the nearest bag, has another class's label."""
    y = np.asarray(y)
    codes = codes_by_appearance(y)
    labels = y[np.unique(codes, return_index=True)[1]]
    generator = lasting_generator(seed)
    # Drawn for all bags at once, so that a higher share flips the same bags and some more.
    shuffled = generator.permutation(len(y))
    others = (codes + generator.randint(1, len(labels), len(y))) % len(labels)
    noisy = y.copy()
    for code in range(len(labels)):
        members = shuffled[codes[shuffled] == code]
        flipped = members[: int(share * len(members) + 0.5 + 1e-9)]
        noisy[flipped] = labels[others[flipped]]
    return noisy
