"""`milrun methods`."""

import json
import textwrap
from typing import Any

import click

from milrun.reporting.origins import ORIGINS

_WIDTH = 100


def _wrapped(text: str, first: str = "", rest: str = "  ") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def _value(value: Any) -> str:
    """As it is written in a config."""
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _abilities(method: Any) -> str:
    from milrun.methods.core.catalogue import method_classes

    abilities = {each.head: True for each in method_classes(method.id)} | {
        "instances": method.scores_instances,
        "sparse": method.accepts_sparse,
        "covariates": method.accepts_covariates,
        "needs true instance labels": method.needs_instance_labels,
    }
    return ", ".join(name for name, has in abilities.items() if has)


def _listing(methods: list[Any]) -> str:
    from tabulate import tabulate

    rows = [
        [method.id, method.title + " *" * bool(method.departures), _abilities(method), method.reference]
        for method in methods
    ]
    table = tabulate(rows, ["id", "shown as", "abilities", "paper"], maxcolwidths=[None, None, 24, 64])
    return (
        f"{table}\n\n"
        "classes, number, survival: what it predicts of a bag; instances: it also scores instances;\n"
        "sparse: it keeps sparse data sparse; covariates: it can use facts about whole bags.\n"
        "* departs from its paper. `milrun methods ID` says how, and gives parameters and the default grid."
    )


def _details(method: Any) -> str:
    from tabulate import tabulate

    from milrun.methods.core.docstrings import docstring_sections, parameter_meanings

    described, meanings = docstring_sections(method), parameter_meanings(method)
    rows = [
        [name, _value(default), meanings.get(name, "")] for name, default in method().get_params().items()
    ]
    table = tabulate(rows, tablefmt="plain", disable_numparse=True, maxcolwidths=[None, None, 64])
    grid = [
        _wrapped(f"{name}: [{', '.join(map(_value, values))}]", "  ", "    ")
        for name, values in method.default_grid.items()
    ]
    fitted = described.get("Attributes", "").strip()
    sections = [
        f"{method.title} ({method.id}): {ORIGINS[method.origin]}",
        _wrapped(f"Paper: {method.reference}"),
        f"Abilities: {_abilities(method)}\nIn Python: milrun.methods.{method.__name__}",
        described[""].strip(),
        described.get("Notes", "").strip(),
        "Departures from the paper:\n"
        + "\n".join(_wrapped(text, "  - ", "    ") for text in method.departures)
        if method.departures
        else "",
        "Parameters and their defaults:\n" + textwrap.indent(table, "  "),
        f"After fitting:\n{textwrap.indent(fitted, '  ')}" if fitted else "",
        "Default grid:\n" + "\n".join(grid) if grid else "Default grid: none; the runner tunes nothing.",
    ]
    return "\n\n".join(filter(None, sections))


def _other_target(method: Any) -> str:
    from milrun.methods.core.docstrings import docstring_sections

    defaults = ", ".join(f"{name}={_value(value)}" for name, value in method().get_params().items())
    lines = [
        f"For the target {method.head!r}, milrun.methods.{method.__name__}:",
        _wrapped(" ".join(docstring_sections(method)[""].split()), "  "),
        _wrapped(f"Parameters: {defaults}", "  ", "    "),
        f"  Tuned: {', '.join(method.default_grid) or 'nothing'}",
    ]
    return "\n".join(lines)


@click.command("methods")
@click.argument("method_id", metavar="[ID]", required=False)
def command(method_id: str | None) -> None:
    """List the methods with their papers and abilities, or give one's parameters and default grid."""
    from milrun.methods.core.catalogue import method_class, method_classes, method_ids

    if method_id is None:
        click.echo(_listing([method_class(known) for known in method_ids()]))
    else:
        first, *others = method_classes(method_id)
        click.echo("\n\n".join([_details(first), *map(_other_target, others)]))
