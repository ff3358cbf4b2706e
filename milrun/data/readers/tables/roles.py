"""Which column is the bag id, the label and so on: by the options, else by the usual names."""

from collections.abc import Iterable, Sequence

from milrun.data.read_options import flag, remedy
from milrun.data.readers.assembly.cells import name_key
from milrun.data.readers.assembly.roles import (
    CATEGORY_PREFIX,
    COVARIATE_PREFIX,
    LABEL_PREFIX,
    ROLES,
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
from milrun.data.readers.tables.usual_names import (
    POSITION_NAMES,
    TARGET_NAMES,
    TEXT_NAME,
    USUAL_NAMES,
    candidates,
)

BAG_ROLES = ("label", "value", "time", "event", "censored", "group", "fold", "split")
_MAY_SHARE = [
    {"label", "instance_label"},
    {"bag", "group"},
    {"group", "fold"},
    {"bag", "fold"},
    {"group", "covariate"},
]


def given_role(role: str, names: Sequence[str] | None, width: int, request: Request) -> dict[str, int]:
    """The column that the role's option names, if any. Several label columns each get a role."""
    if is_switched_off(role, request.options):
        request.used.add(f"{role}_column")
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
    roles: dict[str, int] = {}
    plain = names and [name.removeprefix(COVARIATE_PREFIX) for name in names]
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
