"""Ids and labels: text cells, tidied once per distinct value."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING_WORDS = ("", "?", "na", "n/a", "nan", "null", "#n/a", "<na>")
# How clinical tables and spreadsheets say that a value is not known. Alone, `-` and `none` are classes.
PLACEHOLDER = (
    r"[\[(<]?(not[ _-]?(available|applicable|reported|evaluated|known|done|assessed|specified|recorded|"
    r"determined|tested|performed|provided|collected|stated|given|found|allowed to collect)|unknown|unk|"
    r"unspecified|unavailable|undefined|unlabell?ed|missing|no[ _](data|information)|tbd|pending|null|"
    r"n\.?/?a|n\.d|n/[dk]|k\.a)\.?[\])>]?"
    r"|\[(not [a-z ]+|discrepancy|completed|redacted)\]|\(blank\)|'?-{2,}|[.—–_*]|\?+|#[a-z/0]+[!?]|\\n"
)
NUMBER = re.compile(r"[-+−]?(\d[\d.,]*+|[.,]\d++)([eE][-+]?\d++)?")
PRINTED_LIST = re.compile(r"\[(.*)\]|\{(.*)\}|(?:c|set)\((.*)\)|\((|.*[,'\"].*)\)", re.DOTALL)
_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,18})([.,]0*)?")
_INVISIBLE = dict.fromkeys(map(ord, "\x00\ufeff\u200b")) | {0xA0: " ", 0x202F: " "}


def tidy(text: str) -> str:
    if not text.isascii() or "\x00" in text:
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return text.strip()


def _are_tidy(values: Any) -> bool:
    if values.type not in (pa.string(), pa.large_string()) or values.null_count:
        return False
    return bool(pc.all(pc.match_substring_regex(values, "^[!-~]*$")).as_py())


def name_key(name: str) -> str:
    """What is left of a name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_number(text: str) -> bool:
    return NUMBER.fullmatch(text.strip()) is not None


def whole_number(text: str) -> int | None:
    text = text.replace("−", "-")
    if match := _WHOLE_NUMBER.fullmatch(text):
        return int(match[1])
    if "e" in text.lower() and "," not in text and is_number(text) and text.count(".") < 2:
        number = float(text)
        return int(number) if abs(number) < 2**53 and number.is_integer() else None
    return None


def as_text(value: Any) -> str:
    """A cell as its owner would type it: 7.0 is 7, and NaN is empty."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if float(value).is_integer() else str(value)
    return "" if value is None else str(value)


def position_ids(positions: Any) -> list[str]:
    """The name `x_y` of each patch or tile."""
    points = np.asarray(positions)
    if points.shape[1:] == (2,) and (points % 1 == 0).all() and (abs(points) < 2**53).all():
        return [f"{x}_{y}" for x, y in points.astype(np.int64).tolist()]  # five times as fast
    return ["_".join(map(as_text, point)) for point in points.tolist()]


@dataclass
class Column:
    """A text per row, stored as the distinct texts in order of first appearance and a code per row.

    If the texts come from another file than the rows, `origin` has words for each one's place there.
    """

    title: str
    codes: np.ndarray
    texts: list[str]
    origin: Callable[[int], str] | None = None

    @property
    def name(self) -> str:
        """How an option names the column or variable, if it is one."""
        found = re.match(r"(?:column|variable|field) (?:'(.*?)'(?: of |$)|(\d+))", self.title)
        return found[1] or found[2] or "" if found else ""

    @classmethod
    def of(cls, title: str, cells: Any) -> Self:
        if isinstance(cells, pa.Array | pa.ChunkedArray) and pa.types.is_nested(cells.type):
            cells = cells.to_pylist()
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
            cells = pa.array(
                cells.astype(float if cells.dtype.kind == "f" else cells.dtype.newbyteorder("="))
            )
        elif not isinstance(cells, pa.Array | pa.ChunkedArray):
            cells = pa.array([as_text(cell).encode(errors="replace") for cell in cells], pa.large_binary())
        if isinstance(cells, pa.ChunkedArray):
            cells = cells.combine_chunks()
        encoded = pc.dictionary_encode(cells, null_encoding="encode")
        column = cls(title, encoded.indices.to_numpy().astype(np.intp), encoded.dictionary.to_pylist())
        if _are_tidy(encoded.dictionary):  # as a million cells' names are
            return column
        return column.renamed([tidy(as_text(value)) for value in column.texts])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int | np.integer) -> str:
        return self.texts[self.codes[row]]

    def renamed(self, texts: list[str]) -> Self:
        """With new texts in place of the old; those that became equal share a code."""
        codes: dict[str, int] = {}
        merged = np.array([codes.setdefault(text, len(codes)) for text in texts], dtype=np.intp)
        return replace(self, codes=merged[self.codes], texts=list(codes))

    def repeated(self, counts: Any) -> Self:
        return type(self)(self.title, np.repeat(self.codes, counts), self.texts)

    def taken(self, rows: np.ndarray) -> Self:
        origin = self.origin
        return type(self)(
            self.title, self.codes[rows], self.texts, origin and (lambda row: origin(rows[row]))
        )

    def compacted(self) -> Self:
        """With just the texts that its rows have, in order of first appearance."""
        used, first = np.unique(self.codes, return_index=True)
        order, codes = used[np.argsort(first)], np.zeros(len(self.texts), np.intp)
        codes[order] = np.arange(len(order))
        return replace(self, codes=codes[self.codes], texts=[self.texts[code] for code in order])

    def without_placeholders(self) -> Self:
        return self.renamed(["" if is_placeholder(text) else text for text in self.texts])

    def distinct(self) -> Self:
        """A row for each text."""
        return type(self)(self.title, np.arange(len(self.texts)), self.texts)

    def rows_with(self, text: str) -> np.ndarray:
        return (
            np.flatnonzero(self.codes == self.texts.index(text)) if text in self.texts else np.empty(0, int)
        )

    def array(self) -> np.ndarray:
        return np.array(self.texts)[self.codes]

    def as_labels(self) -> Self:
        """One spelling per class, the most common: `Yes` is `yes `, `1.0` is `1`, and `?` is empty."""
        keys = [label_key(text) for text in self.texts]
        spellings: dict[str | int, str] = {"": ""}
        for code in np.argsort(-np.bincount(self.codes, minlength=len(keys)), kind="stable"):
            key = keys[code]
            spellings.setdefault(
                key, str(key) if isinstance(key, int) else self.texts[code].removesuffix(".")
            )
        return self.renamed([spellings[key] for key in keys])


def label_key(text: str) -> str | int:
    """What all spellings of a label share. That of a missing label is empty."""
    number = whole_number(text)
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().removesuffix(".").split())
    return number if number is not None else "" if key in MISSING_WORDS else key


def is_placeholder(text: str) -> bool:
    is_missing = text.lower() in MISSING_WORDS or text == "NaT"
    return is_missing or re.fullmatch(PLACEHOLDER, text, re.IGNORECASE) is not None


def typed(labels: np.ndarray) -> np.ndarray:
    """Whole numbers if every label is one, else the texts."""
    texts, codes = np.unique(labels, return_inverse=True)
    numbers = [whole_number(text) for text in texts.tolist()]
    return labels if None in numbers else np.array(numbers, dtype=np.int64)[codes]
