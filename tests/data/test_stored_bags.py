"""The .npz files that a release wrote open whole. They are never regenerated."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from milrun import read_bags

STORED = Path(__file__).parents[1] / "stored" / "version-2" / "bags"
TEXTS = [["good day", "fine"], ["bad day"], ["so good", "=it is", "é"]]
COMMON = {
    "bags": [[[1.5, 0], [0, 2]], [[3, -4]], [[0, 0.25], [6, 0], [7, 8]]],
    "bag_ids": ["007", "7", "é"],
    "y": [1, 0, 1],
    **dict.fromkeys(("groups", "folds", "pos_label", "feature_names", "label_names")),
    **dict.fromkeys(("instance_ids", "instance_labels", "positions", "texts")),
}
CONTENTS = {
    "plain": {},
    "sparse": {},
    "unlabelled": {"y": None},
    "named": {
        "y": ["cracked", "sound", "cracked"],
        "pos_label": "cracked",
        "groups": ["p", "q", "p"],
        "folds": ["train", "test", "train"],
        "feature_names": ["width", "depth"],
        "instance_ids": [["a", "b"], ["a"], ["c", "d", "e"]],
        "instance_labels": [[0, 1], [0], [1, 1, 0]],
    },
    "three-classes": {"y": ["ash", "elm", "oak"], "folds": [2, 1, 2]},
    "several-labels": {
        "y": [[1, 0], [0, 0], [1, 1]],
        "label_names": ["sea", "sunset"],
        "instance_labels": [[0, -1], [-1], [1, 0, -1]],
    },
    "patches": {
        "positions": [[[0, 0], [256, 0]], [[0, 0]], [[0, 256], [256, 256], [512, 0]]],
        "instance_labels": [[1, -1], [0], [-1, 1, 0]],
    },
    "embedded-texts": {"texts": TEXTS},
    "raw-texts": {"texts": TEXTS},
}


def plain(value):
    if isinstance(value, list):
        return list(map(plain, value))
    return np.asarray(value.toarray() if sparse.issparse(value) else value).tolist()


@pytest.mark.parametrize("name", CONTENTS)
def test_stored_bags_open_whole(name):
    data, expected = read_bags(STORED / f"{name}.npz", labelled=name != "unlabelled"), COMMON | CONTENTS[name]
    if name == "raw-texts":
        assert "good" in data.feature_names
        del expected["bags"], expected["feature_names"]
    assert {field: plain(getattr(data, field)) for field in expected} == expected
    assert sparse.issparse(data.bags[0]) == (name in ("sparse", "raw-texts"))
