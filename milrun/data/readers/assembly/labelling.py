"""From a label on every row to bag labels, the positive class and instance truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from milrun.data.describe import abridged
from milrun.data.labels import positive_class, recognised_positive
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column, typed, whole_number
from milrun.data.readers.assembly.doubtful_classes import class_doubt
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.roles import has_labels
from milrun.data.readers.request import Request, quoted
from milrun.errors import MilrunError

_MOST_SLIPS = 2
# The instance label of an instance whose class is not known.
UNLABELLED = "unlabelled"


@dataclass
class Labels:
    y: np.ndarray | None = None
    positive: Any = None
    instance_labels: np.ndarray | None = None
    names: list[str] | None = None
    kind: str | None = None


def per_bag(column: Column, bags: Column) -> tuple[np.ndarray, tuple[int, int] | None]:
    """Each bag's first text that is not empty; and two rows of one bag that disagree, if any do."""
    rows = np.delete(np.arange(len(column)), column.rows_with(""))
    first = np.full(len(bags.texts), len(column))
    np.minimum.at(first, bags.codes[rows], rows)
    codes = np.append(column.codes, len(column.texts))[first]
    differing = rows[column.codes[rows] != codes[bags.codes[rows]]]
    conflict = (int(first[bags.codes[differing[0]]]), int(differing[0])) if len(differing) else None
    return np.array([*column.texts, ""])[codes], conflict


def disagreement(noun: str, column: Column, conflict: tuple[int, int], instances: Instances) -> str:
    earlier, row = conflict
    return (
        f"bag {quoted(instances.columns['bag'][row])} has the {noun} {quoted(column[row])} here, "
        f"but {quoted(column[earlier])} at {instances.where(column, earlier)[0]}."
    )


def of_each_bag(column: Column, noun: str, instances: Instances, request: Request) -> np.ndarray:
    texts, conflict = per_bag(column, instances.columns["bag"])
    if conflict:
        message = f"{disagreement(noun, column, conflict, instances)} All rows of a bag have the same {noun}."
        raise request.error(message, *instances.where(column, conflict[1]))
    return texts


def read_labels(instances: Instances, request: Request) -> Labels:
    columns, bags = instances.columns, instances.columns["bag"]
    if not has_labels(columns) or request.options.has_measured_target:
        if request.labelled:
            raise request.error(
                f"there are no bag labels. Give a table of them with {remedy('labels_file', 'FILE')}."
            )
        return Labels()
    column = (columns["label"] if "label" in columns else columns["instance_label"]).as_labels()
    texts, conflict = per_bag(column, bags)
    if (texts == "").any():
        if request.labelled or (texts != "").any():
            row = int(np.flatnonzero(texts[bags.codes] == "")[0])
            request.refuse_or_skip(
                "label", f"bag {quoted(bags[row])} has no label.", *instances.where(column, row)
            )
        return Labels()
    classes = [text for text in column.texts if text]
    if "label" not in columns and conflict and len(classes) > 2:
        message = f"there are only instance labels. Name the bags' own with {remedy('label_column')}."
        request.refuse_or_skip("label", message, column.title)
        return Labels()
    if (doubt := class_doubt(classes, texts, column, request)) and not request.options.classes:
        message, label = doubt
        request.refuse_or_skip(
            "label", message, *(instances.where(column, label) if label else [column.title])
        )
        return Labels()
    positive = _given_positive(typed(np.array(classes)).tolist(), instances, request)
    if conflict:
        return _from_instance_labels(column, conflict, positive, instances, request)
    labels = Labels(typed(texts), positive)
    if "instance_label" in columns and "label" in columns:
        add_instance_truth(labels, instances, request)
    return labels


def _given_positive(classes: list[Any], instances: Instances, request: Request) -> Any:
    given = request.options.positive or instances.positive
    if given is None or (len(classes) < 2 and not request.labelled):
        return None
    if len(classes) != 2:
        if not request.insists("positive"):
            return None
        raise request.error(
            f"{remedy('positive', given)} needs two classes, but there are {len(classes)}: "
            f"{abridged(sorted(classes))}."
        )
    number = whole_number(given)
    # YAML reads a bare yes or no as a truth value, which arrives here as True or False.
    spellings = {"True": ("yes", "on"), "False": ("no", "off")}.get(given, ())
    given = next((label for label in classes if str(label).lower() in spellings), given)
    try:
        return positive_class(sorted(classes), given if number is None else number)
    except MilrunError as error:
        if "positive" in request.hints:
            return None
        raise request.error(str(error)) from None


