"""Making a plan: loading each problem, splitting it, and checking all that can fail before the first fit."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from milrun.data.bagset import BagSet
from milrun.data.disk_bags import on_disk
from milrun.errors import MilrunError, MilrunWarning
from milrun.evaluation.criteria import criterion_measures
from milrun.evaluation.measures import MEASURES
from milrun.experiment.config.schema import Config, MethodEntry
from milrun.experiment.config.selection import Selection, select
from milrun.experiment.planning import label_noise
from milrun.experiment.planning.estimators import Method, resolve_method
from milrun.experiment.planning.plan import Cell, Plan, Problem, fingerprint
from milrun.experiment.planning.protocols import outer_folds, protocol_kind
from milrun.experiment.planning.versions import declared_versions
from milrun.experiment.results.baselines import Baseline, check_baselines
from milrun.experiment.results.run_file import ProblemInfo
from milrun.experiment.running.fold import Tuning
from milrun.experiment.running.worker import remember
from milrun.methods.core.capacity import check_capacity, memory_for
from milrun.methods.core.catalogue import check_takes_covariates

# A worker's interpreter and libraries, before it holds any data.
WORKER_BYTES = 300 * 2**20


def _settings(config: Config, problem: Problem, method: MethodEntry, quick: bool) -> str:
    dataset = problem.entry
    return fingerprint(
        dataset.model_dump(exclude={"label", "problems", "note"}, exclude_none=True),
        config.protocol.model_dump(exclude={"inner_folds"}, exclude_defaults=True),
        "folds" in config.protocol.model_fields_set and dataset.path is not None,
        method.model_dump(exclude={"label", "note", "datasets", "sweep"}, exclude_defaults=True),
        config.alpha,
        problem.name,
        quick,
    )


def _describe(problems: list[Problem], data: BagSet, config: Config, quick: bool) -> None:
    """Give the problems that share one source their folds and descriptions."""
    source = problems[0].source
    kind = protocol_kind(config.protocol, data, source)
    folds = outer_folds(config.protocol, kind, data, source.problem or "", quick)
    digest = data.digest()
    remember(digest, data)
    assert data.y is not None
    target = data.target
    for problem in problems:
        problem.digest, problem.bag_ids = digest, np.asarray(data.bag_ids).tolist()
        problem.truth = target.true_columns(data.y, ";")
        problem.folds = label_noise.noisy_folds(folds, target, problem.label_noise)
        if on_disk(data.bags):
            problem.on_disk = data
        else:
            problem.data_bytes = sum(
                12 * bag.nnz if sparse.issparse(bag) else bag.nbytes for bag in data.bags
            )
        problem.description = ProblemInfo(
            dataset=problem.dataset,
            problem=problem.name,
            label_noise=problem.label_noise,
            name=source.name if source.entry else None,
            path=None if source.entry else source.name,
            test_path=source.test_path,
            test_labels_file=source.test_labels_file,
            source_problem=source.problem or "",
            options=source.options,
            digest=digest,
            source_sha256=data.details.get("SHA-256"),
            protocol=kind,
            grouped=folds[0].groups is not None,
            test_to_train=sum(len(fold.test) for fold in folds) / sum(len(fold.train) for fold in folds),
            n_bags=len(data),
            n_instances=data.n_instances,
            n_features=data.n_features,
            target_kind=data.target_kind,
            target_summary=target.describe(data.y).get("Target", ""),
            classes=target.names,
            class_counts=target.counts(data.y),
            label_names=data.label_names,
            has_images=data.image_paths is not None,
            positive_label=data.positive_label,
            has_instance_labels=data.instance_labels is not None,
        )


def _check(cells: list[tuple[Cell, Method]], data: BagSet) -> None:
    """Refuse what is bound to fail in every fold."""
    target = data.target
    for cell, method in cells:
        labels = data.instance_labels
        if method.tuning.is_oracle and (labels is None or any((bag < 0).any() for bag in labels)):
            raise MilrunError(
                f"{cell.label} trains on true instance labels, and this data has none. Remove the method, "
                "or limit it to other data with its `datasets` key."
            )
        if not cell.entry.is_import_path and target.is_among(["classes"]):
            _check_named_labels(method.tuning, target.names)
        if data.covariates is not None:
            check_takes_covariates(method.tuning.estimator)
        if method.tuning.points > 1:
            criterion_measures(method.tuning.criterion, target)
    tuned = {(cell.problem, method.tuning.inner_folds) for cell, method in cells if method.tuning.points > 1}
    for problem, inner_folds in tuned:
        for fold in problem.folds:
            fold.inner_splits(target, inner_folds)


def _check_named_labels(tuning: Tuning, classes: list[Any]) -> None:
    for name in ("pos_label", "class_weight"):
        for value in tuning.grid.get(name, [tuning.params.get(name)]):
            if value is not None:
                clone(tuning.estimator).set_params(**{name: value}).check_named_labels(classes)


def _fit_bytes(cell: Cell, estimator: Any, data: BagSet) -> int:
    """An estimate of the memory of one fit, on the largest training set."""
    problem, n_classes = cell.problem, data.target.n_columns
    bags = [data.bags[row] for row in max((fold.train for fold in problem.folds), key=len)]
    if problem.on_disk is not None:
        return memory_for(estimator, bags, n_classes)
    if not hasattr(estimator, "memory_needed"):
        return 3 * problem.data_bytes
    width = data.n_features
    if sparse.issparse(bags[0]) and getattr(estimator, "accepts_sparse", True):
        width = max(problem.data_bytes // (8 * data.n_instances), 1)
    classes = {} if cell.entry.is_import_path else {"n_classes": n_classes}
    return int(estimator.memory_needed(len(bags), sum(bag.shape[0] for bag in bags), width, **classes))


def _assign(cell: Cell, method: Method, data: BagSet, quick: bool) -> None:
    cell.method = method
    cell.versions = versions = declared_versions(cell.problem.entry.name, method.description.version)
    cell.key = cell.key_with(method.identity | {"versions": [versions.dataset, versions.protocol]}, quick)
    cell.memory_bytes = (
        WORKER_BYTES + 2 * cell.problem.data_bytes + _fit_bytes(cell, method.tuning.estimator, data)
    )


def _notice_empty_measures(plan: Plan) -> None:
    levels = {MEASURES[name].level for name in plan.config.metrics}
    if "metrics" not in plan.config.model_fields_set or "instances" not in levels:
        return
    unable = dict.fromkeys(
        cell.entry.swept["sweep_of"] or cell.label
        for cell in plan.cells
        if cell.method and not cell.method.description.scores_instances
        if cell.problem.description and cell.problem.description.has_instance_labels
    )
    if unable:
        message = f"{', '.join(unable)} cannot score instances, so the instance measures stay empty there."
        warnings.warn(message, MilrunWarning, stacklevel=2)


def _cells_by_source(config: Config, selection: Selection, quick: bool) -> list[tuple[list[Cell], bool]]:
    """The cells that share each source, and whether the filters choose that source."""
    groups = []
    for dataset in config.datasets:
        label = str(dataset.label)
        names = dataset.problems or [""]
        if quick:
            names = ([name for name in names if (label, name) in selection.problems] or names)[:1]
        methods = [method for method in config.methods if label in (method.datasets or [label])]
        for name in names:
            source = config.source_of(dataset, name)
            problems = [
                Problem(entry=dataset, name=variant, source=source, label_noise=share)
                for variant, share in label_noise.variants(name, config.label_noise, quick).items()
            ]
            cells = [
                Cell(problem=problem, entry=method, settings=_settings(config, problem, method, quick))
                for problem in problems
                for method in methods
            ]
            groups.append((cells, (label, name) in selection.problems))
    return groups


def _note_file_digest(cells: list[Cell]) -> None:
    """Note the digest of a user's file, so that rows computed before the file changed are not kept."""
    if cells and not cells[0].problem.source.entry:
        with suppress(MilrunError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            digest = cells[0].problem.source.load().digest()
            for cell in cells:
                cell.problem.digest = digest


def make_plan(
    config: Config, *, quick: bool = False, datasets: Sequence[str] = (), methods: Sequence[str] = ()
) -> Plan:
    """Load each chosen problem once, split it, and give each chosen cell its key."""
    selection = select(config, datasets, methods)
    entries = {id(entry): entry for entry in config.methods if entry.label in selection.methods}

    @cache
    def resolved(entry_id: int, head: str | None) -> Method:
        return resolve_method(entries[entry_id], config, quick, head)

    for entry_id in entries:  # a mistake in a method shows before any data is loaded
        resolved(entry_id, None)
    if quick and config.baselines:
        warnings.warn(
            "A quick run has folds of its own, so it leaves the baselines out.", MilrunWarning, stacklevel=2
        )
    baselines = (
        []
        if quick
        else [Baseline(each, config.baseline_folder(each.name)) for each in config.baselines or []]
    )
    groups = _cells_by_source(config, selection, quick)
    for cells, is_chosen in groups:
        wanted = [cell for cell in cells if is_chosen and id(cell.entry) in entries]
        if not wanted:
            _note_file_digest(cells)
            continue
        problems = list(dict.fromkeys(cell.problem for cell in cells))
        data = problems[0].source.load()
        try:
            chosen = [(cell, resolved(id(cell.entry), data.target.head)) for cell in wanted]
            # Before the digest, which reads every bag.
            for _, method in chosen:
                check_capacity(method.tuning.estimator, data.bags, data.target.n_columns)
            _describe(problems, data, config, quick)
            _check(chosen, data)
        except MilrunError as error:
            raise MilrunError(f"{problems[0].title}: {error}") from error
        for cell, method in chosen:
            _assign(cell, method, data, quick)
    plan = Plan(config, quick, [cell for cells, _ in groups for cell in cells], baselines)
    check_baselines(baselines, plan.outline(), all(cell.problem.description for cell in plan.cells))
    _notice_empty_measures(plan)
    return plan
