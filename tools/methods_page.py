"""`python -m tools.methods_page`: write the entries of docs/methods.md from the classes."""

import re
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from milrun.files import atomic_write
from milrun.methods.core.base import BagClassifier
from milrun.methods.core.catalogue import method_class, method_classes, method_ids
from milrun.methods.core.docstrings import docstring_sections, parameter_meanings
from milrun.methods.core.method import BagMethod
from milrun.reporting.origins import ORIGINS

_ENTRIES = re.compile(r"(?<=<!-- entries -->\n).*(?=<!-- /entries -->)", re.DOTALL)
_TARGETS = {"number": "a number", "survival": "a survival time"}


def _axis(values: list[Any]) -> str:
    if len(values) > 4 and all(isinstance(value, float) and value > 0 for value in values):
        powers = np.log2(values)
        if np.all(powers == powers.round()) and np.ptp(np.diff(powers)) == 0:
            return f"2^{powers[0]:g}, 2^{powers[1]:g} … 2^{powers[-1]:g}"
        if np.ptp(np.diff(values)) < 1e-9:
            return f"{values[0]:g}, {values[1]:g} … {values[-1]:g}"
    return ", ".join(f"{value:.4g}" if isinstance(value, float) else str(value) for value in values)


def _parameters(kind: type[BagMethod], known: type[BagMethod], common: dict[str, str]) -> str:
    """A table of those whose default or grid is not that of `known`."""
    meanings = parameter_meanings(kind)
    defaults = {parameter.name: parameter.default for parameter in fields(known)}
    tuned = [name for name, values in kind.default_grid.items() if values != known.default_grid.get(name)]
    rows = [
        (
            f"`{parameter.name}`",
            f"`{parameter.default!r}`",
            _axis(kind.default_grid.get(parameter.name, [])),
            ""
            if meanings.get(parameter.name) == common.get(parameter.name)
            else meanings.get(parameter.name, ""),
        )
        for parameter in fields(kind)
        if parameter.name in tuned or defaults.get(parameter.name, ...) != parameter.default
    ]
    table = ["| Parameter | Default | Grid | Meaning |", "|---|---|---|---|"]
    table += ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join(table) if rows else ""


def _other_target(kind: type[BagMethod], earlier: type[BagMethod], common: dict[str, str]) -> list[str]:
    """Only what differs from the method's form that was described before it."""
    lead = " ".join(docstring_sections(kind)[""].split())
    return [f"For {_TARGETS[kind.head]}, `{kind.__name__}`: {lead}", _parameters(kind, earlier, common)]


def _entry(method_id: str, common: dict[str, str]) -> str:
    forms = method_classes(method_id)
    kind, sections = forms[0], docstring_sections(forms[0])
    departures = dict.fromkeys(text for form in forms for text in form.departures)
    parts = [
        f"### {kind.id}",
        sections[""].strip(),
        f"*{kind.reference}*",
        _parameters(kind, BagClassifier, common),
        sections["Notes"].strip(),
        *(part for earlier, form in pairwise(forms) for part in _other_target(form, earlier, common)),
        "\n".join(["Departures and choices of ours:", *(f"- {each}" for each in departures)])
        if departures
        else "",
    ]
    return "\n\n".join(filter(None, parts))


def _for_targets(method_id: str, ability: str) -> str:
    forms = method_classes(method_id)
    able = [form.head for form in forms if getattr(form, ability)]
    return "yes" if len(able) == len(forms) else ", ".join(able) or "no"


def entries() -> str:
    kinds = [method_class(method_id) for method_id in method_ids()]
    overview = [
        (
            f"[`{kind.id}`](#{kind.id})",
            kind.title,
            f"`{kind.__name__}`",
            ORIGINS[kind.origin],
            ", ".join(form.head for form in method_classes(kind.id)),
            _for_targets(kind.id, "scores_instances"),
            _for_targets(kind.id, "accepts_covariates"),
            _for_targets(kind.id, "accepts_sample_weight"),
            "yes" if kind.accepts_sparse else "made dense",
        )
        for kind in kinds
    ]
    abilities = ["Targets", "Scores instances", "Covariates", "`sample_weight`", "Sparse"]
    table = tabulate(overview, ["Id", "Shown as", "Class", "Kind", *abilities], "github")
    common = parameter_meanings(method_class("oracle-svm"))  # explained once, at the top of the page
    return "\n\n".join([table, *(_entry(kind.id, common) for kind in kinds)]) + "\n"


def updated(page: str) -> str:
    return _ENTRIES.sub(lambda _: entries(), page)


if __name__ == "__main__":
    path = Path("docs/methods.md")
    atomic_write(path, updated(path.read_text(encoding="utf-8")))
