"""Further tables that give each bag its target, and perhaps its covariates, group, fold or split.

Each lists the bags, their groups, or the ids in a column of a table before it, such as the patients.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from milrun.data.read_options import as_list, remedy
from milrun.data.readers.assembly.cells import Column, name_key
from milrun.data.readers.assembly.choosing import leave_out_bags, remove_target
from milrun.data.readers.assembly.grouping import merge_bags
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.labelling import per_bag
from milrun.data.readers.assembly.roles import label_roles, locate, names_hint, noun, option_for, target_roles
from milrun.data.readers.request import LABEL_OPTIONS, Request, quoted
from milrun.data.readers.tables.joins import Join, Link, SideTable, links_of
from milrun.data.readers.tables.parts import settle_split
from milrun.data.readers.tables.roles import (
    BAG_ROLES,
    check_shared_columns,
    given_covariates,
    given_role,
    marked_roles,
    name_the_target,
    named_roles,
)
from milrun.data.readers.tables.side_parts import stacked_sides
from milrun.data.readers.tables.usual_names import id_kind, is_id, is_index

_MOST_FACTS = 60


def label_files(request: Request, folder: Path | None = None) -> list[Path]:
    return [_located(name, folder) for name in as_list(request.options.labels_file)]


def split_file(request: Request, folder: Path | None = None) -> Path | None:
    return _located(request.options.split_file, folder) if request.options.split_file else None


def _located(name: str, folder: Path | None) -> Path:
    """A file that is not where the name says may be inside the folder of bags."""
    path = Path(name).expanduser()
    return folder / path if folder and not path.exists() and (folder / path).exists() else path


def add_label_tables(instances: Instances, paths: list[Path], request: Request) -> Instances:
    bags, links = instances.columns["bag"], links_of(instances.columns)
    is_named, may_skip = bool(request.use("labels_file")), request.use("skip_unlabelled")
    waiting = stacked_sides([SideTable.read(path, links, request) for path in paths])
    # A table of slides goes first, so that numbered slides are never sought among numbered patients.
    waiting.sort(key=lambda side: "slide" not in map(id_kind, side.names))
    facts = {name: Column.of(each.title, per_bag(each, bags)[0]) for name, each in instances.facts.items()}
    found: dict[str, Column] = {}
    joins: list[Join] = []
    while waiting:
        join = _next_join(waiting, links, facts, is_first=not joins)
        if join is None or not (join.is_complete or may_skip):
            message = join.absent("label", bags.texts) if join else waiting[0].unjoined("label", links)
            place = instances.place(int(np.argmax(join.codes[bags.codes] < 0))) if join else ""
            if is_named and join is None:
                raise request.error(message)
            request.refuse_or_skip("label", message, place)
            remove_target(instances)
            request.used.update(LABEL_OPTIONS)
            return instances
        if source := join.link.source:
            source[0].per_bag(source[1], "group")  # refuses a slide that is listed under two patients
        waiting = [side for side in waiting if side is not join.side]
        joins.append(join)
        join.report(request)
        roles = _roles(join, is_last=not waiting)
        if not waiting and _lacks_target([*found, *roles], instances, request):
            roles |= _unnamed_label(join, roles, instances, is_named)
        if len(joins) > 1 and not waiting and not roles and request.may_train:
            raise join.side.request.error(
                f"none of its columns is used. Name one with {remedy('label_column')}, "
                f"{remedy('covariates')} or {remedy('group_column')}, or leave the table out."
            )
        for role, index in roles.items():
            if role not in found or role in target_roles([role]):
                column = join.per_bag(index, role)
                _check_agreement(role, found.get(role), column, bags.distinct(), lambda _: "", request)
                found[role] = column
        links = _further_links(join, links, roles)
        free = [
            at for at, name in enumerate(join.side.names) if name and at not in (*join.keys, *roles.values())
        ]
        facts = {join.side.names[at]: join.fact(at) for at in free[:_MOST_FACTS]} | facts
        for name in (join.side.names[key] for key in join.keys):
            facts = {other: column for other, column in facts.items() if name_key(other) != name_key(name)}
    if shared := _shared_rows(joins, links, request):
        found["group"] = shared
    instances.facts = {name: column.taken(bags.codes) for name, column in facts.items()}
    instances.are_individuals |= links[0].kind == "person"
    _add(found, instances, request)
    return _chosen_and_merged(instances, joins, request)


def _next_join(
    waiting: list[SideTable], links: list[Link], facts: dict[str, Column], is_first: bool
) -> Join | None:
    by_ids = (side.join(links, is_first) for side in waiting)
    return next(filter(None, by_ids), None) or next(
        filter(None, (side.join_on_shared(facts) for side in waiting)), None
    )


def _further_links(join: Join, links: list[Link], roles: dict[str, int]) -> list[Link]:
    """The links so far, and the table's other columns of ids. Its key tells what kind of thing a bag is."""
    names = join.side.names
    if join.link.role == "bag":
        key = names[join.keys[0]]
        links = [
            Link(replace(links[0].ids, title=join.ids.title), links[0].kind or id_kind(key), "bag"),
            *links[1:],
        ]
        if join.keys == join.side.named("bag_column"):
            join.side.request.use("bag_column")
    for index, name in enumerate(names):
        is_group, is_only_other = index == roles.get("group"), len(names) == 2 and index not in roles.values()
        if index not in join.keys and (is_group or is_only_other or id_kind(name) or is_id(name)):
            kind = "person" if is_group else id_kind(name)
            links = [*links, Link(join.fact(index), kind, "group" * is_group, (join, index))]
    return links


