"""Which column is the bag id, the label and so on: by the options, else by the usual names."""

import re
from collections.abc import Iterable, Sequence

from milrun.data.read_options import ReadOptions, flag, remedy
from milrun.data.readers.assembly.cells import name_key
from milrun.data.readers.assembly.roles import (
    CATEGORY_PREFIX,
    COVARIATE_PREFIX,
    LABEL_PREFIX,
    ROLES,
    SPLIT_WORDS,
    is_switched_off,
    label_roles,
    locate,
    names_hint,
    noun,
    option_for,
    select,
    target_roles,
)
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.table import Table

BAG_ROLES = ("label", "value", "time", "event", "censored", "group", "fold", "split")
# The names under which milrun writes what no usual name would mark.
TEXT_NAME, POSITION_NAMES = "instance:text", ("position:x", "position:y")
TARGET_NAMES = {f"target:{role}": role for role in ("value", "time", "event")}
FILE_NAMES = ("file", "filename", "path", "filepath", "folder", "slidepath")


def _ids(stems: str) -> set[str]:
    endings = ("", "id", "ids", "name", "no", "nr", "num", "number", "index", "idx")
    return {stem + ending for stem in stems.split() for ending in endings} | {f"id{s}" for s in stems.split()}


def _labels(stems: str) -> set[str]:
    endings = ("label", "labels", "class", "classlabel", "target", "y", "truth")
    return {stem + ending for stem in stems.split() for ending in endings}


