"""The flags that every command which reads a user's file shares."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any, Literal, get_args, get_origin

import click

from milrun.data.read_options import ReadOptions, flag

_REPEATABLE = (
    "feature_columns",
    "ignore_columns",
    "categorical_columns",
    "label_column",
    "labels_file",
    "classes",
    "covariates",
)
_WHOLE_NUMBERS = ("header_line", "n_features", "tile")
_METAVARS = {
    "labels_file": "FILE,...",
    "split_file": "FILE",
    "delimiter": "CHARACTER",
    "label_separator": "MARK",
    "group_pattern": "REGEX",
    "bag_pattern": "REGEX",
    "cofactor": "NUMBER",
    "mpp": "NUMBER",
    "scanned_mpp": "NUMBER",
}
_ALIASES = {"labels_file": ["--labels"]}


def _choices(annotation: Any) -> tuple[str, ...]:
    for candidate in (annotation, *get_args(annotation)):
        if get_origin(candidate) is Literal:
            return get_args(candidate)
    return ()


def _option(name: str) -> Callable[..., Any]:
    field = ReadOptions.model_fields[name]
    settings: dict[str, Any] = {"help": field.description}
    if choices := _choices(field.annotation):
        settings["type"] = click.Choice(choices, case_sensitive=False)
    elif field.annotation is bool:
        settings["is_flag"] = True
    elif name in _WHOLE_NUMBERS:
        settings.update(type=int, metavar="N")
    elif name in _REPEATABLE:
        settings.update(multiple=True, metavar=_METAVARS.get(name, "NAME,..."))
    else:
        settings["metavar"] = _METAVARS.get(name, "NAME")
    return click.option(flag(name), *_ALIASES.get(name, []), name, **settings)


def _listed(option: str, text: str) -> list[str]:
    """Commas separate names, unless they are part of one. Only the reader can tell for a label column."""
    is_file = option == "labels_file" and os.path.exists(os.path.expanduser(text))
    return [text] if is_file or option == "label_column" else [part.strip() for part in text.split(",")]


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add a flag per reading option. The command gets those that were given as the dict `read_options`."""

    @wraps(command)
    def with_options(*arguments: Any, **keywords: Any) -> Any:
        given = {name: keywords.pop(name) for name in ReadOptions.model_fields}
        for name in _REPEATABLE:
            given[name] = [part for text in given[name] for part in _listed(name, text)] or None
        options = ReadOptions.checked({name: value for name, value in given.items() if value is not None})
        return command(*arguments, read_options=options.given(), **keywords)

    for name in reversed(ReadOptions.model_fields):
        with_options = _option(name)(with_options)
    return with_options