def _shared_rows(joins: list[Join], links: list[Link], request: Request) -> Column | None:
    """Bags that take their labels from one row are a group. Of samples and patients, it is the patients."""
    through = [
        join.link for join in joins if join.link.role != "bag" and join.n_used < (join.codes >= 0).sum()
    ]
    if not through or option_for("group", request.options) or request.options.group_pattern:
        return None
    people = [link for link in [*through, *links[1:]] if id_kind(link.ids.name) == "person"]
    return (people or through)[0].ids


def _roles(join: Join, is_last: bool) -> dict[str, int]:
    table, request = join.side.table, join.side.request
    names, width = table.names or [], len(table.columns)
    roles = {role: at for role, at in marked_roles(names, request).items() if role in target_roles([role])}
    wanted_roles = [
        role for role in BAG_ROLES if not (request.options.split_file and role in ("fold", "split"))
    ]
    for role in wanted_roles:
        option, wanted = f"{role}_column", option_for(role, request.options)
        # A column's number means the last table. There, a name that was found nowhere else must be.
        is_here = any(
            locate(name, names, width if is_last and option not in request.used else 0) for name in wanted
        )
        if is_here or (is_last and option not in request.used and not request.may_lack(option)):
            roles |= given_role(role, names, width, request)
    roles |= given_covariates(names, width, {*join.keys, *roles.values()}, request, is_last)
    roles = named_roles(names, roles, wanted_roles, set(join.keys), request.without_unused_hints())
    settle_split(table, roles, request)
    check_shared_columns(table, roles, request)
    return roles


def _lacks_target(roles: list[str], instances: Instances, request: Request) -> bool:
    if request.options.has_measured_target:
        return bool(request.options.classes) and "label" not in [*roles, *instances.columns]
    return not target_roles(roles)


def _unnamed_label(join: Join, roles: dict[str, int], instances: Instances, is_named: bool) -> dict[str, int]:
    """The one column that is left holds the labels. The data's own labels never stand in unasked."""
    table, request = join.side.table, join.side.request
    names, has_own = table.names or [], bool(target_roles(instances.columns))
    rest = [index for index in range(len(table.columns)) if index not in {*join.keys, *roles.values()}]
    rest = [index for index in rest if not (names and is_index(names[index]))]
    is_for_others = roles and (not rest or request.insists("label_column") or not request.may_train)
    if is_for_others or (has_own and (request.options.covariates or (not is_named and len(rest) != 1))):
        return {}
    if len(rest) == 1:
        return {"label": rest[0]}
    message = (
        f"found no column of bag labels. {name_the_target()} {names_hint(names) if names else ''}".strip()
    )
    if is_named:
        raise request.error(message)
    request.refuse_or_skip("label", message)
    return {}


def _add(found: dict[str, Column], instances: Instances, request: Request) -> None:
    """Labels in the data that vary inside bags are instance labels; others must agree with the table."""
    bags, columns = instances.columns["bag"], instances.columns
    found = {role: column.taken(bags.codes) for role, column in found.items()}
    if (
        "label" in columns
        and label_roles(found)
        and per_bag(columns["label"].as_labels(), bags)[1] is not None
    ):
        columns.setdefault("instance_label", columns.pop("label"))
    for role in target_roles(found):
        _check_agreement(role, columns.get(role), found[role], bags, instances.place, request)
    for role in label_roles(columns) if label_roles(found) else ():
        del columns[role]
    if request.options.group_pattern:
        found.pop("group", None)
    columns |= found


def _chosen_and_merged(instances: Instances, joins: list[Join], request: Request) -> Instances:
    """Without the bags that a table does not list. If `bag_column` names patients, each is a bag."""
    is_listed = np.logical_and.reduce([join.codes >= 0 for join in joins])
    instances = leave_out_bags(~is_listed, "that the labels file does not list", instances, request)
    for join in joins if "bag_column" not in request.used else ():
        for index in join.side.named("bag_column"):
            request.use("bag_column")
            owners = join.per_bag(index, "group").taken(np.flatnonzero(is_listed)).compacted()
            if "" in owners.texts:
                raise request.error("the bag id is missing.", *instances.where(owners, ""))
            if instances.columns.get("group", instances.columns["bag"]).name == owners.name:
                instances.columns.pop("group", None)
            return merge_bags(instances, owners, request)
    return instances


def _check_agreement(
    role: str, own: Column | None, found: Column, bags: Column, place: Callable[[int], str], request: Request
) -> None:
    if own is None:
        return
    both = Column.of("", np.concatenate([own.array(), found.array()])).as_labels().array().reshape(2, -1)
    if len(rows := np.flatnonzero((both[0] != both[1]) & (both != "").all(axis=0))):
        row = int(rows[0])
        raise request.error(
            f"bag {quoted(bags[row])} has the {noun(role).removeprefix('bag ')} {quoted(own[row])} here, but "
            f"{quoted(found[row])} in {found.title}. To use only that file's, remove this column "
            "or, in the data "
            f"itself, leave it out with {remedy('ignore_columns')}.",
            place(row),
            own.title,
        )
