"""Small inputs that were once misread or needlessly refused, against outcomes written without milrun."""

import json
import re
import shutil

import pytest
from click.testing import CliRunner

from milrun import MilrunError
from milrun.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")


def counts(text):
    return {name: int(count) for name, count in re.findall(r"(\S+) \((\d+) bags?\)", text)}


def outcome(shown):
    facts = dict(re.split(r":\s+", line, maxsplit=1) for line in shown.splitlines() if ": " in line)
    found = {
        name: int(facts.get(name.capitalize(), "0").split()[0])
        for name in ("bags", "instances", "features", "groups")
    }
    found |= {name: counts(facts.get(name.capitalize(), "")) for name in ("classes", "labels")}
    folds = counts(facts.get("Given folds", ""))
    return found | {"folds": folds, "fold_sizes": sorted(folds.values())}


def test_each_has_its_right_outcome(samples, tmp_path, monkeypatch):
    wrong = {}
    for name, case in json.loads((samples / "misread" / "expected.json").read_text()).items():
        monkeypatch.chdir(
            shutil.copytree(samples / "misread" / name, tmp_path / name, copy_function=shutil.copyfile)
        )
        (tmp_path / name).chmod(0o755)
        result, expected = CliRunner().invoke(main, case["milrun"]), dict(case["expected"])
        cause, unwanted = expected.pop("or_refuse", expected.get("refuse")), expected.pop("not_saying", "\0")
        if result.exit_code:
            message = str(result.exception) if isinstance(result.exception, MilrunError) else result.stderr
            is_right = cause is not None and cause in message and unwanted not in message
        else:
            message = result.stdout
            is_right = "refuse" not in expected and expected.items() <= outcome(message).items()
        if not is_right:
            wrong[name] = message
    assert wrong == {}
