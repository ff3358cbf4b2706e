"""Which bags are kept: those that have a target, and are of the classes asked for."""

import re
from fnmatch import fnmatchcase

import numpy as np

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers import limits
from milrun.data.readers.assembly.cells import Column, label_key, whole_number
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.labelling import per_bag
from milrun.data.readers.assembly.roles import (
    MEASURED_ROLES,
    ROLES,
    is_switched_off,
    label_roles,
    noun,
    target_roles,
)
from milrun.data.readers.request import Request, counted, quoted

SKIP_ADVICE = f"To leave such bags out, use {remedy('skip_unlabelled', True)}."
_SENTINEL = re.compile(r"-9|-?9{2,}")
_LARGEST_CODE = 20


def choose_bags(instances: Instances, request: Request) -> Instances:
    """Afterwards every bag has its whole target, or no bag has any."""
    _check_columns(instances, request)
    _settle_kind(instances, request)
    if "label" in instances.columns and not request.options.label_separator and request.use("classes"):
        instances = _of_classes(instances, request)
    if instances.columns.keys() & MEASURED_ROLES:
        instances.columns.pop("label", None)
    for role in target_roles(instances.columns):
        if role in instances.columns:
            instances = _without_gaps(role, instances, request)
    return instances


def pool_positives(instances: Instances, request: Request) -> Request:
    """`positive` may list several classes. They become one, such as `B or D`, and the rest `other`."""
    given, options = request.options.positive or "", request.options
    wanted = [name.strip() for name in re.split(",| or ", given)]
    if len(wanted) < 2 or "label" not in instances.columns or options.label_separator:
        return request
    column = instances.columns["label"].as_labels()
    keys, wanted_keys = list(map(label_key, column.texts)), list(map(label_key, wanted))
    if label_key(given) in keys:
        return request
    absent = [name for name, key in zip(wanted, wanted_keys, strict=True) if key not in keys]
    if absent and request.strict:
        known = abridged(sorted(column.texts), most=25)
        raise request.error(
            f"no bag has the class {quoted(absent[0])}. The classes are: {known}.", column.title
        )
    pooled = " or ".join(wanted)
    names = [
        pooled if key in wanted_keys else text and "other"
        for key, text in zip(keys, column.texts, strict=True)
    ]
    others = sorted(text for text, name in zip(column.texts, names, strict=True) if name == "other")
    request.note("Pooled", f"{abridged(others, most=25) or 'no classes'} as 'other'")
    instances.columns["label"] = column.renamed(names)
    return request.with_options(positive=pooled)


def leave_out_bags(unwanted: np.ndarray, reason: str, instances: Instances, request: Request) -> Instances:
    if unwanted.all():
        raise request.error(f"no bag is left, once those {reason} are left out.")
    if not unwanted.any():
        return instances
    ids = abridged(np.array(instances.columns["bag"].texts)[unwanted], most=3)
    request.note("Bags left out", f"{counted(int(unwanted.sum()), 'bag')} {reason} ({ids})")
    return instances.of_bags(~unwanted)


def remove_target(instances: Instances) -> None:
    for role in target_roles(instances.columns):
        del instances.columns[role]


def _check_columns(instances: Instances, request: Request) -> None:
    columns = instances.columns
    if not instances.features.shape[0]:
        raise request.error("there are no instances.")
    for role in ROLES.keys() - {"bag"}:
        if is_switched_off(role, request.options):
            request.use(f"{role}_column")
            for unwanted in label_roles(columns) if role == "label" else [role]:
                columns.pop(unwanted, None)
    for role, column in columns.items():
        longest = max(column.texts, key=len)
        if len(longest) > limits.MAX_ID_LENGTH and not (role == "label" and request.options.label_separator):
            raise request.error(
                f"an id or label may have {limits.MAX_ID_LENGTH} characters, but this has {len(longest)}. "
                "Is a quotation mark not closed?",
                instances.place(int(column.rows_with(longest)[0])),
                column.title,
            )
    if len(rows := columns["bag"].rows_with("")):
        raise request.error("the bag id is missing.", instances.place(int(rows[0])), columns["bag"].title)


