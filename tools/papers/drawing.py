"""What the papers' own figures share."""

import numpy as np

from milrun.data.bagset import BagSet

FAINT = "#c3cbd4"


def labelled_instances(data: BagSet) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All instances, whether each is a key instance, and whether its bag is positive."""
    assert data.instance_labels is not None
    in_positive_bag = np.repeat(data.y == data.positive_label, [len(truth) for truth in data.instance_labels])
    return np.vstack(data.bags), np.concatenate(data.instance_labels) == 1, in_positive_bag
