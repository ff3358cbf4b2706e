"""Finding a method by its id.

Each family's `__init__.py` exports its classifiers as `METHODS = {id: "module.Class"}`, and the forms of its
methods for other targets as `HEADS = {"number": {id: "module.Class"}, ...}`. A class is imported only when it
is asked for, so that `milrun --help` and most mistakes in a config need no numerical library.
"""

import pkgutil
from dataclasses import fields
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from milrun.errors import MilrunError, choices_hint
from milrun.methods.core.rules import check_value

_WHAT = {"classes": "classes", "number": "a number", "survival": "a survival time"}


@cache
def import_paths() -> dict[str, dict[str, str]]:
    """{id: {head: "package.module.Class"}} for every method, in the order of the ids."""
    paths: dict[str, dict[str, str]] = {}
    for folder in pkgutil.iter_modules([str(Path(__file__).parents[1])], "milrun.methods."):
        family = import_module(folder.name)
        heads = {"classes": getattr(family, "METHODS", {})} | getattr(family, "HEADS", {})
        for head, methods in heads.items():
            for method_id, place in methods.items():
                paths.setdefault(method_id, {})[head] = f"{folder.name}.{place}"
    return dict(sorted(paths.items()))


def method_ids(target: str | None = None) -> list[str]:
    """Of all methods, or of those that predict "classes", a "number" or "survival"."""
    return [method_id for method_id, heads in import_paths().items() if target in (None, *heads)]


def method_class(method_id: str, head: str | None = None) -> Any:
    """The method's form for this head. By default it is the classifier, if it has one."""
    check_method_id(method_id)
    heads = import_paths()[method_id]
    head = head or ("classes" if "classes" in heads else next(iter(heads)))
    if not (able := method_ids(head)):
        raise MilrunError(f"There is no target {head!r}. {choices_hint(head, _WHAT)}")
    if head not in heads:
        what = _WHAT.get(head, head)
        raise MilrunError(f"{method_id} cannot predict {what}. These methods can: {', '.join(able)}.")
    module, _, name = heads[head].rpartition(".")
    return getattr(import_module(module), name)


def method_classes(method_id: str) -> list[Any]:
    check_method_id(method_id)
    return [method_class(method_id, head) for head in import_paths()[method_id]]


def check_takes_covariates(method: Any) -> None:
    if not method.accepts_covariates:
        head = getattr(method, "head", "classes")
        able = [each for each in method_ids(head) if method_class(each, head).accepts_covariates]
        raise MilrunError(
            f"{method.title} cannot use covariates. Leave them out, or take one of: {', '.join(able)}."
        )


def check_method_id(method_id: str) -> None:
    if method_id in import_paths():
        return
    meant = _ids_meant_by(method_id)
    if len(meant) > 1:
        named = " or ".join(f"{each!r} ({method_class(each).title})" for each in meant)
        hint = f"Did you mean {named}? Choices: {', '.join(method_ids())}."
    else:
        hint = choices_hint(meant[0] if meant else method_id, method_ids())
    raise MilrunError(f"There is no method {method_id!r}. {hint}")


def _ids_meant_by(name: str) -> list[str]:
    """The methods whose title is this name, as papers spell it, or whose id begins with it."""
    by_id = [each for each in method_ids() if _plain(name) in (_plain(each), each.partition("-")[0])]
    if name.islower():
        return [each for each in by_id if _plain(each) == _plain(name)] or by_id
    titles = {each: method_class(each).title for each in method_ids()}
    exact = [each for each, title in titles.items() if title == name]
    return exact or [each for each, title in titles.items() if _plain(title) == _plain(name)] or by_id


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def check_parameter(method_id: str, name: str, value: Any, head: str | None = None) -> None:
    """Without a head, the parameter may be that of any form of the method."""
    kinds = [method_class(method_id, head)] if head else method_classes(method_id)
    annotations = {parameter.name: parameter.type for kind in kinds[::-1] for parameter in fields(kind)}
    if name not in annotations:
        raise MilrunError(f"{kinds[0].title} has no parameter {name!r}. {choices_hint(name, annotations)}")
    check_value(kinds[0].title, name, annotations[name], value)
