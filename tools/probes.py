"""Small, fixed computations whose outputs change when a method, a data set or the protocol does.

A method or data set is probed by existing. Each probe gives lists of numbers, which rounding may move a
little, and strings of labels, which it may not.
"""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import numpy as np
import pandas as pd
from scipy import sparse

import milrun
from milrun.data.bags import Bags
from milrun.data.bagset import BagSet
from milrun.data.catalogue.entries import dataset_names, find_dataset
from milrun.data.targets.survival import survival_array
from milrun.evaluation.measures import SCORES
from milrun.evaluation.search import search
from milrun.experiment.config.loading import load_config
from milrun.experiment.planning import versions
from milrun.methods.core.catalogue import method_class, method_classes, method_ids
from milrun.methods.core.rules import Flag
from milrun.resources import packaged

Outputs = dict[str, list[float] | str]

FEATURES = 5
TRAINING_BAGS = 24
TEST_BAGS = 40
KEY_DISTANCE = 4.0
# These choose the scaling and the hardware, which are no part of a method.
_UNPROBED = ("scaling", "device")
# k-means with nearly as many centres as points has exact ties, which rounding would decide.
_SCALED_DOWN = {"n_inducing": 8}
# A power of 1 would give many instances the same score.
_POWERS = [round(0.3 + 0.25 * step, 2) for step in range(12)]


@dataclass(frozen=True)
class Subject:
    """Something that declares a version, and its probes by name."""

    version: int
    probes: dict[str, Callable[[], Outputs]]


