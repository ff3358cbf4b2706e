"""Errors and warnings that are addressed to the user."""

import re
import shlex
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any


class MilrunError(ValueError):
    """A mistake that the user can correct. The command prints its message alone and exits 2."""


class NotEnoughMemoryError(MilrunError, MemoryError):
    """A fit was refused before it started, because it would not fit in memory."""


class MilrunWarning(UserWarning):
    """Something that makes a result doubtful without making it impossible."""


def choices_hint(given: object, choices: Iterable[object]) -> str:
    """End a message about a bad value: the nearest choice, if one is near, and all of them."""
    names = [str(choice) for choice in choices]
    by_lower_case = {name.lower(): name for name in names}
    nearest = get_close_matches(str(given).lower(), by_lower_case, n=1)
    suggestion = f"Did you mean '{by_lower_case[nearest[0]]}'? " if nearest else ""
    return f"{suggestion}Choices: {', '.join(names)}."


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a library that comes with one of milrun's extras, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MilrunError(
            f"{purpose} needs {module}, which cannot be imported ({error}). "
            f"To install milrun's extra `{extra}`, run: {install_command(extra)}"
        ) from error


def install_command(extra: str) -> str:
    """It names this Python and the extra's own packages, so it does the same in any folder and shell.

    It never names milrun, since a registry may hold someone else's package of that name.
    """
    import tomllib
    from importlib import metadata

    if (project := Path(__file__).parents[1] / "pyproject.toml").is_file():  # in a checkout
        packages = tomllib.loads(project.read_text())["project"]["optional-dependencies"][extra]
    else:
        marked = (line.partition(";") for line in metadata.requires("milrun") or [])
        packages = [name.strip() for name, _, marker in marked if extra in re.split("['\"]", marker)]
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
