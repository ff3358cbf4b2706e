"""Targets that are measured, a number or a survival time, and the covariates of each bag."""

import re
from typing import Any

import numpy as np

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column, label_key, name_key
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.labelling import Labels, add_instance_truth, of_each_bag
from milrun.data.readers.assembly.roles import (
    CATEGORY_PREFIX,
    COVARIATE_PREFIX,
    covariate_roles,
    is_categorical,
)
from milrun.data.readers.request import Request, quoted
from milrun.data.targets.survival import survival_array

_FLAGS: dict[Any, bool] = {1: True, 0: False} | {"yes": True, "no": False, "true": True, "false": False}
# These tell the event whichever column holds them. cBioPortal writes `1:DECEASED`.
_FATES = {
    **dict.fromkeys(("dead", "deceased", "died", "death", "event"), True),
    **dict.fromkeys(("alive", "living", "censored"), False),
}
_NAMED_FOR_THE_OPPOSITE = {
    "event": (
        "censored",
        re.compile("^(?!.*(un|not|non)cens).*(censor|cnsr)|^cens$|^(is)?(alive|living|survived)$"),
    ),
    "censored": ("event", re.compile("^(?!.*cens).*(event|death|dead|died)")),
}
_MOST_CODES = 10


def read_outcome(instances: Instances, request: Request) -> Labels:
    columns = instances.columns
    if "value" in columns:
        labels = Labels(_numbers(columns["value"], "value", instances, request), kind="number")
    else:
        labels = Labels(_survival(instances, request), kind="survival")
    measured = np.asarray(labels.y) if "value" in columns else np.asarray(labels.y)["time"]
    if request.strict and len(measured) > 1 and not np.ptp(measured):
        role = "value" if "value" in columns else "time"
        message = f"every bag has the {role} {measured[0]:g}, so there is nothing to learn."
        raise request.error(message, columns[role].title)
    if "instance_label" in columns:
        add_instance_truth(labels, instances, request)
    return labels


def _parsed(text: str) -> float:
    try:
        return float(text) if "_" not in text else np.nan
    except ValueError:
        return np.nan


def _numbers(
    column: Column, noun: str, instances: Instances, request: Request, advice: str = ""
) -> np.ndarray:
    """A number for each bag, and NaN for a gap."""
    numbers = [_parsed(text) for text in column.texts]
    for text, number in zip(column.texts, numbers, strict=True):
        if text and not np.isfinite(number):
            message = f"the {noun} {quoted(text)} is not a finite number. Correct it{advice}."
            raise request.error(message, *instances.where(column, text))
        if noun == "time" and number < 0:
            raise request.error(f"the time {text} is negative.", *instances.where(column, text))
    # 2 and 2.0 are one value.
    spelled = [
        text and repr(number).removesuffix(".0") for text, number in zip(column.texts, numbers, strict=True)
    ]
    texts = of_each_bag(column.renamed(spelled), noun, instances, request)
    return np.array(list(map(_parsed, texts.tolist())))


def _survival(instances: Instances, request: Request) -> np.ndarray:
    role = "event" if "event" in instances.columns else "censored"
    column = instances.columns[role].as_labels()
    texts = of_each_bag(column, "event", instances, request).tolist()
    happened = _meanings(column, role, instances, request)
    times = _numbers(instances.columns["time"], "time", instances, request)
    y = survival_array([happened[text] for text in texts], times)
    if request.strict and not y["event"].any():
        raise request.error(
            f"no bag has an event: {quoted(texts[0])} is read as censored. A survival model "
            "learns from events.",
            column.title,
        )
    return y


def _meanings(column: Column, role: str, instances: Instances, request: Request) -> dict[str, bool]:
    """Whether each of the column's values says that the event happened."""
    values = sorted(filter(None, column.texts), key=lambda text: -len(column.rows_with(text)))
    if len(values) > 2:
        raise request.error(
            f"an event has two values, but here are {len(values)}: "
            f"{abridged(list(map(quoted, values)), most=6)}.",
            *instances.where(column, values[-1]),
        )
    if (mark := request.use("positive")) is not None:
        stated = {text: label_key(text) == label_key(mark) for text in values}
        if any(stated.values()) or (len(values) == 1 and not request.strict):
            return stated
        if request.insists("positive"):
            message = f"{remedy('positive', mark)} names none of its values ({abridged(values)})."
            raise request.error(message, column.title)
    settle = f"name the value that marks an event with {remedy('positive', '|'.join(values))}."
    fates = [_FATES.get(re.sub(r"^[01]:", "", text).casefold()) for text in values]
    if None not in fates:
        return dict(zip(values, map(bool, fates), strict=True))
    if odd := [text for text in values if label_key(text) not in _FLAGS]:
        message = (
            f"cannot tell whether {quoted(odd[0])} says that the event happened. Write 1 and 0, or {settle}"
        )
        raise request.error(message, *instances.where(column, odd[0]))
    opposite, names = _NAMED_FOR_THE_OPPOSITE[role]
    if names.search(name_key(column.name)):
        raise request.error(
            "going by its name, 1 says that the event "
            f"{'did not happen' if role == 'event' else 'happened'}. "
            f"If so, use {remedy(f'{opposite}_column', column.name)}. If not, {settle}",
            column.title,
        )
    return {text: _FLAGS[label_key(text)] == (role == "event") for text in values}


def read_covariates(instances: Instances, request: Request) -> Any:
    """A DataFrame with a row per bag, or None. It holds floats or words, with NaN or None for a gap."""
    if not (roles := covariate_roles(instances.columns)):
        return None
    import pandas as pd

    frame = {}
    for role in roles:
        column, name = instances.columns[role].without_placeholders(), role.removeprefix(COVARIATE_PREFIX)
        n_numbers = sum(not np.isnan(_parsed(text)) for text in column.texts)
        # Among a few numbers, `4a` is one more category. Among many, `90+` would make each age a word.
        are_numbers = n_numbers > _MOST_CODES or n_numbers == len(set(column.texts) - {""})
        if are_numbers and not is_categorical(name, request):
            values = pd.Series(_numbers(column, "covariate", instances, request, ", or leave the cell empty"))
        else:
            texts = of_each_bag(column.as_labels(), "covariate", instances, request)
            values = pd.Series([text or None for text in texts.tolist()], dtype=object)
        frame[name.removeprefix(CATEGORY_PREFIX)] = values
    return pd.DataFrame(frame)