def training_bags(classes: int = 2) -> tuple[list[np.ndarray], np.ndarray, list[np.ndarray]]:
    """Bags, labels and instance labels. Instances recur, as in text, so that the order of ties counts."""
    # RandomState's stream is the same in every NumPy.
    random = np.random.RandomState(0)
    pool, y = random.normal(size=(60, FEATURES)), np.arange(TRAINING_BAGS) % classes
    bags, truths = [], []
    for number, label in enumerate(y):
        keys = random.normal(
            KEY_DISTANCE * np.eye(FEATURES)[label], 0.7, size=(1 + number % 3 // 2, FEATURES)
        )
        others = pool[random.choice(len(pool), 3 + number % 3, replace=False)]
        bags.append(np.vstack([keys, others]) if label else others)
        truths.append(np.arange(len(bags[-1])) < (len(keys) if label else 0))
    return bags, y, [truth.astype(int) for truth in truths]


def sliding_bags(count: int = TEST_BAGS) -> list[np.ndarray]:
    """Bags whose first instance slides from the background to the key instances, across any threshold."""
    bags = np.random.RandomState(1).normal(0, 0.4, size=(count, 3, FEATURES))
    bags[:, 0, 1] += np.linspace(0, KEY_DISTANCE, count)
    return list(bags)


def _digits(labels: Any) -> str:
    return "".join(map(str, np.ravel(labels).astype(int)))


def _sample(values: Any, most: int = 20) -> list[float]:
    flat = np.ravel(values).astype(float)
    return flat[np.linspace(0, len(flat) - 1, min(most, len(flat))).astype(int)].tolist()


def _estimator(method_id: str, params: dict[str, Any]) -> Any:
    model = milrun.make_method(method_id, random_state=0, **params)
    return model.set_params(**{name: size for name, size in _SCALED_DOWN.items() if hasattr(model, name)})


def _with_covariates(bags: list[Any]) -> Bags:
    """Each bag's covariates are two features of its first instance."""
    return Bags.of(bags).changed(bags, covariates=pd.DataFrame([[bag[0, 1], bag[0, 2]] for bag in bags]))


def _valued_outputs(method_id: str, head: str, has_covariates: bool) -> Outputs:
    bags, new = training_bags()[0], sliding_bags()
    values = np.array([bag[:, 1].max() for bag in bags])
    y = values if head == "number" else survival_array(np.arange(len(bags)) % 4 > 0, np.ceil(8 - values))
    if has_covariates:
        bags, new = _with_covariates(bags), _with_covariates(new)
    model = _estimator(method_id, {"target": head}).fit(bags, y)
    outputs: Outputs = {"predictions": _sample(model.predict(new))}
    if model.scores_instances:
        outputs["instance scores"] = _sample(np.concatenate(model.instance_scores(new)))
    return outputs


def _fitted_outputs(method_id: str, params: dict[str, Any], form: str = "two classes") -> Outputs:
    bags, y, truth = training_bags(3 if form in ("three classes", "several labels") else 2)
    new = sliding_bags(5 * TEST_BAGS if form in ("sparse", "weak signal") else TEST_BAGS)
    if form == "weak signal":  # else some methods are so sure that no score lies near their threshold
        noise = np.random.RandomState(3)
        bags, new = ([bag + noise.normal(0, 3, size=bag.shape) for bag in each] for each in (bags, new))
    if form == "sparse":
        bags, new = ([sparse.csr_array(bag * (abs(bag) > 0.3)) for bag in each] for each in (bags, new))
    if form == "several labels":
        y = np.column_stack([y == 0, y == 1, y > 0]).astype(int)
    model = _estimator(method_id, params)
    if model.needs_covariates:
        bags, new = _with_covariates(bags), _with_covariates(new)
    model.fit(bags, y, **({"instance_labels": truth} if model.needs_instance_labels else {}))
    outputs: Outputs = {
        "scores": _sample(model.decision_function(new)),
        "labels": _digits(model.predict(new)),
    }
    if model.scores_instances:
        outputs["instance scores"] = _sample(np.concatenate(model.instance_scores(new)))
        outputs["instance labels"] = _digits([labels[0] for labels in model.predict_instances(new)])
    if hasattr(model, "predict_proba"):
        outputs["probabilities"] = _sample(model.predict_proba(new)[:, -1], 10)
    return outputs


def _search_outputs(method_id: str, grid: dict[str, list[Any]]) -> Outputs:
    """A search shares work between grid points, by code that a single fit never runs."""
    bags, y, truth = training_bags()
    labels = np.concatenate([y, np.arange(TEST_BAGS) >= TEST_BAGS // 2])
    truth += [np.array([label, 0, 0]) for label in labels[len(y) :]]
    model = _estimator(method_id, {})
    found = search(
        model,
        grid,
        bags + sliding_bags(),
        labels,
        [(np.arange(len(y)), np.arange(len(y), len(labels)))],
        instance_labels=truth if model.needs_instance_labels else None,
    )
    return {"criterion": found.scores.tolist()}


def _choices(annotation: Any) -> list[Any]:
    """The values of a parameter that switch between pieces of code."""
    if annotation is Flag:
        return [False, True]
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for member in get_args(annotation) for choice in _choices(member)]


def _method_subject(method_id: str) -> Subject:
    """All forms of a method share the version of its first."""
    probes: dict[str, Callable[[], Outputs]] = {}
    for kind in method_classes(method_id):
        if kind.head == "classes":
            probes |= _classifier_probes(method_id)
            continue
        if not kind.needs_covariates:
            probes[kind.head] = partial(_valued_outputs, method_id, kind.head, False)
        if kind.accepts_covariates:
            probes[f"{kind.head} with covariates"] = partial(_valued_outputs, method_id, kind.head, True)
    return Subject(method_class(method_id).version, probes)


def _classifier_probes(method_id: str) -> dict[str, Callable[[], Outputs]]:
    kind = method_class(method_id)
    forms = [
        "two classes",
        "sparse",
        "weak signal",
        *(() if kind.needs_instance_labels else ("three classes", "several labels")),
    ]
    probes: dict[str, Callable[[], Outputs]] = {
        form: partial(_fitted_outputs, method_id, {}, form) for form in forms
    }
    for parameter in (each for each in fields(kind) if each.name not in _UNPROBED):
        for choice in (each for each in _choices(parameter.type) if each != parameter.default):
            probes[f"{parameter.name}={choice}"] = partial(
                _fitted_outputs, method_id, {parameter.name: choice}
            )
    # The middle of the last two axes, along which the most work is shared.
    grid = {
        name: values[(len(values) - 1) // 2 :][:2] for name, values in list(kind.default_grid.items())[-2:]
    }
    if any(len(values) > 1 for values in grid.values()) and not kind.needs_covariates:
        shown = {axis: [round(x, 6) if isinstance(x, float) else x for x in grid[axis]] for axis in grid}
        name = "; ".join(f"{axis} {values}" for axis, values in shown.items())
        probes[f"search of {name}"] = partial(_search_outputs, method_id, grid)
    return probes


def _fingerprint(data: BagSet) -> list[float]:
    """A few weighted sums over all instances. Magnitudes, since a principal component's sign is arbitrary."""
    instances = abs(sparse.vstack(data.bags) if sparse.issparse(data.bags[0]) else np.vstack(data.bags))
    random = np.random.RandomState(0)
    return (
        random.normal(size=(8, instances.shape[0])) @ (instances @ random.normal(size=data.n_features))
    ).tolist()


def _dataset_outputs(name: str, problem: str | None, options: dict[str, Any]) -> Outputs:
    data = milrun.load_dataset(name, problem, **options)
    exact = [data.y, [bag.shape[0] for bag in data.bags], data.groups, data.folds, data.positive_label]
    exact.append(data.instance_labels and np.concatenate(data.instance_labels))
    text = json.dumps([np.asarray(part).tolist() for part in exact])
    is_test = np.arange(len(data)) % 5 == 0
    training, test = data.split(np.flatnonzero(~is_test), np.flatnonzero(is_test))
    return {
        "labels and sizes": hashlib.sha256(text.encode()).hexdigest()[:16],
        "training features": _fingerprint(training),
        "test features": _fingerprint(test),
    }


def _dataset_subject(name: str) -> Subject:
    """Its first problem, as it comes and with the options that a packaged config gives it."""
    entry = find_dataset(name)
    configs = [load_config(path) for path in sorted(packaged("configs").glob("*.yaml"))]
    used = [each.options for config in configs for each in config.datasets if each.name == name]
    problem = next(iter(entry.problems), None)
    probes: dict[str, Callable[[], Outputs]] = {}
    for options in ({}, *used):
        changed = {key: value for key, value in options.items() if value != entry.default_options[key]}
        if "embed" not in changed:  # a pretrained model is no part of the data set
            title = ", ".join(f"{key}={value}" for key, value in changed.items()) or "as it comes"
            probes[title] = partial(_dataset_outputs, name, problem, changed)
    return Subject(entry.version, probes)


class NearestMean:
    """The protocol's estimator. It is its own, so that a change to a method leaves these probes alone."""

    version = 1

    def __init__(self, power: float = 1, random_state: int | None = None) -> None:
        self.power, self.random_state = power, random_state

    def fit(self, bags: list[np.ndarray], y: np.ndarray) -> "NearestMean":
        peaks = np.array([bag.max(axis=0) for bag in bags])
        # The seed plays a part, so that the way seeds are derived is pinned too.
        noise = np.random.RandomState(self.random_state).normal(0, 1, size=(1, peaks.shape[1]))
        members = y.T == 1 if y.ndim == 2 else y == np.unique(y)[:, None]
        self.means_ = np.array([peaks[each].mean(axis=0) for each in members]) + noise
        self.multi_label_ = y.ndim == 2
        return self

    def _nearness(self, points: np.ndarray) -> np.ndarray:
        nearness = -(abs(points[:, None] - self.means_) ** self.power).sum(axis=2)
        return nearness[:, 1] - nearness[:, 0] if len(self.means_) == 2 else nearness

    def decision_function(self, bags: list[np.ndarray]) -> np.ndarray:
        return self._nearness(np.array([bag.max(axis=0) for bag in bags]))

    def predict(self, bags: list[np.ndarray]) -> np.ndarray:
        scores = self.decision_function(bags)
        if self.multi_label_:
            return (scores > scores.mean(axis=1, keepdims=True)).astype(int)
        return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)

    def instance_scores(self, bags: list[np.ndarray]) -> list[np.ndarray]:
        return [self._nearness(bag) for bag in bags]

    def predict_instances(self, bags: list[np.ndarray]) -> list[np.ndarray]:
        scores = self.instance_scores(bags)
        return [(each > 0).astype(int) if each.ndim == 1 else each.argmax(axis=1) for each in scores]


def _protocol_outputs(settings: dict[str, Any], reading: dict[str, Any], classes: int) -> Outputs:
    bags, y, truth = training_bags(classes)
    number = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    table = pd.DataFrame(
        np.vstack(bags) + np.random.RandomState(2).normal(size=(len(number), FEATURES))
    ).add_prefix("x")
    table.iloc[::7, 1] = np.nan
    table = table.assign(bag=number, label=y[number], key=np.concatenate(truth), site=number // 4)
    if "label_separator" in reading:
        table["label"] = table["label"].astype(str) + np.where(number % 4 == 0, ";more", "")
    reading = reading | ({"instance_label_column": "key"} if classes == 2 else {})
    table = table.drop(columns=list({"key", "site"} - set(reading.values())))
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "bags.csv", index=False)
        method = {"name": f"{__name__}.NearestMean", "grid": {"power": _POWERS}}
        config = {
            "datasets": [{"path": str(path), "missing": "impute", **reading}],
            "methods": [method],
            **settings,
        }
        folds = milrun.run_experiment(config, out=Path(folder) / "results", jobs=1, progress=False)
    names = [name for measure in SCORES for name in (measure.name, measure.best_of_grid)]
    outputs: Outputs = {name: folds[name].tolist() for name in names if folds[name].notna().any()}
    return outputs | {"chosen": [json.loads(text)["power"] for text in folds["params"]]}


def _protocol_subject() -> Subject:
    three = {"protocol": {"folds": 3}}
    cases: dict[str, tuple[dict[str, Any], dict[str, Any], int]] = {
        "repeats": ({"protocol": {"folds": 3, "repeats": 2, "seed": 5}, "best_of_grid": True}, {}, 2),
        "noise": (three | {"label_noise": [0.1, 0.3], "criterion": "accuracy"}, {}, 2),
        "groups": (three | {"search": "coarse-to-fine", "scaling": "standard"}, {"group_column": "site"}, 2),
        "given folds": ({"criterion": "auc"}, {"fold_column": "site"}, 2),
        "three classes": (three | {"criterion": "balanced_accuracy"}, {}, 3),
        "several labels": (three, {"label_separator": ";"}, 3),
    }
    return Subject(
        versions.PROTOCOL_VERSION, {name: partial(_protocol_outputs, *case) for name, case in cases.items()}
    )


def subjects() -> Iterator[tuple[str, Callable[[], Subject]]]:
    """Everything that declares a version, by name."""
    yield "protocol", _protocol_subject
    for method_id in method_ids():
        yield f"method {method_id}", partial(_method_subject, method_id)
    for name in dataset_names():
        yield f"data set {name}", partial(_dataset_subject, name)
