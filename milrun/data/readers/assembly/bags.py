"""Rows to bags: the step that all layouts share, with its checks."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from milrun.data.bagset import BagSet
from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import name_key, typed
from milrun.data.readers.assembly.coding import with_coded_columns
from milrun.data.readers.assembly.features import check_suits_model, check_values, choose_features
from milrun.data.readers.assembly.instances import Instances, KeptBags
from milrun.data.readers.assembly.label_sets import has_label_sets, read_label_sets
from milrun.data.readers.assembly.labelling import disagreement, per_bag, read_labels
from milrun.data.readers.assembly.leaks import refuse_leaking_covariates, without_leaks
from milrun.data.readers.assembly.outcomes import read_covariates, read_outcome
from milrun.data.readers.assembly.positions import refuse_lone_positions
from milrun.data.readers.assembly.roles import (
    MEASURED_ROLES,
    ROLES,
    SPLIT_WORDS,
    categorical_features,
    has_labels,
)
from milrun.data.readers.request import Request, quoted

_FEWEST_BAGS = 3


def assemble(instances: Instances, request: Request) -> BagSet:
    """Group by bag id, keeping the order of first appearance. Raw text gets bags without features."""
    if instances.is_raw_text:
        request.use("embed")
    else:
        instances = choose_features(instances, request)
    is_multi_label = has_label_sets(instances, request)
    if has_labels(instances.columns) and not is_multi_label and "value" not in instances.columns:
        request.use("positive")
    request.use("missing")
    if request.options.categorical_columns and not categorical_features(request):
        request.use("categorical_columns")
    request.refuse_unused()
    check_values(instances, request)
    columns, bags = instances.columns, instances.columns["bag"]
    for role, noun in ROLES.items():
        if role in columns and columns[role].title:
            request.details.setdefault(f"{noun.capitalize()} from", columns[role].title)
    groups = _bag_property("group", instances, request)  # first, as merged slides also mix their labels
    is_measured = bool(columns.keys() & MEASURED_ROLES)
    labels = (read_outcome if is_measured else read_label_sets if is_multi_label else read_labels)(
        instances, request
    )
    order: Any = slice(None) if (np.diff(bags.codes) >= 0).all() else np.argsort(bags.codes, kind="stable")
    bounds = list(pairwise([0, *np.cumsum(np.bincount(bags.codes)).tolist()]))

    def by_bag(rows: Any) -> Any:
        if rows is None or isinstance(rows, KeptBags):
            return rows and rows.bags
        if not isinstance(order, slice):
            rows = rows[order]
        if isinstance(rows, np.ndarray):
            rows = np.ascontiguousarray(rows)
        return [rows[start:stop] for start, stop in bounds]

    data = BagSet(
        bags=by_bag(instances.features),
        y=labels.y,
        label_names=labels.names,
        target_kind=labels.kind,
        covariates=read_covariates(instances, request),
        annotations=_annotations(instances, order),
        encoder=instances.encoder,
        bag_ids=np.array(bags.texts),
        instance_labels=by_bag(labels.instance_labels),
        instance_ids=by_bag(columns["instance"].array()) if "instance" in columns else instances.instance_ids,
        groups=groups,
        folds=_folds(instances, request),
        feature_names=instances.feature_names,
        image_paths=by_bag(instances.image_paths),
        texts=by_bag(instances.texts),
        positions=by_bag(instances.positions),
        position_unit=instances.position_unit,
        patch_sizes=_patch_sizes(instances),
        extractor=instances.extractor,
        pos_label=labels.positive,
        details=request.details,
    )
    refuse_leaking_covariates(data, request)
    if data.n_features:
        refuse_lone_positions(data, instances, request)
        data = without_leaks(data, instances, request)
    if instances.coded:
        data = with_coded_columns(data, by_bag(instances.coded_cells), instances, request)
    if not instances.is_raw_text:
        check_suits_model(data, instances, request)
    _refuse_doubtful_ids(instances, request)
    return data


def _annotations(instances: Instances, order: Any) -> Any:
    if (table := instances.annotations) is None:
        return None
    return (table if isinstance(order, slice) else table.take(order)).to_pandas(strings_to_categorical=True)


def _patch_sizes(instances: Instances) -> np.ndarray | None:
    if (sizes := instances.patch_sizes) is None:
        return None
    return np.array([sizes.get(bag, np.nan) for bag in instances.columns["bag"].texts], dtype=float)


def _bag_property(role: str, instances: Instances, request: Request) -> np.ndarray | None:
    column, bags = instances.columns.get(role), instances.columns["bag"]
    if column is None or column.texts == [""]:
        return None
    if role != "group":
        column = column.as_labels()
    texts, conflict = per_bag(column, bags)
    advice = f"If this is not the {role}, use {remedy(f'{role}_column', 'none')}."
    if conflict:
        message = disagreement(role, column, conflict, instances)
        message, row = f"{message} If these are two bags, give each its own id", conflict[1]
        if column.name and bags.name and not column.origin:
            message += f", or use {remedy('bag_column', f'{column.name},{bags.name}')}"
        message += "."
        if role == "group":  # two patients' slides would be predicted as one
            raise request.error(f"{message} {advice}", *instances.where(column, row))
    elif (texts == "").any():
        row = int(np.flatnonzero(texts[bags.codes] == "")[0])
        message = f"bag {quoted(bags[row])} has no {role}."
    else:
        return texts
    request.refuse_or_skip(role, f"{message} {advice}", *instances.where(column, row))
    request.details.pop(f"{role.capitalize()} from", None)
    return None


def _folds(instances: Instances, request: Request) -> np.ndarray | None:
    options, has_both = request.options, instances.columns.keys() >= {"fold", "split"}
    if options.fold_column and options.split_column and has_both:
        raise request.error(f"use either {remedy('fold_column')} or {remedy('split_column')}, not both.")
    is_open = request.strict and not (options.fold_column or options.split_column)
    if is_open and has_both and len(instances.columns["split"].texts) > 1:
        raise request.error(
            f"there are both folds and a split. To keep the test bags apart, use "
            f"{remedy('fold_column', 'none')}; to cross-validate and train on all bags, "
            f"{remedy('split_column', 'none')}."
        )
    has_folds = "fold" in instances.columns and not ("split" in instances.columns and options.split_column)
    if has_folds and "split" in instances.columns:
        request.note("Left out", f"{instances.columns['split'].title} (the folds are used instead)")
    texts = _bag_property("fold" if has_folds else "split", instances, request)
    if texts is None:
        return None
    return typed(np.array([SPLIT_WORDS.get(text.lower(), text) for text in texts.tolist()]))


def _refuse_doubtful_ids(instances: Instances, request: Request) -> None:
    """Naming the column of ids settles each of these doubts."""
    bags = instances.columns["bag"]
    if not bags.title.startswith("column") or "bag_column" in request.used:
        return
    confirm = f"say so with {remedy('bag_column', bags.name)}."
    is_evident = name_key(bags.name).startswith("bag") or request.options.layout
    if "bag_column" in request.hints and not is_evident:
        raise request.error(
            f"there is no column {quoted(request.options.bag_column)}, which had the bag ids in training. If "
            f"{bags.title} has them here, {confirm}"
        )
    if (
        len(bags.texts) == len(bags) > _FEWEST_BAGS
        and request.strict
        and not is_evident
        and bags.name.lower() in ("id", "1", "2")
    ):
        message = f"every bag would have one instance. Name the bag ids with {remedy('bag_column')}."
        raise request.error(f"{message} If they are in this column, {confirm}", bags.title)
    spellings = Counter(text.casefold() for text in bags.texts)
    if len(spellings) < len(bags.texts):
        shared = spellings.most_common(1)[0][0]
        twins = [text for text in bags.texts if text.casefold() == shared]
        raise request.error(
            f"the ids {abridged(list(map(quoted, twins)))} differ only in letter case. Spell them alike "
            f"or, if they are separate bags, {confirm}",
            *instances.where(bags, twins[1]),
        )
