"""Finding, reading and checking a config, before any work."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from milrun.data.catalogue.entries import check_options, find_dataset, lookup_dataset
from milrun.data.read_options import FILE_OPTIONS, as_list
from milrun.errors import MilrunError, choices_hint
from milrun.experiment.config.method_entries import resolved_method, rows_of, with_accepted_values
from milrun.experiment.config.mistakes import Mistakes, worded
from milrun.experiment.config.schema import (
    CONFIG_VERSION,
    Config,
    DatasetEntry,
    MethodEntry,
)
from milrun.experiment.config.yaml_file import Place, read_yaml
from milrun.resources import packaged

_COVARIATES_ONLY = "covariates-only"

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Config


def _file_dataset(entry: DatasetEntry, config: Config, mistakes: Mistakes, place: Place) -> dict[str, Any]:
    files = {"path": entry.path, "test_path": entry.test_path, "test_labels_file": entry.test_labels_file}
    with mistakes.at(*place):
        files |= {option: entry.options.get(option) for option in FILE_OPTIONS}
    for key, named in files.items():
        for file in as_list(named):
            if not os.path.exists(config.locate(file)):
                mistakes.add(
                    (*place, key), f"{file!r} does not exist (paths are relative to {config.folder})."
                )
    if entry.problems:
        mistakes.add((*place, "problems"), "a file is one problem, so there are none to choose from.")
    if entry.test_path and config.protocol.kind not in ("auto", "train-test"):
        mistakes.add(
            (*place, "test_path"), f"a test file does not go with the protocol {config.protocol.kind}."
        )
    if entry.test_labels_file and not entry.test_path:
        mistakes.add((*place, "test_labels_file"), "this needs a `test_path`.")
    stem = Path(re.sub(r"\.gz$", "", os.path.abspath(config.locate(str(entry.path))))).stem
    return {"name": None, "label": entry.label or entry.name or stem}


def _catalogue_dataset(
    entry: DatasetEntry, config: Config, mistakes: Mistakes, place: Place
) -> dict[str, Any]:
    with mistakes.at(*place):
        if entry.name is None:
            raise MilrunError("a data set needs a `name` from the catalogue, or the `path` of a file.")
        if entry.test_path or entry.test_labels_file:
            raise MilrunError("a test file goes with `path`, not with a data set of the catalogue.")
        if lookup_dataset(entry.name) is None and os.path.exists(config.locate(entry.name)):
            raise MilrunError(
                f"{entry.name!r} is not in the catalogue. For your own data, write `path: {entry.name}`."
            )
        known = find_dataset(entry.name)
        for key in entry.options:
            if (hint := choices_hint(key, DatasetEntry.model_fields)).startswith("Did you mean"):
                raise MilrunError(f"unknown key {key!r}. {hint}")
        check_options(known.name, entry.options)
        problems = [known.default_problem] if known.default_problem else list(known.problems)
        if entry.problems == ["all"]:
            problems = list(known.problems)
        elif entry.problems:
            with mistakes.at(*place, "problems"):
                problems = list(dict.fromkeys(map(known.find_problem, entry.problems)))
        return {"name": known.name, "label": entry.label or known.name, "problems": problems or None}
    return {"label": entry.label or entry.name}


def _with_methods(config: Config, entries: list[MethodEntry]) -> Config:
    return config.model_copy(update={"methods": [row for entry in entries for row in rows_of(entry)]})


def _resolved(config: Config, mistakes: Mistakes, check: Callable[[Config], object] | None) -> Config:
    """The config with every name checked and every default written out."""
    datasets = []
    for index, dataset in enumerate(config.datasets):
        resolve = _file_dataset if dataset.path else _catalogue_dataset
        datasets.append(dataset.model_copy(update=resolve(dataset, config, mistakes, ("datasets", index))))
    methods = [
        resolved_method(entry, config, mistakes, ("methods", index))
        for index, entry in enumerate(config.methods)
    ]
    dataset_labels = [dataset.label for dataset in datasets]
    for index, label in enumerate(dataset_labels):
        if label is not None and label in dataset_labels[:index]:
            mistakes.add(("datasets", index), f"{label!r} appears twice. Give each entry its own `label`.")
    taken: set[tuple[str | None, str | None]] = set()
    for index, method in enumerate(methods):
        for row in rows_of(method):
            cells = {(row.label, label) for label in method.datasets or dataset_labels}
            if cells & taken:
                mistakes.add(
                    ("methods", index), f"{row.label!r} appears twice. Give each entry its own `label`."
                )
            taken |= cells
    for index, baseline in enumerate(config.baselines or []):
        with mistakes.at("baselines", index):
            config.baseline_folder(baseline.name)
    for key in ("methods", "baselines"):
        for index, entry in enumerate(getattr(config, key) or []):
            for label in (label for label in entry.datasets or [] if label not in dataset_labels):
                hint = choices_hint(label, dataset_labels)
                mistakes.add((key, index, "datasets"), f"the config has no data set {label!r}. {hint}")
    if re.search(r"[/\\]", config.name) or not config.name.strip(". "):
        mistakes.add(("name",), f"{config.name!r} is not allowed. It names a folder, so it cannot be a path.")
    if mistakes.found:
        mistakes.refuse()
    config = config.model_copy(update={"datasets": datasets})
    methods += _covariates_alone(config, methods, mistakes)
    if check:
        check(_with_methods(config, methods))
    methods = [
        entry if entry.is_import_path else with_accepted_values(entry, mistakes, ("methods", index))
        for index, entry in enumerate(methods)
    ]
    if mistakes.found:
        mistakes.refuse()
    return _with_methods(config, methods)


def _covariates_alone(config: Config, methods: list[MethodEntry], mistakes: Mistakes) -> list[MethodEntry]:
    """A row without the bags for each data set with covariates, which shows whether the bags add anything."""
    labels = [str(entry.label) for entry in config.datasets if entry.options.get("covariates")]
    if not labels or any(_COVARIATES_ONLY in (method.name, method.label) for method in methods):
        return []
    return [resolved_method(MethodEntry(name=_COVARIATES_ONLY, datasets=labels), config, mistakes, ())]


def find_config(source: str | os.PathLike[str]) -> Path:
    """The given file, or else the packaged config of that name."""
    path = Path(source)
    if os.path.exists(path) and not path.is_dir():
        return path
    configs = {file.stem: file for file in sorted(packaged("configs").glob("*.yaml"))}
    if path.parent in (Path(), Path("configs")) and path.name.removesuffix(".yaml") in configs:
        return configs[path.name.removesuffix(".yaml")]
    raise MilrunError(
        f"{str(source)!r} is neither a config file nor a packaged config. {choices_hint(path.stem, configs)}"
    )


def load_config(source: ConfigSource, check: Callable[[Config], object] | None = None) -> Config:
    """A checked config from a file, the name of a packaged one, or a mapping with the same keys.

    Parameters are checked last, after all else and after `check`, since only they need numpy.
    """
    if isinstance(source, Config):
        return source
    if isinstance(source, Mapping):
        content, mistakes, path = dict(source), Mistakes("Config", {}), Path("experiment")
    else:
        path = find_config(source)
        content, lines = read_yaml(path)
        mistakes = Mistakes(str(path), lines)
        if not isinstance(content, dict):
            raise MilrunError(
                f"{path} is not a config: it needs the keys `datasets` and `methods`. "
                "For a data file, `milrun init FILE` writes one."
            )
    version = content.get("version", CONFIG_VERSION)
    if isinstance(version, int) and not 1 <= version <= CONFIG_VERSION:
        mistakes.add(
            ("version",), f"this milrun reads version {CONFIG_VERSION}, not {version}. Upgrade milrun."
        )
        mistakes.refuse()
    try:
        config = Config.model_validate(
            content | {"name": path.stem} if content.get("name") is None else content
        )
    except ValidationError as error:
        for problem in error.errors():
            mistakes.add(*worded(problem))
        mistakes.refuse()
    config._folder = path.absolute().parent
    return _resolved(config, mistakes, check)
