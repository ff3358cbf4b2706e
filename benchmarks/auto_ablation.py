"""What each part of `auto` adds: bag accuracy on development splits, with parts left out or replaced.

Run `python -m benchmarks.auto_ablation`. The packaged experiments split with seed 0, which is not used here.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.measuring import print_table, timed
from benchmarks.synthetic_bags import RECIPES
from milrun.data.bagset import BagSet
from milrun.data.catalogue.loading import load_dataset
from milrun.methods.auto.auto import Auto
from milrun.methods.auto.members import BAG_KERNELS, Candidate
from milrun.methods.auto.stacking import correlation
from milrun.methods.core.base import predicted_codes
from milrun.methods.core.hold_outs import stratified_splits
from milrun.methods.core.validation import stack_bags

BENCHMARKS = ("musk1", "musk2", "elephant", "fox", "tiger")
DIGITS = ("3", "5", "7", "9")
TEXT = ("alt.atheism", "comp.windows.x", "rec.autos", "sci.crypt", "talk.politics.guns")
KINDS = (*BAG_KERNELS, "instances", "concepts", "novelty")


class BestMember(Auto):
    def _weigh(self, held_out: list[np.ndarray], targets: np.ndarray) -> np.ndarray:
        return np.eye(len(held_out))[np.argmax([correlation(scores, targets) for scores in held_out])]


class EvenAverage(Auto):
    def _weigh(self, held_out: list[np.ndarray], targets: np.ndarray) -> np.ndarray:
        return np.ones(len(held_out))


def without(*kinds: str) -> Callable[[Candidate], bool]:
    return lambda candidate: candidate.kind not in kinds


def only(scaling: str) -> Callable[[Candidate], bool]:
    return lambda candidate: candidate.view.scaling.name == scaling


VARIANTS: dict[str, tuple[type[Auto], Callable[[Candidate], bool]]] = {
    "auto": (Auto, without()),
    "best member only": (BestMember, without()),
    "even average": (EvenAverage, without()),
    "unscaled only": (Auto, only("unscaled")),
    "minmax only": (Auto, only("minmax")),
    "whole-bag members only": (Auto, without(*KINDS[3:])),
    "one-instance members only": (Auto, without(*KINDS[:3])),
    **{f"without {kind}": (Auto, without(kind)) for kind in KINDS},
}


def development_splits(seed: int) -> Iterator[tuple[str, BagSet, BagSet]]:
    plan: list[tuple[str, str, str | None, int]] = [(name, name, None, 10) for name in BENCHMARKS]
    plan += [(name, name, None, 2) for name in ("corel1000", "corel2000")]
    plan += [("digits", "digits", problem, 5) for problem in DIGITS]
    plan += [("text", "reuters", problem, 5) for problem in TEXT]
    for column, name, problem, folds in plan:
        data = load_dataset(name, problem)
        for train, test in stratified_splits(data.y, folds, seed):
            yield column, *data.split(train, test)
    for number, recipe in enumerate(RECIPES.values()):
        yield "synthetic", *recipe.draw(100 * seed + number)


def accuracies(train: BagSet, test: BagSet, seed: int) -> tuple[dict[str, float], float]:
    """Each variant's accuracy, and the CPU seconds of fitting the members, which the variants share."""
    model = Auto(random_state=seed)
    training = model._prepare(*stack_bags(train.bags), train.y)
    seconds, candidates = timed(partial(model._candidates, training))
    new = model._pack(*stack_bags(test.bags))
    measures = {view: view.measure(new) for view in {each.view for each in candidates}}
    scores = {each.scorer: each.scorer(measures[each.view]) for each in candidates}
    result = {}
    for label, (kind, keep) in VARIANTS.items():
        variant = kind()
        variant._combine(training, list(filter(keep, candidates)))
        decisions = variant.intercept_ + sum(
            factor * scores[scorer]
            for panel in variant.panels_
            for factor, scorer in zip(panel.factors, panel.scorers, strict=True)
        )
        codes = predicted_codes(decisions[:, 0] if training.n_classes == 2 else decisions)
        result[label] = float(np.mean(np.array(training.names)[codes] == test.y))
    return result, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    results, times = defaultdict(list), defaultdict(list)
    for seed in parser.parse_args().seeds:
        for column, train, test in development_splits(seed):
            result, seconds = accuracies(train, test, seed)
            results[column].append(result)
            times[column].append(seconds)
    rows = []
    for label in VARIANTS:
        means = {column: 100 * np.mean([each[label] for each in folds]) for column, folds in results.items()}
        means["first five"] = np.mean([means[name] for name in BENCHMARKS])
        means["all"] = np.mean([means[column] for column in results])
        rows.append({"variant": label} | {column: f"{mean:.1f}" for column, mean in means.items()})
    rows.append(
        {"variant": "CPU s per fit"} | {name: f"{np.median(each):.2f}" for name, each in times.items()}
    )
    print_table(rows)


if __name__ == "__main__":
    main()
