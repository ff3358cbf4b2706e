"""What `milrun fit` says of the model that it trained."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from milrun.models.training import Trained

_OF_COLUMNS = ("Matrix", "Transform", "Numbers", "Categories", "Dates")


def fit_summary(trained: Trained, fixed: Mapping[str, Any]) -> list[str]:
    model, data = trained.model, trained.data
    facts = {
        "Method": model.title,
        "Trained on": f"{len(data)} bags, {data.n_instances} instances, {data.n_features} features",
        "Bags left out": data.details.get("Bags left out", ""),
        "Features": str(data.extractor or ""),
        **{heading: data.details.get(heading, "") for heading in _OF_COLUMNS},
        "Not used": data.details.get("Left out", ""),
        "Covariates": "" if data.covariates is None else ", ".join(data.covariates),
        **model.target_.describe(np.asarray(data.y)),
        "Fixed": _listed(fixed),
        "Tuned": _listed(model.best_params_),
        "Chose": str(getattr(model, "chosen_", "")),
        **getattr(model, "findings_", {}),
        **trained.notes,
    }
    by_class = [
        f"For {name}: " + "; ".join(f"{heading.lower()}: {text}" for heading, text in part.findings_.items())
        for name, part in zip(model.target_.names, getattr(model, "estimators_", ()), strict=False)
        if hasattr(part, "findings_")
    ]
    return [f"{heading + ':':<11} {text}" for heading, text in facts.items() if text] + by_class


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in values.items()
    )
