"""What a column can be besides a feature, and which columns the options name."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from milrun.data.describe import abridged
from milrun.data.read_options import ReadOptions, as_list, remedy
from milrun.data.readers.assembly.cells import name_key
from milrun.data.readers.request import Request, quoted
from milrun.errors import choices_hint

# Each role has the option `<role>_column`.
ROLES = {
    "bag": "bag id",
    "label": "bag label",
    "value": "value",
    "time": "time",
    "event": "event",
    "censored": "censoring flag",
    "instance": "instance id",
    "instance_label": "instance label",
    "group": "group",
    "fold": "fold",
    "split": "split",
    "text": "text",
}
# With several labels per bag, the 0/1 column of the label NAME has the role "label:NAME".
LABEL_PREFIX = "label:"
COVARIATE_PREFIX = "covariate:"
# How milrun writes the name of a column of words, so that it is read as one whatever its values.
CATEGORY_PREFIX = "category:"
# A target that is a number or a survival time has some of these.
MEASURED_ROLES = frozenset({"value", "time", "event", "censored"})
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "tra", "tr"), "train"),
    **dict.fromkeys(("test", "testing", "tst", "te"), "test"),
}


def noun(role: str) -> str:
    return ROLES.get(kind := role.partition(":")[0], kind)


def label_roles(roles: Iterable[str]) -> list[str]:
    return [role for role in roles if role == "label" or role.startswith(LABEL_PREFIX)]


def target_roles(roles: Iterable[str]) -> list[str]:
    return [role for role in roles if role in MEASURED_ROLES or label_roles([role])]


def covariate_roles(roles: Iterable[str]) -> list[str]:
    return [role for role in roles if role.startswith(COVARIATE_PREFIX)]


def is_measured(role: str) -> bool:
    """Whether the role's cells may be any number."""
    return role in ("value", "time") or role.startswith(COVARIATE_PREFIX)


def has_labels(roles: Iterable[str]) -> bool:
    """Whether the bags have a target, or instance labels from which theirs follow."""
    return bool(target_roles(roles)) or "instance_label" in roles


def option_for(role: str, options: ReadOptions) -> list[str]:
    return as_list(getattr(options, f"{role}_column"))


def is_switched_off(role: str, options: ReadOptions) -> bool:
    return [name.lower() for name in option_for(role, options)] == ["none"]


def locate(wanted: str, names: Sequence[str] | None, width: int) -> list[int]:
    """The columns that a name, a number, a range of numbers, a pattern or a list with commas means."""
    wanted = wanted.strip()
    if "," in wanted and name_key(wanted) not in [name_key(name) for name in names or [] if "," in name]:
        parts = [locate(part, names, width) for part in wanted.split(",")]
        return [index for part in parts for index in part] if all(parts) else []
    if names:
        for same in (str, str.casefold, name_key, lambda name: name_key(name.removeprefix(LABEL_PREFIX))):
            target = same(wanted)
            if "*" in wanted and same is name_key:
                pattern = wanted.casefold().replace("[", "[[]")
                return [index for index, name in enumerate(names) if fnmatchcase(name.casefold(), pattern)]
            if target and (found := [index for index, name in enumerate(names) if same(name) == target]):
                return found
    if span := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", wanted):
        first, last = int(span[1]), int(span[2] or span[1])
        return list(range(first - 1, last)) if 1 <= first <= last <= width else []
    return []


def is_categorical(name: str, request: Request) -> bool:
    stated = request.options.categorical_columns or []
    return name.startswith(CATEGORY_PREFIX) or any(locate(each, [name], 0) for each in stated)


def categorical_features(request: Request) -> list[str]:
    """The entries of `categorical_columns` that name no covariate, which may be in another table."""
    covariates = request.options.covariates or []
    return [
        name
        for name in request.options.categorical_columns or []
        if "*" in name or not locate(name, covariates, 0)
    ]


def either_flag(name: str) -> str:
    return (
        f"Leave it out with {remedy('ignore_columns', name)} or, if it describes the instances and will be "
        f"known for new ones, use {remedy('categorical_columns', name)}."
    )


def select(option: str, names: Sequence[str] | None, width: int, request: Request) -> list[int]:
    """The columns that an option means. Each of its entries must mean at least one, unless it is a hint."""
    chosen: dict[int, None] = {}
    for wanted in as_list(request.use(option)):
        found = locate(wanted, names, width)
        if not found and option in ("feature_columns", "ignore_columns"):
            # A column of lists has become `name_0`, `name_1`...
            spread = re.compile(rf"{re.escape(wanted)}_[0-9]+", re.IGNORECASE)
            found = [index for index, name in enumerate(names or []) if spread.fullmatch(name)]
        if not found and option not in request.hints:
            hint = names_hint(names, wanted) if names else f"Give a number from 1 to {width}."
            raise request.error(f"there is no column {quoted(wanted)} for {remedy(option, wanted)}. {hint}")
        chosen |= dict.fromkeys(found)
    return list(chosen)


def names_hint(names: Sequence[str], wanted: str = "") -> str:
    suggestion = wanted and choices_hint(wanted, names[:2000]).partition("Choices: ")[0]
    return f"{suggestion}The columns are: {abridged([quoted(name) for name in names], most=12)}."
