"""Reading the methods' docstrings, for the command and the manual."""

import inspect
import re

from milrun.methods.core.method import BagMethod


def docstring_sections(kind: type) -> dict[str, str]:
    """A numpydoc docstring by heading; what precedes the first heading is under ""."""
    lead, *rest = re.split(r"^(\w+)\n-{4,}\n", inspect.cleandoc(kind.__doc__ or ""), flags=re.MULTILINE)
    return {"": lead} | dict(zip(rest[::2], rest[1::2], strict=True))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def parameter_meanings(kind: type) -> dict[str, str]:
    """Each parameter's description, from the nearest class that gives one."""
    meanings: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        if issubclass(base, BagMethod):
            described = docstring_sections(base).get("Parameters", "")
            for names, text in re.findall(r"^(\w[\w, ]*) : .*\n((?:    .*\n?)+)", described, re.MULTILINE):
                meanings |= dict.fromkeys(names.split(", "), _one_line(text))
    return meanings