_PARTS = "instance inst patch tile conformation conformer conf segment"
_PEOPLE = _ids("patient subject case participant donor")
_INDIVIDUALS = _ids(
    "mouse rat animal individual person volunteer child plant litter family author speaker user customer pid"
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
_MAY_SHARE = [
    {"label", "instance_label"},
    {"bag", "group"},
    {"group", "fold"},
    {"bag", "fold"},
    {"group", "covariate"},
]
_INDEX = re.compile(r"|unnamed\d+|index|level0|indexlevel\d+|nulldaskindex")
_ID_SUFFIX = re.compile(r".+([ _.-][iI][dD]|[a-z]I[dD])")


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


def given_role(role: str, names: Sequence[str] | None, width: int, request: Request) -> dict[str, int]:
    """The column that the role's option names, if any. Several label columns each get a role."""
    if is_switched_off(role, request.options):
        return {}
    found = select(f"{role}_column", names, width, request)
    titles = [(names[index] if names else "").removeprefix(LABEL_PREFIX) or str(index + 1) for index in found]
    if len(found) < 2:
        return dict(zip([role], found, strict=False))
    if role == "bag" and "," in (request.options.bag_column or ""):
        return {"bag" + f":{at}" * bool(at): index for at, index in enumerate(found)}
    if role != "label" or len(set(map(str.casefold, titles))) < len(found):
        wanted = quoted(",".join(option_for(role, request.options)))
        raise request.error(f"{len(found)} columns match {wanted}; give the number of one.")
    return {LABEL_PREFIX + title: index for title, index in zip(titles, found, strict=True)}


def given_roles(names: Sequence[str] | None, width: int, request: Request) -> dict[str, int]:
    """The roles that the options assign. A bag's columns may be in a file of labels or splits instead."""
    options = request.options
    roles: dict[str, int] = {}
    elsewhere = BAG_ROLES if options.labels_file else ("fold", "split") if options.split_file else ()
    for role in ROLES:
        wanted = option_for(role, options)
        searched = 0 if role in elsewhere else width
        is_here = all(locate(name, names, searched) for name in wanted)
        if is_here or not (role in elsewhere or request.may_lack(f"{role}_column")):
            roles |= given_role(role, names, width, request)
    return roles | given_covariates(
        names, width, set(roles.values()), request, is_last=not options.labels_file
    )


def given_covariates(
    names: Sequence[str] | None, width: int, taken: set[int], request: Request, is_last: bool
) -> dict[str, int]:
    """The covariates that this table has. The last table must have those that none before it had."""
    roles, plain = {}, names and [name.removeprefix(COVARIATE_PREFIX) for name in names]
    plain = plain and [name.removeprefix(CATEGORY_PREFIX) for name in plain]
    for wanted in request.lacks_covariates():
        found = [at for at in locate(wanted, plain, width * is_last) if "*" not in wanted or at not in taken]
        if found:
            request.use_covariate(wanted)
        elif is_last and request.insists("covariates"):
            hint = names_hint(names, wanted) if names else f"Give a number from 1 to {width}."
            raise request.error(
                f"there is no column {quoted(wanted)} for {remedy('covariates', wanted)}. {hint}"
            )
        roles |= {COVARIATE_PREFIX + (plain[at] if plain else str(at + 1)): at for at in found}
    return roles


def check_shared_columns(table: Table, roles: dict[str, int], request: Request) -> None:
    """Beside a measured target the label only chooses bags, so it may be a covariate too."""
    first_roles: dict[int, str] = {}
    for role, index in sorted(roles.items()):
        other = first_roles.setdefault(index, role)
        pair = {each.partition(":")[0] for each in (role, other)}
        is_allowed = pair in _MAY_SHARE or (
            pair == {"label", "covariate"} and request.options.has_measured_target
        )
        if other != role and not is_allowed:
            raise request.error(f"cannot be both the {noun(other)} and the {noun(role)}.", table.title(index))


def name_the_target() -> str:
    return (
        f"Name it with {remedy('label_column')}; a number with {flag('value_column')}; or a "
        "survival time with "
        f"{flag('time_column')} and {flag('event_column')}."
    )


def marked_roles(names: Sequence[str], request: Request) -> dict[str, int]:
    """The roles that milrun's own column names state."""
    roles = {name: index for index, name in enumerate(names) if name in POSITION_NAMES}
    if TEXT_NAME in names and not request.options.text_column:
        roles["text"] = names.index(TEXT_NAME)
    if not request.options.label_column:
        roles |= {name: index for index, name in enumerate(names) if name.startswith(LABEL_PREFIX)}
    if not request.options.has_measured_target and not request.insists("label_column"):
        roles |= {TARGET_NAMES[name]: index for index, name in enumerate(names) if name in TARGET_NAMES}
    if not request.options.covariates:
        roles |= {name: index for index, name in enumerate(names) if name.startswith(COVARIATE_PREFIX)}
    return roles


def drop_unlikely_split(table: Table, roles: dict[str, int], request: Request) -> None:
    """A column that is merely called `set` or `split` gives the split only if it says train or test."""
    if "split" in roles and request.options.split_column is None:
        texts = table.text(roles["split"]).texts
        if not any(text.lower() in SPLIT_WORDS for text in texts):
            del roles["split"]


def candidates(role: str, names: Sequence[str], free: Iterable[int]) -> list[list[int]]:
    """The free columns with a usual name for the role, in groups from the most likely down."""
    keys = {index: key for index in free if (key := name_key(names[index])) in _KNOWN[role]}
    if role == "label" and "y" in keys.values() and any(name.lower() == "x" for name in names):
        keys = {index: key for index, key in keys.items() if key != "y"}
    groups = ([index for index, key in keys.items() if key in tier] for tier in USUAL_NAMES[role])
    return [group for group in groups if group]


def wants_label(roles: Iterable[str], request: Request) -> bool:
    """Whether a label is still to be found. Beside a measured target, only `classes` has a use for one."""
    if request.options.classes:
        return not label_roles(roles)
    return not (target_roles(roles) or request.options.has_measured_target)


def named_roles(
    names: Sequence[str], roles: dict[str, int], wanted: Iterable[str], reserved: set[int], request: Request
) -> dict[str, int]:
    """`roles`, with each wanted role that is still open filled from the usual names."""
    roles = dict(roles)
    for role in wanted:
        is_filled = role in roles or (role == "label" and not wants_label(roles, request))
        if is_filled or role not in USUAL_NAMES or option_for(role, request.options):
            continue
        taken = reserved | set(roles.values())
        groups = candidates(role, names, (index for index in range(len(names)) if index not in taken))
        if not groups and role == "instance_label" and "label" in roles:
            # Beside `bag_label`, a plain `label` is the instance's.
            plain = [i for i, name in enumerate(names) if i not in taken and name_key(name) == "label"]
            groups = [plain] if plain and name_key(names[roles["label"]]) in USUAL_NAMES["label"][0] else []
        if not groups:
            continue
        if len(groups[0]) > 1 and role != "instance":
            rivals = " and ".join(quoted(names[index]) for index in groups[0][:4])
            message = (
                f"columns {rivals} could each be the {ROLES[role]}. Choose with {remedy(f'{role}_column')}."
            )
            if role != "label":
                raise request.error(message)
            if request.labelled or not request.options.labels_file:
                request.refuse_or_skip("label", message)
            continue
        roles[role] = groups[0][0]
    return roles
