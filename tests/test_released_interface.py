"""A program written against a release keeps working. Each stored/*/interface.json pins one release."""

import inspect
import json
from pathlib import Path

import click
import pandas as pd
import pytest

import milrun
from milrun.cli.main import main
from milrun.data.catalogue.entries import dataset_names
from milrun.data.read_options import ReadOptions
from milrun.evaluation.measures import MEASURES
from milrun.experiment.config.schema import BaselineEntry, Config, DatasetEntry, MethodEntry, Protocol

STORED = Path(__file__).parent / "stored"
PINS = sorted(STORED.glob("*/interface.json"))
# The changelog says why each of these defaults changed.
CHANGED_DEFAULTS = {
    "methods: milr: sharpness=3.0",
    "methods: miforest: n_rounds=11",
    "methods: miforest: cooling=0.5",
}
ESTIMATOR_CALLS = (
    "fit",
    "predict",
    "decision_function",
    "instance_scores",
    "predict_instances",
    "memory_needed",
)


def _arguments(function):
    """Each argument as name=default, and each position that an argument can be given at."""
    found = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            found.append(parameter.name)
        if parameter.default is not parameter.empty:
            found.append(f"{parameter.name}={parameter.default!r}")
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            found.append(f"{position}:{parameter.name}")
    return found


def _flags(command, name):
    found = {name: [flag for each in command.params for flag in each.opts + each.secondary_opts]}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            found |= _flags(command.get_command(context, child), f"{name} {child}")
    return found


def _result_columns(folder):
    """Each column with its position."""
    config = {"datasets": ["gaussians"], "methods": ["norm"], "protocol": {"folds": 2}}
    milrun.run_experiment(config, out=folder, jobs=1, progress=False)
    return {
        name: [f"{position}:{column}" for position, column in enumerate(pd.read_csv(folder / name))]
        for name in ("folds.csv", "summary.csv", "predictions.csv.gz")
    }


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    methods = {each: type(milrun.make_method(each)) for each in milrun.methods.method_ids()}
    return {
        "names": {
            "milrun": list(milrun.__all__),
            "milrun.methods": list(milrun.methods.__all__),
            "BagSet": [name for name in dir(milrun.BagSet) if not name.startswith("_")],
            "measures": list(MEASURES),
            "data sets": list(dataset_names()),
        },
        "functions": {
            name: _arguments(getattr(milrun, name)) for name in milrun.__all__ if name != "MilrunError"
        }
        | {"Calibrated": _arguments(milrun.methods.Calibrated)},
        "estimator calls": {name: _arguments(getattr(methods["milds"], name)) for name in ESTIMATOR_CALLS},
        "methods": {
            name: [kind.__name__, *(f"{key}={value!r}" for key, value in kind().get_params().items())]
            for name, kind in methods.items()
        },
        "commands": _flags(main, "milrun"),
        "config keys": {
            model.__name__: list(model.model_fields)
            for model in (BaselineEntry, Config, DatasetEntry, MethodEntry, Protocol, ReadOptions)
        },
        "result columns": _result_columns(tmp_path_factory.mktemp("results")),
    }


@pytest.mark.parametrize("pin", PINS, ids=lambda pin: pin.parent.name)
@pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")
def test_nothing_that_was_released_is_gone(pin, current):
    gone = [
        f"{kind}: {owner}: {item}"
        for kind, owners in json.loads(pin.read_text(encoding="utf-8")).items()
        for owner, items in owners.items()
        for item in items
        if item not in current[kind].get(owner, [])
    ]
    assert set(gone) <= CHANGED_DEFAULTS
