"""MILL's sparse layout and Andrews' SVM-light-like one: names, a label, then `index:value` pairs."""

import re
from collections.abc import Callable
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from milrun.data.read_options import MAX_FEATURES, remedy
from milrun.data.readers.assembly.cells import MISSING_WORDS, Column
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.roles import select
from milrun.data.readers.content import File, numbered_lines
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.roles import given_roles, wants_label

_VALUE = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_PAIR = r"\d++:[^\s,:]++"
_MILL_LINE = re.compile(rf"[^,]++,[^,]++,(?:[^,:]*+,)?\s*+{_PAIR}\s*+(?:,\s*+{_PAIR}|,?$)")
_ANDREWS_LINE = re.compile(rf"[^\s:,]++:[^\s:,]++(?::[^\s:,]*+)?\s++{_PAIR}(?:\s|$)")
_SVMLIGHT_LINE = re.compile(rf"[^\s:,]++\s++{_PAIR}(?:\s++{_PAIR}|$)")
_TITLES = {"mill": "MILL, sparse", "andrews": "Andrews' SVM-light-like"}
_FIELDS = {"instance": 0, "bag": 1, "label": 2}


def read(file: File, request: Request) -> Instances | None:
    layout = "andrews" if request.options.layout == "andrews" else _layout(file.text, request)
    return _read_lines(file.text, layout, request) if layout else None


def _layout(text: bytes, request: Request) -> str | None:
    lines = [line[:2000].strip() for _, line in islice(numbered_lines(text), 200)]
    lines = [line for line in lines if line and line[0] not in "#%"]
    # Only an instance without values has no pairs; a longer first line without any is a header.
    if not lines or request.options.text_column or (lines[0].count(",") > 3 and ":" not in lines[0]):
        return None
    for layout, pattern in (("mill", _MILL_LINE), ("andrews", _ANDREWS_LINE)):
        is_sparse = any(pattern.match(line) for line in lines) and (
            ":" in lines[0] or re.search(r"\d,?$", lines[0])
        )
        if is_sparse and request.options.layout in (None, layout):
            return layout
    if request.options.layout is None and _SVMLIGHT_LINE.match(lines[0]):
        raise request.error(
            "this is plain SVM-light, without bag ids. Start each line with instance:bag:label."
        )
    return None


def _read_lines(text: bytes, layout: str, request: Request) -> Instances:
    request.details["Layout"] = _TITLES[layout]
    request.use("layout")
    split = _split_mill if layout == "mill" else _split_andrews
    names, pairs, numbers, ends = [], [], [], [0]
    for number, raw in numbered_lines(text):
        line = raw.strip()
        if not line or line.startswith(("#", "%")):
            continue
        fields, cells = split(line)
        if len(fields) not in (2, 3):
            start = "instance,bag,label" if layout == "mill" else "instance:bag:label"
            raise request.error(f"the line does not start with {start}.", f"line {number}", "column 1")
        names.append([*fields, ""][:3])
        pairs += cells
        numbers.append(number)
        ends.append(len(pairs))
    if not names:
        raise request.error("there are no rows of data.")
    rows = np.repeat(np.arange(len(names)), np.diff(ends))

    def place(pair: int) -> tuple[str, str]:
        return f"line {numbers[rows[pair]]}", f"pair {pair - ends[rows[pair]] + 1}"

    indices, values = _parse_pairs(pairs, place, request)
    features = _matrix(rows, indices, values, len(names), place, request)
    columns = {
        role: Column.of(f"field {index + 1}", [fields[index] for fields in names])
        for role, index in _roles(request).items()
    }
    return Instances(features, columns, lambda row: f"line {numbers[row]}")


def _roles(request: Request) -> dict[str, int]:
    """Which of the three leading fields is what. The column options may number them otherwise."""
    given = given_roles(None, len(_FIELDS), request)
    if "text" in given:
        raise request.error(f"this layout has no text for {remedy('text_column')}.")
    roles = _FIELDS | given
    if not wants_label([], request):
        del roles["label"]
    if roles["bag"] == roles.get("label"):
        raise request.error(
            f"field {roles['bag'] + 1} cannot be both the bag id and the bag label. Number them with "
            f"{remedy('bag_column', 'N')} and {remedy('label_column', 'N')}."
        )
    if "instance" not in given and roles["instance"] in given.values():
        del roles["instance"]
    return roles


def _width(highest_index: int, request: Request) -> int:
    """The number of features before the options choose among them. A file need not use the last ones."""
    if request.options.n_features or request.expected_count is None:
        return request.options.n_features or highest_index
    if chosen := select("feature_columns", None, MAX_FEATURES, request):
        return max(highest_index, max(chosen) + 1)
    return request.expected_count + len(select("ignore_columns", None, MAX_FEATURES, request))


def _split_mill(line: str) -> tuple[list[str], list[str]]:
    cells = line.rstrip(", ").split(",")
    count = 2 if len(cells) > 2 and ":" in cells[2] else 3
    return cells[:count], cells[count:]


def _split_andrews(line: str) -> tuple[list[str], list[str]]:
    first, *cells = line.partition(" #")[0].split()
    return first.split(":"), cells


def _parse_pairs(
    pairs: list[str], place: Callable[[int], tuple[str, str]], request: Request
) -> tuple[np.ndarray, np.ndarray]:
    missing = "|".join(map(re.escape, MISSING_WORDS))
    pattern = rf"^\s*(?P<index>\d+):\s*(?:(?P<value>{_VALUE}|[-+]?(?i:inf|infinity))|(?i:{missing}))\s*$"
    parts = pc.extract_regex(pa.array(pairs, pa.large_string()), pattern)
    if parts.null_count:
        pair = int(np.asarray(parts.is_null()).argmax())
        raise request.error(
            f"{quoted(pairs[pair].strip())} is not a feature index and a number.", *place(pair)
        )
    indices = np.asarray(pc.cast(parts.field("index"), pa.float64()))
    if len(beyond := np.flatnonzero(indices > MAX_FEATURES)):
        index = quoted(pairs[beyond[0]].partition(":")[0].strip())
        raise request.error(
            f"the feature index {index} is above the limit of {MAX_FEATURES:,}.", *place(beyond[0])
        )
    texts = pc.ascii_ltrim(parts.field("value"), "+")
    values = pc.cast(pc.if_else(pc.equal(texts, ""), "nan", texts), pa.float64())
    return indices.astype(np.int64), np.asarray(values)


def _matrix(
    rows: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    n_rows: int,
    place: Callable[[int], tuple[str, str]],
    request: Request,
) -> sparse.csr_array:
    keys = rows * (MAX_FEATURES + 1) + indices
    order = np.argsort(keys, kind="stable")
    if len(twice := order[1:][np.diff(keys[order]) == 0]):
        raise request.error(f"feature {indices[twice[0]]} is given twice.", *place(twice[0]))
    if len(zero := np.flatnonzero(indices == 0)):
        raise request.error("feature indices start at 1 in this layout, but here is 0.", *place(zero[0]))
    width = _width(int(indices.max(initial=0)), request)
    if len(beyond := np.flatnonzero(indices > width)):
        if request.options.n_features:
            message = f"the feature index {indices[beyond[0]]} is above {remedy('n_features', width)}."
            raise request.error(message, *place(beyond[0]))
        request.warn(f"left out {len(beyond)} values beyond the model's {width} features.", *place(beyond[0]))
    kept = (indices <= width) & (values != 0)
    coordinates = rows[kept].astype(np.int32), (indices[kept] - 1).astype(np.int32)
    return sparse.csr_array((values[kept], coordinates), shape=(n_rows, width))
