"""The declared versions that stored folds are keyed by: of the method, the data set and the protocol."""

import hashlib
import inspect
import os
import secrets
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

import milrun
from milrun.data.catalogue.entries import lookup_dataset
from milrun.experiment.results.run_file import ProblemInfo, Versions
from milrun.methods.core.catalogue import method_class, method_ids

# Raise it when a change to the splits, the search, the imputation or a measure can change a score.
PROTOCOL_VERSION = 1


def declared_versions(dataset: str | None, method: int | str) -> Versions:
    """`dataset` is a name in the catalogue, or None for a user's file, which its digest alone identifies."""
    entry = lookup_dataset(dataset)
    return Versions(method=method, dataset=entry.version if entry else 1, protocol=PROTOCOL_VERSION)


def current_versions(problem: ProblemInfo, method_id: str, stored: Versions) -> Versions:
    """What a stored cell's versions would be today. A user's estimator is not imported to find out."""
    head = problem.target.head
    method = method_class(method_id, head).version if method_id in method_ids(head) else stored.method
    return declared_versions(problem.name, method)


def method_version(factory: object, estimator: object = None) -> int | str:
    """The `version` that a class declares. Without one, a hash of the user's files that define it.

    The hash also covers the user's modules that those take code from, a `version` that it inherits, and
    its package's `__version__`. A class without a file, as in a notebook, may have changed at any time.
    """
    module = str(getattr(factory, "__module__", ""))
    declared = getattr(factory, "version", None)
    if not isinstance(declared, int | str):
        declared = None
    elif module.startswith("milrun.") or "version" in vars(factory):
        return declared
    if not os.path.exists(getattr(sys.modules.get(module), "__file__", None) or ""):
        return secrets.token_hex(8)
    parts = [factory, *type(estimator).__mro__]
    files = _files_behind(loose_modules(map(inspect.getmodule, parts)))
    sources = sorted(Path(file).read_bytes().replace(b"\r\n", b"\n") for file in files)
    release = getattr(sys.modules.get(module.partition(".")[0]), "__version__", None)
    return hashlib.sha256(b"\0".join([*sources, f"{declared} {release}".encode()])).hexdigest()[:16]


def _files_behind(modules: list[ModuleType]) -> set[str]:
    """The files of these modules, and of the user's modules, classes and functions that they import."""
    files: set[str] = set()
    while modules:
        if (file := inspect.getfile(module := modules.pop())) not in files:
            files.add(file)
            code = [
                each
                for each in vars(module).values()
                if inspect.ismodule(each) or inspect.isclass(each) or inspect.isroutine(each)
            ]
            modules += loose_modules(map(inspect.getmodule, code))
    return files


def loose_modules(modules: Iterable[ModuleType | None]) -> list[ModuleType]:
    """Those that are the user's own files, rather than parts of Python, milrun or an installed library."""
    libraries = (Path(milrun.__file__).parent, Path(sysconfig.get_path("stdlib")))
    return [
        module
        for module in modules
        if isinstance(module, ModuleType)
        and (file := Path(vars(module).get("__file__") or "")).suffix == ".py"
        if file.is_file() and not {"site-packages", "dist-packages"} & set(file.parts)
        if not any(file.is_relative_to(library) for library in libraries)
    ]
