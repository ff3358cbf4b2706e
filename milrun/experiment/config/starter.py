"""The commented config that `milrun init` writes for a user's data."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from milrun.data.bagset import BagSet
from milrun.data.describe import describe
from milrun.data.groups import fingerprints, with_copies
from milrun.data.read_options import FILE_OPTIONS, as_list
from milrun.data.source import DataSource
from milrun.errors import MilrunError
from milrun.evaluation.measures import DEFAULT_METRICS, measures_to_show
from milrun.experiment.config.schema import CONFIG_VERSION
from milrun.experiment.planning.protocols import TOO_FEW_GROUPS, own_protocol
from milrun.methods.core.catalogue import method_class, method_ids

# Of each list, a config has those that can take the data.
_QUICK_METHODS = {
    "auto": "milrun's default; also scores instances",
    "pooled-trees": "extra trees on each bag's statistics",
    "simple-mi": "a model of each bag's mean",
}
_SLOW_METHODS = {
    "milds": "prototypes from dominant sets; also scores instances",
    "misvm-bag": "MI-SVM; also scores instances",
    "mi-kernel": "a kernel between whole bags",
    "primary-instance": "one instance explains each bag's value",
}
# Beyond this, methods that compare all pairs of instances are no longer quick.
_MANY_INSTANCES = 12_000

_TEMPLATE = """\
# A comparison of methods, for `milrun experiment`. Add --quick for a short trial run.
version: {version}
name: {name}  # results go to results/<name>

# How the data was understood:
{description}
datasets:
{dataset}

# `milrun methods` lists them all. Each is tuned on its default grid, inside the training bags.
methods:
{methods}
  # `params` fixes values, and `grid` replaces the default grid:
  # - {{name: vf, label: VF k=2, params: {{k: 2}}, grid: {{C: [2, 32]}}}}
  # `sweep` gives a row for each value:
  # - {{name: milds, sweep: {{scaling: [standard, minmax]}}}}

protocol:
{protocol}
  inner_folds: 3  # for tuning
  seed: 0

{metrics}
alpha: 0.7  # the weight of recall in f_alpha
scaling: auto  # or standard, minmax, none; learned from training bags
"""


def study_name(source: DataSource) -> str:
    """A name for the config and its results folder."""
    stem = Path(re.sub(r"\.gz$", "", os.path.abspath(source.name))).stem
    return re.sub(r"[^\w.-]+", "_", stem).strip("._-") or "study"


def starter_config(source: DataSource, data: BagSet, folder: Path) -> str:
    """The text of a config that is to lie in `folder`."""
    target, y, groups = data.target, np.asarray(data.y), with_copies(fingerprints(data.bags), data.groups)
    if target.lacking(y, np.arange(len(y))) or len(np.unique(y)) < 2:
        raise MilrunError(
            f"{source.name}: a comparison needs bags of at least two classes, or whose targets differ."
        )
    scarce, rarest = target.scarcest(y, groups)
    if rarest < 2:
        unit, advice = ("bag", "") if groups is None else ("group", f" {TOO_FEW_GROUPS}")
        raise MilrunError(
            f"{source.name}: {scarce} has one {unit}, and a comparison needs two or more.{advice}"
        )
    return _TEMPLATE.format(
        version=CONFIG_VERSION,
        name=_scalar(study_name(source)),
        description="\n".join(f"#   {line}" for line in describe(data).splitlines()),
        dataset=_dataset(source, data, folder),
        methods=_methods(data, can_tune=rarest > 2),
        protocol=_protocol(data, rarest),
        metrics=_metrics(data),
    )


def _scalar(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_scalar, value))}]"
    if not isinstance(value, str):
        return str(value)
    if re.fullmatch(r"[A-Za-z][\w./-]*", value, re.ASCII) and yaml.safe_load(value) == value:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10**9).strip()


def _seen_from(folder: Path, path: str) -> str:
    """A path relative to a folder. Links are followed first, as `..` would lead elsewhere otherwise."""
    absolute = Path(path).absolute()
    target = absolute.parent.resolve() / absolute.name
    try:
        return Path(os.path.relpath(target, folder.resolve())).as_posix()
    except ValueError:  # another drive
        return target.as_posix()


def _dataset(source: DataSource, data: BagSet, folder: Path) -> str:
    if source.entry:
        keys: dict[str, Any] = {
            "name": source.name,
            **({"problems": [data.problem]} if data.problem else {}),
            **source.options,
        }
    else:
        keys = {"path": source.name, **source.options}
        for key in keys.keys() & {"path", *FILE_OPTIONS}:
            files = [_seen_from(folder, str(file)) for file in as_list(keys[key])]
            keys[key] = files if len(files) > 1 else files[0]
        if os.path.isdir(keys.get("embed", "")):
            keys["embed"] = "./" + _seen_from(folder, keys["embed"])
    lines = [f"{key}: {_scalar(value)}" for key, value in keys.items()]
    if not source.entry:
        lines[0] += "  # relative to this file"
        if data.groups is None:
            lines.append("# group_column: patient  # keeps related bags on one side of every split")
    return "  - " + "\n    ".join(lines)


def _methods(data: BagSet, can_tune: bool) -> str:
    def lines(methods: dict[str, str], start: str) -> list[str]:
        entry = "{}" if can_tune else "{{name: {}, grid: {{}}}}"
        return [f"{start} {entry.format(each)}  # {note}" for each, note in methods.items() if is_able(each)]

    def is_able(method_id: str) -> bool:
        head = data.target.head
        return method_id in method_ids(head) and (
            data.covariates is None or method_class(method_id, head).accepts_covariates
        )

    listed = [] if can_tune else ["  # There are too few bags to tune on, hence the empty grids."]
    listed += lines(_QUICK_METHODS, "  -")
    if data.n_instances > _MANY_INSTANCES:
        listed += ["  # These take long on so many instances:", *lines(_SLOW_METHODS, "  # -")]
    else:
        listed += lines(_SLOW_METHODS, "  -")
    return "\n".join(listed)


def _metrics(data: BagSet) -> str:
    if list(data.target.default_measures) != DEFAULT_METRICS:
        shown = measures_to_show(DEFAULT_METRICS, data.instance_labels is not None, data.target)
        return f"metrics: {_scalar([measure.name for measure in shown])}"
    scored = (
        "bags, since the data has no true instance labels" if data.instance_labels is None else "instances"
    )
    metrics = [*DEFAULT_METRICS[:-1], "bag_roc_auc", DEFAULT_METRICS[-1]]
    if data.instance_labels is not None:
        metrics.insert(4, "within_bag_auc")
    return f"# The first four are measured over {scored}.\nmetrics: {_scalar(metrics)}"


def _protocol(data: BagSet, rarest: int) -> str:
    if data.folds is not None:
        lines = [f"kind: {own_protocol(data.folds)}  # the data's own; cross-validation draws new folds"]
    else:
        lines = [f"folds: {min(5, rarest)}", "repeats: 1  # more repeats give steadier means"]
    if data.groups is not None:
        lines.append("groups: true  # no split divides a group")
    return "\n".join(f"  {line}" for line in lines)
