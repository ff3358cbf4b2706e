"""What a column's name says of it."""

import re
from collections.abc import Iterable, Sequence

from milrun.data.read_options import ReadOptions
from milrun.data.readers.assembly.cells import name_key
from milrun.data.readers.assembly.roles import (
    COVARIATE_PREFIX,
    ROLES,
    option_for,
)

# The names under which milrun writes what no usual name would mark.
TEXT_NAME, POSITION_NAMES = "instance:text", ("position:x", "position:y")
TARGET_NAMES = {f"target:{role}": role for role in ("value", "time", "event")}
FILE_NAMES = ("file", "filename", "path", "filepath", "folder", "slidepath")


def _ids(stems: str) -> set[str]:
    endings = ("", "id", "ids", "name", "no", "nr", "num", "number", "nummer", "index", "idx")
    return {stem + ending for stem in stems.split() for ending in endings} | {f"id{s}" for s in stems.split()}


def _labels(stems: str) -> set[str]:
    endings = ("label", "labels", "class", "classlabel", "target", "y", "truth")
    return {stem + ending for stem in stems.split() for ending in endings}


_PARTS = "instance inst patch tile conformation conformer conf segment"
_PEOPLE = _ids("patient subject case participant donor")
_INDIVIDUALS = _ids(
    "pat pt subj mrn pid patienten individual person volunteer child family author speaker user customer "
    "animal mouse rat rabbit dog pig cow sheep horse monkey fish bird embryo litter plant"
)
_GENERAL_LABELS = {"label", "labels", "class", "classlabel", "classname", "target"}
# Names in an earlier set win over those in a later one.
USUAL_NAMES: dict[str, list[set[str]]] = {
    "bag": [
        _ids("bag") | {"bags"},
        _ids("slide wsi molecule mol compound document doc video recording"),
        _ids("image scan sample specimen"),
        _PEOPLE,
        {"id"},
    ],
    "label": [
        _labels("bag slide molecule"),
        _GENERAL_LABELS,
        {"diagnosis", "outcome", "category"},
        {"y"},
    ],
    "instance": [_ids("instance inst"), _ids(_PARTS), {"id"}, {"file", "filename"}],
    "instance_label": [_labels(_PARTS) | {"keyinstance", "iskey", "iskeyinstance", "trueinstancelabel"}],
    "group": [_ids("group") | {"groups"}, _PEOPLE],
    "fold": [_ids("fold") | {"folds", "cvfold", "kfold"}],
    "split": [{"split", "traintest", "trainortest"}, {"set", "subset", "partition"}],
}
_KNOWN = {role: set().union(*tiers) for role, tiers in USUAL_NAMES.items()}
_PERSON_ID = re.compile(r"(patient|subject|case|participant|donor)(submitter)?(id|barcode|code|identifier)$")
_INDEX = re.compile(r"|unnamed\d+|index|level0|indexlevel\d+|nulldaskindex")
_ID_SUFFIX = re.compile(r".+([ _.-][uU]{0,2}[iI][dD]|[a-z]I[dD])")


def possible_roles(name: str, options: ReadOptions) -> set[str]:
    key = name_key(name)
    given = ((role, text) for role in ROLES for text in option_for(role, options) if not text.isdigit())
    named = {role for role, text in given if key and name_key(text) == key}
    if (
        name in TARGET_NAMES
        or name.startswith(COVARIATE_PREFIX)
        or key in map(name_key, options.covariates or [])
    ):
        named.add(TARGET_NAMES.get(name, "covariate"))
    return named or {role for role, names in _KNOWN.items() if key in names}


def id_kind(name: str) -> str:
    """Whether a column of this name identifies a "person", or a "slide" or its like; else empty."""
    key = name_key(name)
    if key in _PEOPLE or _PERSON_ID.search(key):
        return "person"
    return "slide" if key in FILE_NAMES or any(key in tier for tier in USUAL_NAMES["bag"][1:3]) else ""


def is_individual(name: str) -> bool:
    """Whether the column may name who or what the bags were taken from."""
    return id_kind(name) == "person" or name_key(name) in _INDIVIDUALS


def is_index(name: str) -> bool:
    """Whether pandas, Dask or R would give this name to a table's row numbers."""
    return _INDEX.fullmatch(name_key(name)) is not None and (not name or bool(name_key(name)))


def is_id(name: str) -> bool:
    return name_key(name) == "id" or _ID_SUFFIX.fullmatch(name) is not None


def is_bookkeeping(name: str) -> bool:
    """Whether a column without a role is still an id or a label, and so no feature."""
    key = name_key(name)
    measurements = {"y", "category", "outcome", "set", "subset", "partition", "conf", "mol", "doc", "sample"}
    named = key not in measurements and any(key in names for names in _KNOWN.values())
    named = named or name in TARGET_NAMES or name.startswith(COVARIATE_PREFIX)
    return named or is_id(name)


def candidates(role: str, names: Sequence[str], free: Iterable[int]) -> list[list[int]]:
    """The free columns with a usual name for the role, in groups from the most likely down."""
    keys = {index: key for index in free if (key := name_key(names[index])) in _KNOWN[role]}
    if role == "label" and "y" in keys.values() and any(name.lower() == "x" for name in names):
        keys = {index: key for index, key in keys.items() if key != "y"}
    groups = ([index for index, key in keys.items() if key in tier] for tier in USUAL_NAMES[role])
    return [group for group in groups if group]
