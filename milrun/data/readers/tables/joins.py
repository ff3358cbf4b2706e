"""Matching the rows of a table beside the data to bags, on columns of the same name or role."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column, label_key, name_key, whole_number
from milrun.data.readers.assembly.choosing import SKIP_ADVICE
from milrun.data.readers.assembly.labelling import per_bag
from milrun.data.readers.assembly.roles import is_measured, locate, names_hint, noun
from milrun.data.readers.content import file_content
from milrun.data.readers.request import Request, counted, quoted
from milrun.data.readers.tables.ids import are_numbered, matched, pattern_of_starts
from milrun.data.readers.tables.numbers import role_column
from milrun.data.readers.tables.opening import any_table
from milrun.data.readers.tables.parts import row_per_id
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import FILE_NAMES, USUAL_NAMES, id_kind, is_index, possible_roles

_SEARCHED_COLUMNS = 20


@dataclass
class Link:
    """For each bag, an id by which a table may list it: its own, or for instance its patient's.

    `kind` is "slide" or "person" where a name tells, and `role` is "bag", "group" or empty. `source` is
    the earlier table and its column, if the ids come from one.
    """

    ids: Column
    kind: str
    role: str = ""
    source: "tuple[Join, int] | None" = None


def links_of(columns: dict[str, Column]) -> list[Link]:
    bags = columns["bag"]
    links = [Link(bags.distinct(), id_kind(bags.name), "bag")]
    if "group" in columns:
        links.append(
            Link(Column.of(columns["group"].title, per_bag(columns["group"], bags)[0]), "person", "group")
        )
    return links


@dataclass
class SideTable:
    """A table beside the data, with the request that names it in messages."""

    table: Table
    request: Request

    @classmethod
    def read(cls, path: Path, links: list[Link], request: Request) -> "SideTable":
        """Options such as `sheet` that the data had no use for are meant for this table."""
        spent = {"delimiter", "decimal", "header_line", "sheet"} & (request.used | request.hints)
        request = request.with_options(layout=None, **dict.fromkeys(spent))
        request = replace(request, name=str(path), is_label_table=True, details={})

        def lists_the_bags(sheet: Table) -> bool:
            return cls(sheet, request).join(links, is_first=True) is not None

        table = any_table(file_content(path, request), request, lists_the_bags)
        if not len(table):
            raise request.error("there are no rows of data.")
        if table.names and any(matched(table.names[:1], link.ids.texts).max() >= 0 for link in links):
            table = table.with_names_as_first_row()
        return cls(row_per_id(table, request), request)

    @property
    def names(self) -> list[str]:
        return self.table.names or [""] * len(self.table.columns)

    def named(self, option: str) -> list[int]:
        """The column that an option names. A number means the data's column, if the data has used it."""
        wanted = getattr(self.request.options, option) or ""
        return locate(wanted, self.names, 0 if option in self.request.used else len(self.names))[:1]

    def join(self, links: list[Link], is_first: bool) -> "Join | None":
        """On the first link for which a column of the same name or role holds any of its ids.

        Ids that are words are also found under any other name. Numbers are not, as they match by chance.
        """
        for link in links:
            if found := self._best(self._apt_columns(link, links, is_first), [link]):
                return found
        others = [
            index for index in range(len(self.names))[:_SEARCHED_COLUMNS] if not self._has_other_role(index)
        ]
        return self._best(others, [link for link in links if not are_numbered(link.ids.texts)])

    def join_on_shared(self, facts: dict[str, Column]) -> "Join | None":
        """On all the columns that the table shares with the data, such as county, state and year."""
        by_key = {name_key(name): column for name, column in facts.items() if name_key(name)}
        shared = {
            index: by_key[name_key(name)]
            for index, name in enumerate(self.names)
            if name_key(name) in by_key and not is_index(name) and not self._has_other_role(index)
        }
        if not shared or any(map(id_kind, self.names)):
            return None
        ids = _combined([self.table.text(index) for index in shared])
        link = Link(_combined(list(shared.values())), "")
        join = Join(self, list(shared), ids, link, matched(ids.texts, link.ids.texts)[link.ids.codes])
        return join if join.n_used else None

    def unjoined(self, what: str, links: list[Link]) -> str:
        """Words for a table that lists none of the bags."""
        bags = links[0].ids.texts
        for index in range(len(self.names))[:_SEARCHED_COLUMNS]:
            if pattern := pattern_of_starts(self.table.text(index).texts, bags):
                return (
                    f"the bags' ids start with those in {self.table.title(index)} of {self.request.name}. "
                    f"If that part names the patient, use {remedy('group_pattern', pattern)}; or, for one "
                    f"bag per patient, {remedy('bag_pattern', pattern)}."
                )
        for link in links:
            for index in self._apt_columns(link, links, is_first=False)[:1]:
                return self._joined(index, link).absent(what, bags)
        return (
            f"bag {quoted(bags[0])} has no {what} in {self.request.name}: no column there is named like "
            "the ids of the bags or of their groups. Give it the same name, or name it with "
            f"{remedy('bag_column')} or {remedy('group_column')}. "
            f"{names_hint(self.names) if self.table.names else ''}".strip()
        )

    def _apt_columns(self, link: Link, links: list[Link], is_first: bool) -> list[int]:
        keys = list(map(name_key, self.names))
        given = self.named(f"{link.role}_column") if link.role else []
        if given and self._joined(given[0], link).is_complete:
            return given
        same = [index for index, key in enumerate(keys) if key and key == name_key(link.ids.name)]
        if link.role != "bag":
            return (
                same
                or given
                or [at for at, name in enumerate(self.names) if id_kind(name) == link.kind != ""]
            )
        people = [index for index, name in enumerate(self.names) if id_kind(name) == "person"]
        tiers = [[index for index, key in enumerate(keys) if key in tier] for tier in USUAL_NAMES["bag"][:3]]
        tiers = [people, tiers[0]] if link.kind == "person" else tiers
        files = [index for index, key in enumerate(keys) if key in FILE_NAMES]
        if not link.kind and all(other.kind != "person" for other in links):
            tiers += [files, people]
        if not people and (is_first or len(links) == 1):
            free = [index for index in range(len(keys)) if not self._has_other_role(index)]
            named = [index for index in free if not is_index(self.names[index])]
            first = (free if len(keys) == 2 or not self.table.names else named)[:1]
            is_key = first and (len(keys) == 2 or len(self.table.text(first[0]).texts) == len(self.table))
            tiers += [
                files,
                [index for index, key in enumerate(keys) if key == "id"],
                first if is_key else [],
            ]
        if are_numbered(link.ids.texts):
            tiers = [next(filter(None, [same, *tiers]), [])]
        return [*same, *(index for tier in tiers for index in tier), *files, *given]

    def _has_other_role(self, index: int) -> bool:
        roles = possible_roles(self.names[index], self.request.options)
        return bool(roles) and not roles & {"bag", "group", "instance"}

    def _joined(self, index: int, link: Link) -> "Join":
        ids = self.table.text(index)
        return Join(self, [index], ids, link, matched(ids.texts, link.ids.texts)[link.ids.codes])

    def _best(self, columns: list[int], links: list[Link]) -> "Join | None":
        joins = [self._joined(index, link) for link in links for index in dict.fromkeys(columns)]
        return max((join for join in joins if join.n_used), key=lambda join: join.n_used, default=None)


