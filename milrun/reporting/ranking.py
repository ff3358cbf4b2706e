"""Ranking methods over problems when some results are missing, and wording the tests."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from milrun.evaluation.measures import Measure
from milrun.evaluation.statistics import LEVEL, Comparison, can_differ
from milrun.reporting.sheets import p_text

Problem = TypeVar("Problem", bound=Hashable)


def largest_block(
    finished: Mapping[Problem, Sequence[str]], must_have: str | None = None
) -> tuple[list[str], list[Problem]]:
    """Two or more methods, and problems that they all finished, with as many cells as can be had.

    `finished` lists each problem's methods. Only the sets of problems that some method finished are tried.
    """
    methods = list(dict.fromkeys(method for names in finished.values() for method in names))
    blocks = []
    for leader in methods:
        problems = [
            problem for problem, names in finished.items() if {leader, must_have or leader} <= set(names)
        ]
        members = [method for method in methods if all(method in finished[problem] for problem in problems)]
        if problems and len(members) > 1:
            blocks.append((members, problems))
    return max(blocks, key=lambda block: len(block[0]) * len(block[1]), default=([], []))


def comparable(means: np.ndarray, measure: Measure) -> np.ndarray:
    """(problems, methods) for ranks and tests: higher is better, and no problem outweighs by its units."""
    if measure.has_units:
        sizes = np.abs(means).mean(axis=1, keepdims=True)
        means = means / np.where(sizes > 0, sizes, 1)
    return means if measure.higher_is_better else -means


def can_separate(methods: int, pairs: int) -> bool:
    """Whether tests of every two methods, on so many problems or folds, could find any difference."""
    return can_differ(pairs, math.comb(methods, 2))


def diagram_caption(comparison: Comparison, problems: int) -> str:
    friedman = (
        "" if comparison.friedman_p is None else f"Friedman test (p: {p_text(comparison.friedman_p)}), then "
    )
    too_few = (
        ""
        if can_separate(len(comparison.ranks), problems)
        else (" The problems are too few for these tests to separate so many methods.")
    )
    return (
        f"Mean ranks over {problems} problems; 1 is best. A bar joins methods that do not differ "
        f"significantly. {friedman}Wilcoxon signed-rank tests with Holm's correction, two-sided, at level "
        f"{LEVEL}.{too_few}"
    )
