"""Multi-instance learning: an experiment runner and scikit-learn-style library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from milrun.data.bagset import BagSet
    from milrun.data.catalogue.loading import load_dataset
    from milrun.data.readers import read_bags
    from milrun.errors import MilrunError
    from milrun.experiment.running.runner import run_experiment
    from milrun.explanation.explaining import explain
    from milrun.methods import make_method
    from milrun.models.fitting import fit
    from milrun.models.model_file import load_model, save_model
    from milrun.models.predicting import predict

# Imported on first use, so that `milrun --help` does not wait for the numerical stack.
_HOMES = {
    "BagSet": "milrun.data.bagset",
    "MilrunError": "milrun.errors",
    "explain": "milrun.explanation.explaining",
    "fit": "milrun.models.fitting",
    "load_dataset": "milrun.data.catalogue.loading",
    "load_model": "milrun.models.model_file",
    "make_method": "milrun.methods",
    "predict": "milrun.models.predicting",
    "read_bags": "milrun.data.readers",
    "run_experiment": "milrun.experiment.running.runner",
    "save_model": "milrun.models.model_file",
}

__all__ = [
    "BagSet",
    "MilrunError",
    "explain",
    "fit",
    "load_dataset",
    "load_model",
    "make_method",
    "predict",
    "read_bags",
    "run_experiment",
    "save_model",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name == "methods":
        return import_module("milrun.methods")
    raise AttributeError(f"module 'milrun' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "methods"]