def _combined(columns: list[Column]) -> Column:
    cells = [np.array([str(label_key(text)) for text in each.texts])[each.codes].tolist() for each in columns]
    title = " and ".join(each.title for each in columns)
    return Column.of(title, [", ".join(row) for row in zip(*cells, strict=True)])


@dataclass
class Join:
    """A side table's rows, matched to bags.

    Attributes
    ----------
    keys, ids : the columns that tell the table's rows apart, and each row's id
    codes : per bag, the code of its id among those, or -1
    """

    side: SideTable
    keys: list[int]
    ids: Column
    link: Link
    codes: np.ndarray

    @property
    def is_complete(self) -> bool:
        return bool((self.codes >= 0).all())

    @property
    def n_used(self) -> int:
        """How many of the table's ids were matched."""
        return len(np.unique(self.codes[self.codes >= 0]))

    def fact(self, index: int) -> Column:
        """Each bag's first value in a column, as it is written."""
        column = self.side.table.text(index)
        return Column.of(column.title, np.append(per_bag(column, self.ids)[0], "")[self.codes])

    def per_bag(self, index: int, role: str) -> Column:
        """Each bag's value in a column, which the rows of one id must agree on. Unused rows are not read."""
        table, request = self.side.table, self.side.request
        rows = np.flatnonzero(np.isin(self.ids.codes, self.codes))
        used = table.of_columns([index]).of_rows(rows)
        column, ids = role_column(used, 0, role, request), self.ids.taken(rows)
        if role != "group" and not is_measured(role) and not request.options.label_separator:
            column = column.as_labels()
        texts, conflict = per_bag(column, ids)
        title = table.title(index)
        if conflict:
            earlier, row = conflict
            raise request.error(
                f"{quoted(ids[row])} has the {noun(role)} {quoted(column[row])} here, but "
                f"{quoted(column[earlier])} at {used.place(earlier)}.",
                used.place(row),
                title,
            )

        def origin(bag: int) -> str:
            return (
                f"{request.name}, {table.place(int(np.argmax(self.ids.codes == self.codes[bag])))}, {title}"
            )

        found = Column.of(f"{title} of {Path(request.name).name}", np.append(texts, "")[self.codes])
        return replace(found, origin=origin)

    def absent(self, what: str, bags: list[str]) -> str:
        """Words for the bags that have no row."""
        first, *others = np.flatnonzero(self.codes < 0)
        sought = self.link.ids[first]
        message = f"bag {quoted(bags[first])}" + f" ({quoted(sought)})" * (sought != bags[first])
        message += f" has no {what} in {self.side.request.name}, {self.ids.title}"
        message += f"; nor have {abridged([quoted(bags[bag]) for bag in others], most=5)}." if others else "."
        number = whole_number(sought)
        if twins := [text for text in self.ids.texts if number is not None and whole_number(text) == number]:
            return f"{message} That file has {quoted(twins[0])}, but ids are text: spell them alike in both."
        if not self.n_used:
            return f"{message} If another column has the bags' ids, name it with {remedy('bag_column')}."
        return f"{message} {SKIP_ADVICE}"

    def report(self, request: Request) -> None:
        """A whole study's table lists many more than the data holds. A few more may be lost files."""
        spare = np.setdiff1d(np.arange(len(self.ids.texts)), self.codes)
        unused = f", of which {counted(len(spare), 'id')} went unused" if len(spare) else ""
        sheet = f", sheet {quoted(sheet)}," if (sheet := self.side.request.details.get("Sheet")) else ""
        request.note("Joined", f"{Path(self.side.request.name).name}{sheet} on {self.ids.title}{unused}")
        if 0 < len(spare) <= self.n_used and self.link.role == "bag":
            ids = abridged([quoted(self.ids.texts[code]) for code in spare], most=5)
            self.side.request.warn(f"{request.name} has no instances for {len(spare)} of the ids: {ids}.")
