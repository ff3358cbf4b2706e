"""A table with a header and a row per instance."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import is_number, name_key, whole_number
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.roles import ROLES, has_labels, names_hint, select
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.annotations import annotations
from milrun.data.readers.tables.bag_columns import bag_facts, joint_ids, refuse_merged_bags
from milrun.data.readers.tables.coded_columns import (
    SortedColumns,
    expected_columns,
    stated_categories,
)
from milrun.data.readers.tables.feature_columns import (
    sorted_features,
    without_other_labels,
)
from milrun.data.readers.tables.lookalikes import position_columns
from milrun.data.readers.tables.numbers import feature_matrix, role_column
from milrun.data.readers.tables.parts import settle_split, with_fold_column
from milrun.data.readers.tables.roles import (
    check_shared_columns,
    given_roles,
    marked_roles,
    name_the_target,
    named_roles,
    wants_label,
)
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import (
    POSITION_NAMES,
    USUAL_NAMES,
    candidates,
    is_bookkeeping,
    is_individual,
)
from milrun.data.readers.tables.words import kinds_of_instance

_MAY_MEASURE = ("segment", "patch", "tile")
_SUMMARY = re.compile(r"(grand)?totals?|sum|summe|mean|average")


def read_header_table(table: Table, request: Request, roles: dict[str, int] | None = None) -> Instances:
    table = table if roles else with_fold_column(table, request)
    names = table.names or []
    roles = {role: at for role, at in (roles or {}).items() if role != "label" or wants_label([], request)}
    roles = roles | given_roles(names, len(names), request)
    request = request.without_unused_hints()
    roles = marked_roles(names, request) | roles
    ignored = set(select("ignore_columns", names, len(names), request))
    reserved = set(ignored)
    if not request.options.text_column:
        reserved |= set(select("feature_columns", names, len(names), request))
        reserved |= set(stated_categories(names, request))
        expected = {name.casefold() for name in expected_columns(names, request)}
        reserved |= {index for index, name in enumerate(names) if name.casefold() in expected}
    roles = position_columns(table, reserved | set(roles.values())) | roles
    roles = _bag_above_instance(table, roles, reserved) | roles
    if "bag:1" in roles and not request.options.group_column:
        parts = [at for role, at in roles.items() if role.startswith("bag") and is_individual(names[at])]
        roles |= dict(zip(["group"], parts, strict=False))
    roles = named_roles(names, roles, ["bag"], reserved, request)
    if "bag" not in roles:
        raise request.error(
            f"found no column of bag ids. Name it with {remedy('bag_column')}. {names_hint(names)}"
        )
    roles = named_roles(names, roles, ROLES, reserved | kinds_of_instance(table, roles["bag"]), request)
    if request.labelled and not has_labels(roles):
        raise request.error(
            f"found no column of bag labels. {name_the_target()} It may be in a second table: "
            f"{remedy('labels_file', 'FILE')}. {names_hint(names)}"
        )
    settle_split(table, roles, request)
    _drop_unlikely_instance(table, roles, request)
    table = _without_margins(table, roles, request)
    columns = (
        SortedColumns() if request.options.text_column else sorted_features(table, roles, ignored, request)
    )
    instances = columns.added_to(table_instances(table, roles, columns.numbers, request, columns.positions))
    return replace(instances, labels_may_vary=roles.get("label") == roles.get("instance_label"))


def table_instances(
    table: Table, roles: dict[str, int], features: list[int], request: Request, coded: Sequence[int] = ()
) -> Instances:
    """The instances of any table whose columns have been assigned. Words and dates are added afterwards."""
    if not len(table):
        raise request.error("there are no rows of data.")
    if "text" in roles and request.options.text_column:
        features = []
        if others := [table.title(i) for i in range(len(table.columns)) if i not in roles.values()]:
            request.note("Left out", f"{abridged(others)} (the features come from the text)")
    elif not (features or coded) and "text" not in roles:
        if POSITION_NAMES[0] in roles:
            raise request.error("holds the coordinates of patches, but no features.")
        raise request.error(
            f"no column is left to be a feature. For raw text, use {remedy('text_column')}; for categories, "
            f"{remedy('categorical_columns')}. Left out: {request.details.get('Left out', 'none')}."
        )
    elif not (request.options.feature_columns or request.expected_names):
        features = without_other_labels(table, roles, features, request)
    for name, count in Counter(map(table.reference, [*features, *coded])).most_common(1):
        if count > 1:
            raise request.error(f"two columns are called {quoted(name)}. Rename one.")
    return assigned_instances(table, roles, features, request)


def assigned_instances(
    table: Table, roles: dict[str, int], features: list[int], request: Request
) -> Instances:
    references = [table.reference(index) for index in features]
    check_shared_columns(table, roles, request)
    refuse_merged_bags(table, roles, set(features), request)
    columns = {
        role: role_column(table, index, role, request)
        for role, index in roles.items()
        if role not in ("text", *POSITION_NAMES)
    }
    if further := [columns.pop(role) for role in list(columns) if role.startswith("bag:")]:
        columns["bag"] = joint_ids([columns["bag"], *further])
    instances = Instances(
        feature_matrix(table, features, request),
        columns,
        table.place,
        feature_names=references if table.names and features else None,
        references=references,
        positive=table.positive,
        facts=bag_facts(table, roles, set(features), request),
        annotations=annotations(table, {*roles.values(), *features}),
    )
    if "text" in roles:
        request.details["Text from"] = table.title(roles["text"])
        instances.texts = np.array(table.raw_text(roles["text"]), dtype=object)
    if roles.keys() >= set(POSITION_NAMES):
        request.details["Positions from"] = " and ".join(table.title(roles[name]) for name in POSITION_NAMES)
        own = replace(request, details={})
        instances.positions = feature_matrix(table, [roles[name] for name in POSITION_NAMES], own)
    return instances


def _drop_unlikely_instance(table: Table, roles: dict[str, int], request: Request) -> None:
    """A column `conf` of fractions is a confidence, not a conformation's id."""
    index = roles.get("instance")
    if index is None or request.options.instance_column:
        return
    if is_bookkeeping(name := table.reference(index)) and name_key(name) not in _MAY_MEASURE:
        return
    if any(is_number(text) and whole_number(text) is None for text in table.text(index).texts):
        del roles["instance"]


