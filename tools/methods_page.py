"""`python -m tools.methods_page`: write the entries of docs/methods.md from the classes."""

import re
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from milrun.files import atomic_write
from milrun.methods.core.base import BagClassifier
from milrun.methods.core.catalogue import method_class, method_classes, method_ids
from milrun.methods.core.docstrings import docstring_sections, parameter_meanings
from milrun.methods.core.linear_heads import LinearHead
from milrun.methods.core.method import BagMethod
from milrun.reporting.origins import ORIGINS

_ENTRIES = re.compile(r"(?<=<!-- entries -->\n).*(?=<!-- /entries -->)", re.DOTALL)
_TARGETS = {"number": "a number", "survival": "a survival time"}
_ABILITIES = {
    "scores_instances": "Score instances",
    "accepts_covariates": "Take covariates",
    "accepts_sample_weight": "Take `sample_weight`",
}
_FIRST_NETWORK = "abmil"


def _axis(values: list[Any]) -> str:
    if len(values) > 4 and all(isinstance(value, float) and value > 0 for value in values):
        powers = np.log2(values)
        if np.all(powers == powers.round()) and np.ptp(np.diff(powers)) == 0:
            return f"2^{powers[0]:g}, 2^{powers[1]:g} … 2^{powers[-1]:g}"
        if np.ptp(np.diff(values)) < 1e-9:
            return f"{values[0]:g}, {values[1]:g} … {values[-1]:g}"
    return ", ".join(f"{value:.4g}" if isinstance(value, float) else str(value) for value in values)


def _parameters(kind: type[BagMethod], known: type[BagMethod], common: dict[str, str]) -> str:
    """A list of those whose default or grid is not that of `known`. Those of one meaning share a line."""
    meanings = parameter_meanings(kind)
    defaults = {parameter.name: parameter.default for parameter in fields(known)}
    lines: dict[str, list[str]] = {}
    for parameter in fields(kind):
        name, grid = parameter.name, kind.default_grid.get(parameter.name)
        if defaults.get(name, ...) != parameter.default or (grid and grid != known.default_grid.get(name)):
            meaning = "" if meanings.get(name) == common.get(name) else meanings.get(name, "")
            tried = f" (grid: {_axis(grid)})" if grid else ""
            lines.setdefault(meaning, []).append(f"`{name}={parameter.default!r}`{tried}")
    return "\n".join(f"- {', '.join(names)}{f': {text}' * bool(text)}" for text, names in lines.items())


def _other_target(kind: type[BagMethod], earlier: type[BagMethod], common: dict[str, str]) -> list[str]:
    """Only what differs from the method's form that was described before it."""
    lead = " ".join(docstring_sections(kind)[""].split())
    return [f"For {_TARGETS[kind.head]}, `{kind.__name__}`: {lead}", _parameters(kind, earlier, common)]


def _entry(method_id: str, common: dict[str, str]) -> str:
    forms = method_classes(method_id)
    kind, sections = forms[0], docstring_sections(forms[0])
    # The networks share their training, which the first of them describes.
    network = method_class(_FIRST_NETWORK)
    shares_training = kind is not network and kind.extra == network.extra
    said = network.departures[:1] if shares_training else ()
    departures = dict.fromkeys(text for form in forms for text in form.departures if text not in said)
    parts = [
        f"### {kind.id}",
        sections[""].strip(),
        f"`{kind.__name__}`. *{kind.reference}*",
        f"It is trained as [`{network.id}`](#{network.id}) is, by the same parameters." * shares_training,
        _parameters(kind, network if shares_training else BagClassifier, common),
        sections["Notes"].strip(),
        *(part for earlier, form in pairwise(forms) for part in _other_target(form, earlier, common)),
        "\n".join(["Departures and choices of ours:", *(f"- {each}" for each in departures)])
        if departures
        else "",
    ]
    return "\n\n".join(filter(None, parts))


def _those_with(forms: list[type[BagMethod]], ability: str) -> str:
    """Those that have it for some targets only are followed by these."""
    names = []
    for method_id in dict.fromkeys(form.id for form in forms):
        own = [form for form in forms if form.id == method_id]
        if able := [form.head for form in own if getattr(form, ability)]:
            names.append(f"`{method_id}`" + f" ({', '.join(able)})" * (len(able) < len(own)))
    return ", ".join(names)


def entries() -> str:
    forms = [form for method_id in method_ids() for form in method_classes(method_id)]
    kinds = [method_class(method_id) for method_id in method_ids()]
    overview = {
        f"Each is {text}": ", ".join(f"[{kind.title}](#{kind.id})" for kind in kinds if kind.origin == origin)
        for origin, text in ORIGINS.items()
    }
    for head, text in _TARGETS.items():
        overview[f"Predict {text}"] = ", ".join(f"`{form.id}`" for form in forms if form.head == head)
    overview |= {text: _those_with(forms, ability) for ability, text in _ABILITIES.items()}
    overview["Make sparse bags dense"] = ", ".join(f"`{k.id}`" for k in kinds if not k.accepts_sparse)
    rows = [f"| {which} | {ids} |" for which, ids in overview.items() if ids]
    table = "\n".join(["| Which | Methods |", "|---|---|", *rows])
    # Explained once, at the top of the page.
    common = parameter_meanings(LinearHead) | parameter_meanings(method_class("oracle-svm"))
    return "\n\n".join([table, *(_entry(kind.id, common) for kind in kinds)]) + "\n"


def updated(page: str) -> str:
    return _ENTRIES.sub(lambda _: entries(), page)


if __name__ == "__main__":
    path = Path("docs/methods.md")
    atomic_write(path, updated(path.read_text(encoding="utf-8")))
