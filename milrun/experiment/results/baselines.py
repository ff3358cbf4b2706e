"""`baselines:`, the finished results that reports show beside an experiment's own.

Their rows stay in their own folders, and are joined whenever a summary, a table or a page is made.
"""

import math
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from milrun.errors import MilrunError, MilrunWarning, choices_hint
from milrun.evaluation.measures import SCORES
from milrun.evaluation.scoring import derived
from milrun.experiment.config.schema import BaselineEntry
from milrun.experiment.planning.versions import current_versions
from milrun.experiment.results.folder import CELL, Results, read_results
from milrun.experiment.results.run_file import BaselineInfo, CellInfo, CellName, MethodInfo, ProblemInfo, Run
from milrun.resources import packaged

_SIZES = {
    "n_bags": "the number of bags",
    "n_instances": "the number of instances",
    "n_features": "the number of features",
}


def difference(run: Run, problem: ProblemInfo, other_run: Run, other: ProblemInfo) -> str | None:
    """The first way in which two problems' data or splits differ, or None if their folds can be paired."""

    def facts(run: Run, problem: ProblemInfo) -> Iterator[tuple[str, object]]:
        if not same_data:
            yield "the data's `options`", problem.options
            yield from ((wording, getattr(problem, size)) for size, wording in _SIZES.items())
            yield "the positive class", problem.positive_label
            yield "the digest of the features and labels", problem.digest[:12]
        yield "--quick", run.quick
        yield "the problem", problem.source_problem
        yield "`label_noise`", problem.label_noise
        yield "`protocol.kind`", problem.protocol
        yield "`protocol.groups`", problem.grouped
        if problem.protocol == "cross-validation":
            yield "`protocol.folds`", run.config.protocol.folds
        if problem.protocol == "cross-validation" or problem.label_noise:
            yield "`protocol.seed`", run.config.protocol.seed

    same_data = problem.digest == other.digest
    for (what, value), (_, other_value) in zip(facts(run, problem), facts(other_run, other), strict=False):
        if value != other_value:
            return f"{what} differs: {value!r} against {other_value!r}"
    return None


class Baseline:
    """One entry of `baselines:`, with its own baselines. `readers` are the folders that led to it."""

    def __init__(
        self, entry: BaselineEntry | BaselineInfo, folder: Path, readers: Sequence[Path] = ()
    ) -> None:
        self.entry, self.folder = entry, folder
        self.results = read_with_baselines(folder, readers)
        self.run, self._positions = self.results.run, self.results.folds.groupby(CELL).indices
        labels = dict.fromkeys(cell.method for cell in self.run.cells)
        for label in entry.methods or []:
            if label not in labels:
                raise MilrunError(
                    f"The baseline {entry.name} has no method {label!r}. {choices_hint(label, labels)}"
                )

    def as_seen_from(self, folder: Path) -> BaselineInfo:
        """The entry for the run.json in `folder`. It holds wherever milrun is, and if both folders move."""
        entry, own = self.entry, self.folder.resolve()
        has_config = (packaged("configs") / f"{entry.name}.yaml").is_file()
        is_shipped = has_config and own == (packaged("results") / entry.name).resolve()
        path = None if is_shipped else Path(os.path.relpath(own, folder.resolve())).as_posix()
        return BaselineInfo(name=entry.name, folder=path, methods=entry.methods, datasets=entry.datasets)

    def namesakes(self, problem: ProblemInfo) -> list[ProblemInfo]:
        """The baseline's problems that have this one's data or its name."""
        if problem.dataset not in (self.entry.datasets or [problem.dataset]):
            return []
        return [
            each
            for each in self.run.datasets
            if each.source_problem == problem.source_problem
            if each.digest == problem.digest
            or each.dataset == problem.dataset
            or (each.name and each.name == problem.name)
        ]

    def counterpart(self, run: Run, problem: ProblemInfo) -> ProblemInfo | None:
        """The same problem in the baseline, if any. A namesake with other data or splits is refused."""
        related = [each for each in self.namesakes(problem) if each.label_noise == problem.label_noise]
        if not related:
            return None
        nearest = max(
            related, key=lambda each: (each.digest == problem.digest, each.dataset == problem.dataset)
        )
        cause = difference(run, problem, self.run, nearest)
        repeats = run.config.protocol.repeats, self.run.config.protocol.repeats
        if cause is None and problem.protocol == "cross-validation" and repeats[0] > repeats[1]:
            cause = f"`protocol.repeats` is {repeats[0]}, and the baseline has only {repeats[1]}"
        if cause:
            raise MilrunError(
                f"{f'{problem.dataset} {problem.problem}'.strip()} cannot be compared with the baseline "
                f"{self.entry.name}: {cause}. Make them agree, or limit the baseline with its `datasets` key."
            )
        return nearest

    def cells_on(self, problem: ProblemInfo) -> list[CellInfo]:
        return [
            cell
            for cell in self.run.cells
            if cell.name[:2] == (problem.dataset, problem.problem)
            if cell.method in (self.entry.methods or [cell.method])
        ]

    def matches(self, run: Run) -> list[tuple[ProblemInfo, CellInfo]]:
        """Its cells on `run`'s problems, each with the problem as `run` has it."""
        pairs = ((problem, self.counterpart(run, problem)) for problem in run.datasets)
        return [(problem, cell) for problem, match in pairs if match for cell in self.cells_on(match)]

    def unfinished(self, run: Run) -> list[str]:
        """A sentence, if some of its cells cannot be shown."""
        labels = ", ".join(
            dict.fromkeys(cell.method for _, cell in self.matches(run) if not cell.is_finished)
        )
        return [
            f"The baseline {self.entry.name} has unfinished cells of {labels}. They are left out."
        ] * bool(labels)

    def renamed(self, cell: CellInfo, name: CellName, run: Run) -> tuple[CellInfo, pd.DataFrame]:
        """A cell and its rows under the name that they have in `run`, cut to that run's repeats."""
        place = dict(zip(CELL, name, strict=True))
        rows = self.results.folds.iloc[self._positions.get(cell.name, [])]
        rows = rows[rows["repeat"] < run.config.protocol.repeats].assign(**place)
        counts = {"planned_folds": len(rows), "finished_folds": len(rows)}
        info = cell.model_copy(
            update=place | counts | {"baseline": cell.baseline or self.entry.name}, deep=True
        )
        if (alpha := run.config.alpha) != self.run.config.alpha:
            info.pooled |= derived(info.pooled, alpha)
            by_alpha = {each: values for each, values in derived(rows, alpha).items() if each in rows}
            chosen_by_alpha = [each.best_of_grid for each in SCORES if each.inputs or each.best_with]
            rows = rows.assign(**by_alpha, **dict.fromkeys(chosen_by_alpha, math.nan))
        return info, rows