def _bag_above_instance(table: Table, roles: dict[str, int], reserved: set[int]) -> dict[str, int]:
    """Of `image` and `patient`, the image is the instance if no two rows share one."""
    names = table.names or []
    taken = reserved | set(roles.values())
    groups = candidates("bag", names, (index for index in range(len(names)) if index not in taken))
    if roles.keys() & {"bag", "instance"} or len(groups) < 2 or len(groups[0]) > 1 or len(groups[1]) > 1:
        return {}
    first, second = groups[0][0], groups[1][0]
    if name_key(names[first]) in USUAL_NAMES["bag"][0] or len(table.text(first).texts) < len(table):
        return {}
    return {"bag": second, "instance": first} if len(table.text(second).texts) < len(table) else {}


def _without_margins(table: Table, roles: dict[str, int], request: Request) -> Table:
    """Without a row of units under the header and a row of totals at the foot."""
    if len(table) < 2 or "text" in roles:
        return table

    first, last, dropped = table.row(0), table.row(len(table) - 1), []
    if not first[roles["bag"]] and not any(map(is_number, first)):
        request.note("Left out", f"{table.place(0)} (units)")
        dropped.append(0)
    opening = next((cell for cell in last if cell), "")
    if _SUMMARY.fullmatch(name_key(opening)):
        bags = table.text(roles["bag"])
        has_no_label = last[roles.get("label", roles["bag"])] in ("", opening)
        # A spreadsheet may have summed the labels too.
        is_odd_one_out = last[roles["bag"]] == opening and len(bags.texts) < len(table)
        if (has_no_label or is_odd_one_out) and len(bags.rows_with(bags[len(table) - 1])) == 1:
            request.warn(
                f"left out the row {quoted(opening)}, which sums up the others.", table.place(len(table) - 1)
            )
            dropped.append(len(table) - 1)
    return table.without_rows(dropped)
