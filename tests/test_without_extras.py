"""The main jobs need no extra. Whichever are installed, they are hidden from the program that is tested."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

PROGRAM = """
import sys

class Absent:
    def find_spec(name, path, target=None):
        if name in sys.argv[1:]:
            raise ModuleNotFoundError(f"No module named {name!r}")

sys.meta_path.insert(0, Absent)
from click.testing import CliRunner
from milrun.cli.main import SUBCOMMANDS, main

def run(*arguments, status=0):
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == status, (arguments, done.output)
    return done.output

for name in SUBCOMMANDS:
    run(name, "--help")
assert "abmil" in run("methods")
run("fit", "gaussians", "--method", "norm")
run("predict", "model.milrun", "gaussians")
run("view", "predictions")
open("small.yaml", "w").write("{datasets: [gaussians], methods: [norm], protocol: {folds: 2}}")
assert "pip install 'dask[" in run("experiment", "small.yaml", "--scheduler", "unused", status=2)
run("experiment", "small.yaml", "--jobs", "1")
run("compare", "results/small")
"""


def modules_of_extras():
    def names(requirements):
        return {re.match(r"[\w.-]+", each)[0].lower().replace("_", "-") for each in requirements}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        each for name, listed in project["optional-dependencies"].items() if name != "dev" for each in listed
    ]
    optional = (names(extras) | {"distributed"}) - names(project["dependencies"])
    return [module for module, owners in packages_distributions().items() if names(owners) & optional]


def test_the_commands_work_and_an_absent_extra_is_named(tmp_path):
    command = [sys.executable, "-c", PROGRAM, *modules_of_extras()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
