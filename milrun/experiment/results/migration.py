"""Turning what earlier releases stored into today's results. No other module knows of their layouts.

Format 1 held copies of its baselines' rows. They open as cells that name their baseline, as joined ones do.
"""

from collections.abc import Callable
from typing import Any

from milrun.experiment.results.run_file import RESULTS_FORMAT, CellInfo, Run, Versions
from milrun.experiment.running.environment import software


def upgrade_run(run: Run, content: dict[str, Any]) -> None:
    """Work out what a run.json of format 1 may lack. `content` is the file, and `run` what it gave."""
    run.format = RESULTS_FORMAT
    if not run.machine.software:
        run.machine = run.machine.model_copy(update={"software": software(run.versions)})
    hashes = {
        id(method): stored.get("code_version")
        for method, stored in zip(run.methods, content.get("methods", []), strict=True)
    }
    for cell in run.cells:
        if "versions" not in cell.model_fields_set:
            cell.code_version = hashes.get(id(run.method(cell.method, cell.dataset)))
            cell.machines = [run.machine]
    for problem in run.datasets:
        folds = run.config.protocol.folds
        if problem.protocol != "cross-validation":
            cells = (cell for cell in run.cells if cell.name[:2] == (problem.dataset, problem.problem))
            folds = max((cell.planned_folds or 0 for cell in cells), default=0)
        problem.test_to_train = problem.test_to_train or 1 / max(folds - 1, 1)


def upgraded_record(record: dict[str, Any]) -> dict[str, Any]:
    """The first release's records name no machine, and their grids hold accuracy alone."""
    if "accuracies" in (grid := record.get("grid") or {}):
        grid["measures"] = {"accuracy": grid.pop("accuracies")}
    return {"machine": None} | record


def has_former_key(
    stored: CellInfo, versions: Versions, identity: dict[str, Any], key_with: Callable[[dict[str, Any]], str]
) -> bool:
    """Whether the first release, which keyed records by a hash of its code, computed this very cell."""
    if not stored.code_version or versions != Versions():
        return False
    unversioned = {name: value for name, value in identity.items() if name != "version"}
    return key_with(unversioned | {"code_version": stored.code_version}) == stored.key