def _settle_kind(instances: Instances, request: Request) -> None:
    """Labels beside a measured target serve only to choose bags by."""
    columns, options = instances.columns, request.options
    if options.value_column == "label" and "value" not in columns and "label" in columns:
        request.use("value_column")
        columns["value"] = columns.pop("label")
    if options.instance_label_column == "label" and "instance_label" not in columns and "label" in columns:
        request.use("instance_label_column")
        columns["instance_label"] = columns["label"]
    if ("time" in columns) != bool(columns.keys() & {"event", "censored"}):
        request.refuse_or_skip("time", "a survival target needs both a time and an event.")
        remove_target(instances)
    if options.has_measured_target or columns.keys() & MEASURED_ROLES:
        for role in label_roles(columns):
            if not (role == "label" and options.classes):
                request.note("Left out", f"{columns.pop(role).title} (not the target)")
    if options.has_measured_target and not columns.keys() & MEASURED_ROLES:
        remove_target(instances)


def _of_classes(instances: Instances, request: Request) -> Instances:
    column, bags = instances.columns["label"].as_labels(), instances.columns["bag"]
    known, chosen = sorted(filter(None, column.without_placeholders().texts)), set()
    for wanted in request.options.classes or []:
        found = [text for text in column.texts if text and label_key(text) == label_key(wanted)]
        found = found or [text for text in known if fnmatchcase(text.casefold(), wanted.casefold())]
        if not found and request.strict:
            message = f"no bag has the class {quoted(wanted)}. The classes are: {abridged(known, most=25)}."
            raise request.error(message, column.title)
        chosen.update(found)
    # A bag whose rows disagree stays, so that the slip is named.
    is_kept = np.bincount(bags.codes, weights=np.isin(column.texts, list(chosen))[column.codes]) > 0
    return leave_out_bags(~is_kept, "of other classes", instances, request)


def _known(role: str, column: Column, request: Request) -> Column:
    """The column with an empty text wherever it says, in any way, that the value is not known."""
    if role == "label" and request.options.classes and not request.options.label_separator:
        return column.renamed([text if label_key(text) != "" else "" for text in column.texts])
    column = column.without_placeholders()
    if role == "value" or role == "time":
        return column
    codes = [whole_number(text) for text in column.texts if text and not _SENTINEL.fullmatch(text)]
    if len(set(codes)) > 1 and all(code is not None and -1 <= code <= _LARGEST_CODE for code in codes):
        return column.renamed(["" if _SENTINEL.fullmatch(text) else text for text in column.texts])
    return column


def _without_gaps(role: str, instances: Instances, request: Request) -> Instances:
    bags, written = instances.columns["bag"], instances.columns[role]
    column = instances.columns[role] = _known(role, written, request)
    lacks = per_bag(column, bags)[0] == ""
    if role == "label" and request.options.label_separator:
        lacks &= per_bag(written, bags)[0] != ""  # an empty cell lists no labels
    if request.use("skip_unlabelled"):
        return leave_out_bags(lacks, f"without a {noun(role).removeprefix('bag ')}", instances, request)
    if not lacks.any():
        return instances
    row, what = int(lacks[bags.codes].argmax()), noun(role).removeprefix("bag ")
    message = f"bag {quoted(bags[row])} has no {what}"
    if written[row]:
        message += f": {quoted(written[row])} stands for a missing value"
    if lacks.sum() > 1:
        message += f". {lacks.sum()} bags are like this"
    message += f". {SKIP_ADVICE}"
    if role == "label" and label_key(written[row]) != "" and not request.options.label_separator:
        message += f" If it is a class, list it with the others in {remedy('classes', 'A,B')}."
    if request.labelled or not lacks.all():
        request.refuse_or_skip(what, message, *instances.where(column, row))
    remove_target(instances)
    request.use("positive")
    return instances
