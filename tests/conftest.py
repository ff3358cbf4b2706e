import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from milrun.cli.main import main

ROOT = Path(__file__).resolve().parents[1]

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
os.environ["MILRUN_CACHE"] = str(ROOT / ".pytest_cache" / "milrun")

# As a plug-in, so that the folders that use its fixtures share one copy of each.
pytest_plugins = ["tests.reporting.made_up"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def needs(condition, reason):
    """Skip for want of data, an extra or a program. CI has them all, so there it fails."""
    if not condition:
        if os.environ.get("MILRUN_REQUIRE_DATA"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)


def classifier_ids():
    """The methods that learn classes from bags alone."""
    from milrun.methods.core.catalogue import method_class, method_ids

    return [each for each in method_ids("classes") if not method_class(each).needs_covariates]


def needs_extra_of(method):
    needs(method.extra is None or find_spec(method.extra), f"needs the extra {method.extra}")


def _reference_folder(name):
    folder = ROOT.parent / "shared" / name
    needs(folder.is_dir(), f"needs third-party files in {folder}, which cannot be redistributed")
    return folder


@pytest.fixture(scope="session")
def mirror():
    """The local mirror of the downloadable data sets."""
    return _reference_folder("data")


@pytest.fixture(scope="session")
def samples():
    """Real files of each layout, with their counts in expected.json."""
    return _reference_folder("samples")


@pytest.fixture
def milrun_command(tmp_path):
    """Run the real command in an empty folder."""

    def run(*arguments, cwd=tmp_path, env=None, timeout=600):
        return subprocess.run(
            [sys.executable, "-m", "milrun", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    return run


@pytest.fixture
def run():
    """Call the command in this process, which spares starting Python each time."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
