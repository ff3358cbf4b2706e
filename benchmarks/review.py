"""What 50 answers in `milrun review` gain, as AUC-PR on new bags. True instance labels stand in for the user.

Each problem is split in half, once. The colon nuclei need `python -m benchmarks.real_sets colon` first.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

import milrun
from benchmarks.measuring import print_table, timed, verdict
from benchmarks.real_sets import FOLDER
from benchmarks.witness_problems import SEED, fitted, folds, instance_auc_pr
from milrun.data.bagset import BagSet
from milrun.models.marks.learner import Learner
from milrun.models.marks.marks_file import KEY, NOT_KEY, Mark
from milrun.models.marks.reviewed import Reviewed
from milrun.review.questions import Questioner

ANSWERS, BETWEEN_REFITS = 50, 2
MOST_REFIT_SECONDS = 3


def problems() -> Iterator[tuple[dict, BagSet, BagSet]]:
    yield from folds("birds", 2, 1)
    yield from folds("sentiment", 2, 1)
    yield from folds("mit_scene", 2, 1, construction="distinct", seed=SEED)
    colon = milrun.read_bags(
        FOLDER / "colon/data_labels_mainData.csv",
        bag_column="patientID",
        image_column="ImageName",
        instance_label_column="isCancerous",
    )
    halves = StratifiedKFold(2, shuffle=True, random_state=SEED).split(colon.y, colon.y)
    yield {"data": "colon"}, *colon.split(*next(halves))


def gains(train: BagSet, test: BagSet) -> dict[str, Any]:
    model, truth = fitted(train, "auto"), np.concatenate(train.instance_labels or [])
    learner = Learner(model, train)
    askable = np.flatnonzero(learner.bag_may_have[learner.bag_of, 0] & (truth >= 0))

    def answer(row: int) -> Mark:
        bag = int(learner.bag_of[row])
        return Mark(bag, int(row - learner.starts[bag]), 0, KEY if truth[row] == 1 else NOT_KEY)

    def after(marks: list[Mark]) -> float:
        return instance_auc_pr(Reviewed(model, learner.layer(marks)), test)

    questioner, asked = Questioner(learner, truth >= 0), []
    while questions := questioner.questions(asked, learner.layer(asked), BETWEEN_REFITS):
        asked += [answer(learner.starts[bag] + at) for bag, at, _ in questions]
        if len(asked) >= ANSWERS:
            break
    by_score = askable[np.argsort(-learner.scores[askable, 0])]
    at_random = np.random.default_rng(SEED).permutation(askable)
    return {
        "No answers": instance_auc_pr(model, test),
        "As asked": after(asked),
        "Top 50": after([answer(row) for row in by_score[:ANSWERS]]),
        "50 at random": after([answer(row) for row in at_random[:ANSWERS]]),
        "All, as answers": after([answer(row) for row in askable]),
        "All, in the fit": instance_auc_pr(
            fitted(train, "auto", instance_labels=train.instance_labels), test
        ),
    }


def refit_seconds() -> float:
    """From 50 answers to new scores and new questions, on 10,000 instances of 100 features."""
    rng = np.random.default_rng(SEED)
    bags, y = rng.normal(size=(200, 50, 100)), np.arange(200) % 2
    bags[y == 1, :3, :5] += 2
    data = milrun.read_bags(bags, y)
    learner = Learner(fitted(data, "auto"), data)
    questioner = Questioner(learner)
    marks = [Mark(*each, KEY if each[1] < 3 else NOT_KEY) for each in questioner.questions([], None, ANSWERS)]

    def refit() -> None:
        learner.corrected(layer := learner.layer(marks))
        questioner.questions(marks, layer, 30)

    return timed(refit)[0]


def main() -> None:
    warnings.simplefilter("ignore")
    rows = pd.DataFrame([{"Data": row["data"]} | gains(train, test) for row, train, test in problems()])
    means = rows.groupby("Data").mean()
    means.loc["mean"] = mean = means.mean()
    print_table(means.map("{:.3f}".format).reset_index().to_dict("records"))
    gap = max(mean["All, as answers"], mean["All, in the fit"]) - mean["No answers"]
    closed = (mean["As asked"] - mean["No answers"]) / gap
    print(f"Closes {closed:.0%} of the gap to all labels; half is {verdict(closed >= 0.5)}.")
    print(f"Beats both others: {verdict(mean['As asked'] > max(mean['Top 50'], mean['50 at random']))}.")
    seconds = refit_seconds()
    print(
        f"A refit takes {seconds:.2f} s; {MOST_REFIT_SECONDS} s is {verdict(seconds <= MOST_REFIT_SECONDS)}."
    )


if __name__ == "__main__":
    main()