def _from_instance_labels(
    column: Column, conflict: tuple[int, int], positive: Any, instances: Instances, request: Request
) -> Labels:
    """The label varies inside a bag, so it is the instance's; a bag is positive if any instance is."""
    bags = instances.columns["bag"]
    place = instances.where(column, conflict[1])
    message = disagreement("label", column, conflict, instances)
    declared = "label" not in instances.columns or instances.columns["label"].title == getattr(
        instances.columns.get("instance_label"), "title", None
    )
    if len(column.texts) != 2 or (not declared and "instance_label" in instances.columns):
        raise request.error(f"{message} A bag has one label.", *place)
    counts = np.bincount(np.unique(bags.codes * 2 + column.codes) // 2)
    n_mixed = int((counts > 1).sum())
    n_pure = np.bincount(column.codes[np.unique(bags.codes, return_index=True)[1]][counts == 1], minlength=2)
    # True instance labels vary in most bags of one class. A slip varies in one or two.
    if not (declared or (instances.labels_may_vary and n_mixed > max(n_pure.min(), _MOST_SLIPS))):
        raise request.error(
            f"{message} Correct it, or if these are instance labels, say so with "
            f"{remedy('instance_label_column', column.name if ' of ' not in column.title else 'label')}.",
            *place,
        )
    classes = typed(np.array(column.texts))
    if positive is None and recognised_positive(classes.tolist()) is None:
        raise request.error(
            f"{message} If these are instance labels, name the class of the key instances with "
            f"{remedy('positive', '|'.join(column.texts))}.",
            *place,
        )
    request.details["Instance label from"] = f"{column.title}; a bag is positive if any instance is"
    key = classes.tolist().index(positive_class(classes.tolist(), positive))
    is_key = column.codes == key
    has_key = np.bincount(bags.codes, weights=is_key) > 0
    return Labels(classes[np.where(has_key, key, 1 - key)], positive, is_key.astype(np.int64))


def add_instance_truth(labels: Labels, instances: Instances, request: Request) -> None:
    assert labels.y is not None
    bags, column = instances.columns["bag"], instances.columns["instance_label"].as_labels()
    switch_off = f"To read the data without them, use {remedy('instance_label_column', 'none')}."
    if column.texts == [""]:
        return
    if "" in column.texts:
        place = instances.place(int(column.rows_with("")[0]))
        advice = f" Write {UNLABELLED} where it is not known. {switch_off}"
        message = "the instance label is missing." + advice * request.labelled
        request.refuse_or_skip("instance label", message, place, column.title)
        return
    # Beside 0 and 1, -1 is no class but says that the instance is unlabelled.
    gap = "-1" if set(column.texts) == {"-1", "0", "1"} else UNLABELLED
    if gap in column.texts:
        labels.instance_labels = np.full(len(column), -1)
        for mark in set(column.texts) - {gap}:
            if mark not in ("0", "1"):
                message = f"beside unlabelled instances, write 1 and 0, not {quoted(mark)}. {switch_off}"
                raise request.error(message, instances.place(int(column.rows_with(mark)[0])), column.title)
            labels.instance_labels[column.rows_with(mark)] = int(mark)
        return
    if per_bag(column, bags)[1] is None:
        request.note("Left out", f"{column.title} (never varies inside a bag, so it is no instance label)")
        if request.insists("instance_label_column"):
            request.warn("never varies inside a bag, so it is not used as instance truth.", column.title)
        return
    classes = [] if labels.kind else np.unique(labels.y).tolist()
    if len(column.texts) > 2:
        raise request.error(
            "instance labels need two values, but here are "
            f"{abridged([quoted(t) for t in column.texts])}. {switch_off}",
            column.title,
        )
    key = _key_value(column, labels, classes, bags)
    if key is None:
        raise request.error(
            f"cannot tell whether {quoted(column.texts[0])} or {quoted(column.texts[1])} marks a "
            "key instance. "
            f"Write 1 and 0, or name the positive bag class with {remedy('positive')}.",
            column.title,
        )
    is_key = column.codes == key
    labels.instance_labels = is_key.astype(np.int64)
    if len(classes) != 2:
        return
    holders = np.unique(labels.y[bags.codes[is_key]]).tolist()
    if labels.positive is None and recognised_positive(classes) is None and len(holders) == 1:
        labels.positive = holders[0]
    stray = np.flatnonzero(is_key & (labels.y[bags.codes] != positive_class(classes, labels.positive)))
    if not len(stray):
        return
    message = f"a key instance lies in the negative bag {quoted(bags[stray[0]])} ({len(stray)} such in all)."
    if 2 * len(stray) <= is_key.sum():
        request.warn(f"{message} Check the labels.", *instances.where(column, int(stray[0])))
        return
    labels.instance_labels = None
    message += f" Most do, so check the positive class: {remedy('positive')}. {switch_off}"
    request.refuse_or_skip("instance label", message, *instances.where(column, int(stray[0])))


def _key_value(column: Column, labels: Labels, classes: list[Any], bags: Column) -> int | None:
    """The code of key instances: the value that one class of bags never holds, else the positive word."""
    assert labels.y is not None
    for label in classes if len(classes) == 2 else []:
        is_positive = label == positive_class(classes, labels.positive)
        undecided = labels.positive is None and recognised_positive(classes) is None
        seen = np.unique(column.codes[labels.y[bags.codes] == label])
        if len(seen) == 1 and (undecided or not is_positive):
            return 1 - int(seen[0])
    word = recognised_positive(column.texts)
    if word is None and labels.positive is not None:
        word = next((text for text in column.texts if text.lower() == str(labels.positive).lower()), None)
    return None if word is None else column.texts.index(word)
