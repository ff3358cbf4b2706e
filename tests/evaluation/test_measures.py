"""The table of measures, as docs/development.md tells one to extend it."""

import re
from pathlib import Path

import numpy as np
import pytest

from milrun.data.targets import target_of
from milrun.evaluation.measures import Measure
from milrun.evaluation.scoring import Answers, score


def test_the_manuals_example_is_a_row_that_scores():
    page = (Path(__file__).parents[2] / "docs" / "development.md").read_text(encoding="utf-8")
    names = {"Measure": Measure}
    exec(re.search(r"## Adding a measure.*?```python\n(.*?)```", page, re.DOTALL)[1], names)
    (row,) = names["_TABLE"]
    decisions = np.eye(2)[[[1, 0, 1, 0]]]
    answers = Answers.of_decisions(target_of([0, 1]), np.array([1, 1, 0, 0]), decisions)
    assert score(row, answers) == pytest.approx([1 / 3])