def check_baselines(baselines: list[Baseline], run: Run, has_all_problems: bool) -> None:
    """Refuse other data or splits, and warn of cells that cannot be used."""
    for baseline in baselines:
        if not baseline.matches(run) and has_all_problems:
            known = ", ".join(dict.fromkeys(each.dataset for each in baseline.run.datasets))
            causes = (
                f"On {problem.dataset}, {difference(run, problem, baseline.run, other)}"
                for problem in run.datasets
                for other in baseline.namesakes(problem)
            )
            cause = next(causes, f"It has {known}")
            raise MilrunError(
                f"The baseline {baseline.entry.name} has none of this config's problems. {cause}."
            )
        for message in baseline.unfinished(run):
            warnings.warn(message, MilrunWarning, stacklevel=2)


def joined(results: Results, baselines: list[Baseline]) -> Results:
    """The results with the baselines' finished cells. A label that is taken gains its baseline's name."""
    run = results.run.model_copy(deep=True)
    owners = {cell.method: "" for cell in run.cells}
    tables, homes = [results.folds], {}
    methods: dict[tuple[int, str], MethodInfo] = {}
    for baseline in baselines:
        try:
            matches = baseline.matches(run)
        except MilrunError as error:
            run.left_out.append(str(error))
            continue
        run.left_out += [*baseline.run.left_out, *baseline.unfinished(run)]
        for problem, cell in matches:
            method, origin = (
                baseline.run.method(cell.method, cell.dataset),
                cell.baseline or baseline.entry.name,
            )
            if method is None or not cell.is_finished:
                continue
            is_free = owners.setdefault(cell.method, origin) == origin
            label = cell.method if is_free else f"{cell.method} ({origin})"
            if (name := (problem.dataset, problem.problem, label)) in homes:
                continue
            info, rows = baseline.renamed(cell, name, run)
            info.outdated |= cell.versions != current_versions(problem, method.id, cell.versions)
            run.cells.append(info)
            tables.append(rows)
            homes[name] = baseline.results.homes.get(cell.name, baseline.folder)
            entry = methods.setdefault(
                (id(method), label),
                method.model_copy(update={"label": label, "baseline": origin, "datasets": None}),
            )
            entry.datasets = list(dict.fromkeys([*(entry.datasets or []), problem.dataset]))
    run.methods += methods.values()
    return Results(results.folder, pd.concat(tables, ignore_index=True), run, homes)


def read_with_baselines(folder: Path, readers: Sequence[Path] = ()) -> Results:
    """A folder's results as reports show them. A baseline that is gone is named in the run's `left_out`."""
    results, baselines = read_results(folder), []
    readers = [*readers, folder.resolve()]
    for entry in results.run.baselines:
        home = (packaged("results") / entry.name if entry.folder is None else folder / entry.folder).resolve()
        if home in readers:  # two experiments may be each other's baseline
            continue
        try:
            baselines.append(Baseline(entry, home, readers))
        except MilrunError as error:
            # Pages are passed on, so they name no place on this machine.
            cause = str(error).replace(str(home), entry.folder or entry.name)
            results.run.left_out.append(f"The baseline {entry.name} is left out. {cause}")
    return joined(results, baselines)
