"""An explanation's tables, and the short text that shows what they name."""

from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import shorten
from typing import Any, ClassVar

import pandas as pd

from milrun.reporting.formats import markdown_grid, markdown_list, markdown_paragraph
from milrun.text import escape_markdown, rounded

_MOST_ROWS, _LEAST_ROWS_PER_CLASS = 10, 2
_MOST_COHORTS, _SHOWN_MEMBERS, _LONGEST_TEXT = 5, 3, 90
SHARE = "share_in_"
_INTERVALS = (
    "Intervals are over bags or groups, and hold with 95% confidence for all the rows of a table at once. "
    "Differences and marks are in standard deviations of the instances."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation:
    """What `milrun explain` writes. A table that is left out is None, and `notes` say why.

    The column `named` marks the rows that the bags bear out. With more than two classes or several labels,
    each table has rows for each, and the column `class`.
    """

    TABLES: ClassVar = ("reliance", "differences", "kinds", "members", "by")

    reliance: pd.DataFrame
    differences: pd.DataFrame | None
    kinds: pd.DataFrame | None
    members: pd.DataFrame | None
    by: pd.DataFrame | None
    heading: str
    notes: list[str]
    by_column: str | None
    is_by_word: bool

    def __repr__(self) -> str:
        return "\n\n".join(self._blocks())

    def _blocks(self) -> Iterator[str]:
        yield markdown_paragraph(self.heading)
        yield from _section("What the predictions rely on", self.reliance, _reliance)
        if self.differences is not None:
            cells = _words if self.is_by_word else _differences
            yield from _section("How key instances differ from the rest", self.differences, cells)
        if self.kinds is not None:
            yield from _section("Kinds of key instance", self.kinds, _kind)
            if len(shown := _shown(self.kinds)):
                yield markdown_list(self._typical(kind) for _, kind in shown.iterrows())
        if self.by is not None:
            yield f"## Scores by {escape_markdown(self.by_column)}"
            yield from _grid(_first(self.by), len(self.by), _value)
        yield "## Notes"
        yield markdown_list([*self.notes, _INTERVALS])

    def _typical(self, kind: pd.Series) -> str:
        assert self.members is not None
        keys = [name for name in ("class", "kind") if name in kind]
        members = self.members[(self.members[keys] == kind[keys]).all(axis=1)].head(_SHOWN_MEMBERS)
        if "text" in members:
            names = [
                f"“{shorten(text, _LONGEST_TEXT, placeholder='…')}”" for text in members["text"].unique()
            ]
        else:
            names = [f"{row.instance_id} of {row.bag_id}" for row in members.itertuples()]
        of_class = f" of {kind['class']}" if "class" in kind else ""
        return f"Typical of kind {kind['kind']}{of_class}: {'; '.join(names)}"


def _first(table: pd.DataFrame) -> pd.DataFrame:
    if "class" not in table:
        return table.head(_MOST_ROWS)
    each = max(_LEAST_ROWS_PER_CLASS, _MOST_ROWS // max(table["class"].nunique(), 1))
    return table.groupby("class", sort=False).head(each)


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    return _first(table[table["named"]])


def _section(title: str, table: pd.DataFrame, cells: Any) -> Iterator[str]:
    yield f"## {title}"
    if table["named"].any():
        yield from _grid(_shown(table), table["named"].sum(), cells)
    else:
        yield "Nothing stands out from chance."


def _grid(shown: pd.DataFrame, n_rows: int, cells: Any) -> Iterator[str]:
    rows = [({"class": row["class"]} if "class" in row else {}) | cells(row) for _, row in shown.iterrows()]
    yield markdown_grid(list(rows[0]), [list(row.values()) for row in rows])
    if n_rows > len(shown):
        yield f"And {n_rows - len(shown):,} more."


def _with_interval(row: pd.Series, name: str) -> dict[str, str]:
    value, low, high = (rounded(row[each], 2) for each in (name, "low", "high"))
    return {name: value, "interval": f"{low} to {high}"}


def _percent(share: float) -> str:
    return f"{rounded(100 * share, 1)}%"


def _shares(row: pd.Series) -> dict[str, str]:
    shares = {name.removeprefix(SHARE): _percent(row[name]) for name in row.index if name.startswith(SHARE)}
    if len(shares) > _MOST_COHORTS:
        return {"in that class": shares.get(row["class"], "")}
    return {f"in {name}": share for name, share in shares.items()}


def _reliance(row: pd.Series) -> dict[str, str]:
    name = row["feature"] + " (covariate)" * (row["role"] == "covariate")
    return {"feature": name} | _with_interval(row, "reliance")


def _differences(row: pd.Series) -> dict[str, str]:
    means = {"key mean": f"{row['key_mean']:.4g}", "other mean": f"{row['other_mean']:.4g}"}
    return {"feature": row["feature"]} | means | _with_interval(row, "difference")


def _words(row: pd.Series) -> dict[str, str]:
    shares = {"in key texts": _percent(row["key_mean"]), "in others": _percent(row["other_mean"])}
    return {"word": row["feature"]} | shares | _with_interval(row, "difference")


def _kind(row: pd.Series) -> dict[str, str]:
    cells = {"kind": row["kind"], "marks": row["marks"], "of keys": _percent(row["share_of_keys"])}
    return cells | _shares(row)


def _value(row: pd.Series) -> dict[str, str]:
    counts = {"value": row["value"], "instances": f"{row['n_instances']:,}", "key": _percent(row["key_rate"])}
    scores = {"evidence": f"{row['evidence']:.3g}", "above the rest": "yes" if row["named"] else ""}
    return counts | scores | _shares(row)
