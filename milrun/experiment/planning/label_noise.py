"""Label noise: each level is a problem of its own, with the same folds and some wrong training labels."""

from dataclasses import replace

from milrun.data.targets.target import Target
from milrun.errors import MilrunError
from milrun.evaluation.splits import derive_seed, flip_labels
from milrun.experiment.running.fold import Fold


def problem_name(problem: str, label_noise: float | None) -> str:
    """A problem's name at one level of noise, as the `problem` column holds it."""
    return problem if label_noise is None else f"{problem} noise={label_noise:g}".strip()


def variants(problem: str, levels: list[float] | None, quick: bool) -> dict[str, float]:
    """{name: share of labels to flip}. A quick run takes the first level and the last."""
    if not levels:
        return {problem: 0}
    return {
        problem_name(problem, level): level or 0 for level in ([levels[0], levels[-1]] if quick else levels)
    }


def noisy_folds(folds: list[Fold], target: Target, share: float) -> list[Fold]:
    if not share:
        return folds
    if not target.is_among(["classes"]):
        raise MilrunError("`label_noise` is for bags with one label each.")
    return [
        replace(
            fold, training_labels=flip_labels(fold.training_labels, share, derive_seed(fold.seed, "noise"))
        )
        for fold in folds
    ]
