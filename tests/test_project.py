"""The layout's rules, and the package as it is installed."""

import ast
import os
import shutil
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from milrun.data.labels import positive_class

ROOT = Path(__file__).resolve().parents[1]
LAYERS = [
    "cli",
    "review",
    "explanation",
    "papers",
    "reporting",
    "models",
    "experiment",
    "evaluation",
    "methods",
    "data",
    "numerics",
]


def test_a_folder_imports_only_from_those_below_it():
    upward = []
    for rank, layer in enumerate(LAYERS):
        for path in (ROOT / "milrun" / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                parts = (getattr(node, "module", None) or "").split(".")
                if parts[0] == "milrun" and parts[1:2] and parts[1] in LAYERS[:rank]:
                    upward.append(f"{path.name} imports {node.module}")
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and for type checkers count too."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "milrun").rglob("*.py")
    }
    imports = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            for name in node.names if isinstance(node, ast.ImportFrom) else ():
                inside = f"{node.module}.{name.name}"
                imports[module] |= {inside if inside in paths else node.module} & paths.keys()
    del imports["milrun"]  # it names everything public, and imports it on first use
    assert len(list(TopologicalSorter(imports).static_order())) == len(paths)


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        ([0, 1], 1),
        (["10", "9"], "10"),
        (["musk", "non-musk"], "musk"),
        (["Cancer", "Normal"], "Cancer"),
        (["ja", "nein"], "ja"),
        (["cancer_tissue", "normal_tissue"], "cancer_tissue"),
        (["healthy", "unhealthy"], "unhealthy"),
        (["OK", "not OK"], "not OK"),
        (["active", "inactive"], "active"),
        (["invalid", "valid"], "invalid"),
        (["stable", "unstable"], "unstable"),
        (["cat", "dog"], "dog"),
    ],
)
def test_which_class_is_positive(classes, positive):
    assert positive_class(classes) == positive


def test_the_wheel_runs_in_an_empty_folder(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    installed, empty = tmp_path / "site", tmp_path / "empty"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"milrun"}
        assert not any("/records/" in name or "/quick/" in name for name in wheel.namelist())
        wheel.extractall(installed)
    empty.mkdir()
    # A file in the way makes the folder unwritable even for root: compiled code must go elsewhere.
    shutil.copy(ROOT / "README.md", installed / "milrun" / "numerics" / "solvers" / "__pycache__")
    env = {
        **os.environ,
        "PYTHONPATH": str(installed),
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / "c"),
    }
    env.pop("NUMBA_CACHE_DIR", None)

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=empty, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(installed) in run("-c", "import milrun; print(milrun.__file__)")
    assert "musk1" in run("-m", "milrun", "experiment", "quickstart", "--quick", "--method=milds", "--jobs=1")
    assert list(tmp_path.rglob("svm._solve*.nbi"))
    assert "64.69" in run("-m", "milrun", "table", "milds-1")
