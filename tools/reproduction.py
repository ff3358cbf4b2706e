"""`python -m tools.reproduction`: write or check the repository's files that results determine.

They are the experiments' summaries, results/tables/, docs/reproduction.md and the README's headline table.
"""

import re
from collections import Counter
from pathlib import Path

import click
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from milrun.errors import MilrunError
from milrun.experiment.results.baselines import read_with_baselines
from milrun.experiment.results.summary_text import summary_files
from milrun.files import atomic_write
from milrun.papers.core import verdict
from milrun.papers.core.catalogue import Paper, paper_of, papers, protocols, table_names
from milrun.papers.core.claims import all_claims
from milrun.papers.core.figures import judged_scores
from milrun.papers.core.layout import compact_sheets
from milrun.papers.core.sources import Experiments, load_experiments
from milrun.papers.core.table import AVERAGING, SELECTION, UNEXPLAINED, Table
from milrun.papers.core.writing import build_tables, tables_text
from milrun.reporting.folders import holds_results, shipped_folders
from milrun.reporting.formats import markdown_grid
from milrun.reporting.measurements import TIME_WITH_SEARCH
from tools.papers.causes import misses, notes_folder, read_findings
from tools.papers.headline import own_methods, papers_methods

_READING = "later reading"
_HEADLINE = re.compile(r"(?<=<!-- headline -->).*?(?=<!-- /headline -->)", re.DOTALL)
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("papers")),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def _shares(tables: list[Table]) -> str:
    tallies = {table.title: table.tally() for table in tables if table.counted}
    tallies["All tables"] = {
        name: sum(tally[name] for tally in tallies.values()) for name in tables[0].tally()
    }
    rows = [
        [title, sum(tally.values()), *tally.values(), f"{tally['reproduced'] / sum(tally.values()):.0%}"]
        for title, tally in tallies.items()
    ]
    return markdown_grid(
        ["Table", "Cells", "Reproduced", "Above", "Below", "Missing or partial", "Share"], rows
    )


def _by_experiment(experiments: Experiments, tables: list[Table]) -> str:
    """The verdicts on each experiment's cells, and how many of those below have each measured cause."""
    verdicts, causes = ("reproduced", "above", "below"), (SELECTION, AVERAGING, _READING, UNEXPLAINED)
    counts: dict[str, Counter[str]] = {}
    for table in tables:
        for cell in table.counted:
            about, cause = experiments[cell.experiment].run.description or cell.experiment, table.cause(cell)
            found = ["all", cell.verdict or "", cause if cause in ("", *causes) else _READING]
            counts.setdefault(f"{paper_of(table.name).name}: {about}", Counter()).update(found)
    rows = [
        [
            title,
            *(count[kind] for kind in ("all", *verdicts)),
            ", ".join(f"{count[cause]} {cause}" for cause in causes if count[cause]),
        ]
        for title, count in counts.items()
    ]
    return markdown_grid(
        ["Experiment", "Cells", *map(str.capitalize, verdicts), "Causes of those below"], rows
    )


def _runs(experiments: Experiments) -> str:
    rows = []
    for name, measured in experiments.items():
        run = measured.run
        own = run.cells
        if not own:
            rows.append([name, "missing", "", "", "", "", ""])
            continue
        folds = [measured.cells[cell.name] for cell in own if cell.name in measured.cells]
        protocol = run.config.protocol
        rows.append(
            [
                name,
                f"{protocol.repeats} × {protocol.folds}",
                ", ".join(dict.fromkeys(str(method.inner_folds) for method in run.methods)),
                ", ".join(dict.fromkeys(method.criterion for method in run.methods)),
                f"{sum(map(len, folds))} of {sum(measured.planned(*cell.name) for cell in own)}",
                f"{sum(rows[TIME_WITH_SEARCH].sum() for rows in folds) / 60:.0f}",
                "; ".join(dict.fromkeys(machine.processor for cell in own for machine in cell.machines)),
            ]
        )
    header = [
        "Experiment",
        "Outer folds",
        "Inner folds",
        "Criterion",
        "Folds done",
        "Core-minutes",
        "Processors",
    ]
    return markdown_grid(header, rows)


def _section(paper: Paper, experiments: Experiments, tables: dict[str, Table]) -> str:
    """A paper's notes.md, in which `misses` and `findings` stand for text, and `block` quotes a table."""

    def block(name: str, heading: str = "") -> str:
        sheets = (sheet for sheet in compact_sheets(tables[name]) if sheet.heading.startswith(heading))
        return next(
            (markdown_grid(sheet.header, sheet.rows) for sheet in sheets), "There are no results of it."
        )

    findings = read_findings(paper)
    rows = [
        [miss.subject, miss.worst, miss.causes, miss.finding.title if miss.finding else ""]
        for miss in misses([tables[name] for name in paper.tables], findings)
    ]
    return _TEMPLATES.from_string((notes_folder(paper) / "notes.md").read_text(encoding="utf-8")).render(
        misses=markdown_grid(["Method", "Worst cell", "Cells, by cause", "See"], rows)
        if rows
        else "No complete cell is below.",
        findings="\n\n".join(f"#### {finding.title}\n\n{finding.text.strip()}" for finding in findings),
        block=block,
    )


def reproduction_page(experiments: Experiments, tables: dict[str, Table]) -> str:
    claims = all_claims(experiments)
    judged = list(tables.values())
    return _TEMPLATES.get_template("reproduction.md.jinja").render(
        papers=[paper for paper in papers() if not paper.is_second_hand],
        outcomes=[(claim.statement, claim.outcome) for claim in claims],
        claims=markdown_grid(["Claim", "Measured"], [[claim.statement, claim.evidence] for claim in claims]),
        own_methods=own_methods(experiments),
        shares=_shares(judged),
        by_experiment=_by_experiment(experiments, judged),
        has_verdicts=bool(judged_scores(judged)),
        sections=[
            _section(paper, experiments, tables)
            for paper in papers()
            if (notes_folder(paper) / "notes.md").is_file()
        ],
        runs=_runs(experiments),
        verdict=verdict,
    )


def generated_files(root: Path, results: Path | None = None) -> dict[Path, str]:
    """What each generated file of the repository at `root` should hold."""
    experiments = load_experiments(protocols(), results or root / "results")
    tables = {table.name: table for table in build_tables(experiments, table_names(second_hand=True))}
    files = {
        root / "results" / "tables" / f"{name}{suffix}": tables_text([table], style, details=True)
        for name, table in tables.items()
        for style, suffix in (("csv", ".csv"), ("markdown", ".md"))
    }
    for name in shipped_folders():
        if holds_results(root / "results" / name):
            files |= summary_files(read_with_baselines(root / "results" / name))
    files[root / "docs" / "reproduction.md"] = reproduction_page(experiments, tables)
    readme = root / "README.md"
    text = readme.read_text(encoding="utf-8") if readme.is_file() else ""
    if not _HEADLINE.search(text):
        raise MilrunError(f"{readme} lacks the lines <!-- headline --> and <!-- /headline -->.")
    files[readme] = _HEADLINE.sub(lambda _: f"\n{papers_methods(tables)}\n", text)
    return files


def stale_files(root: Path, files: dict[Path, str]) -> list[Path]:
    """Those that differ from `files`, and whatever else lies among the tables."""
    differing = [
        path for path, text in files.items() if not path.is_file() or path.read_text("utf-8") != text
    ]
    return differing + sorted(set((root / "results" / "tables").glob("*")) - set(files))


@click.command()
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The repository.",
)
@click.option(
    "--results", type=click.Path(file_okay=False, path_type=Path), help="Instead of its results folder."
)
@click.option(
    "--check", is_flag=True, help="Write nothing, and exit 1 if a file is not what the results give."
)
def main(root: Path, results: Path | None, check: bool) -> None:
    """Write results/tables/, docs/reproduction.md and the README's headline table from the results."""
    try:
        files = generated_files(root, results)
        stale = stale_files(root, files)
        if check and stale:
            names = "".join(f"\n  {path}" for path in stale)
            raise MilrunError(
                f"These are not what the results give. Run without --check, or delete strays:{names}"
            )
        for path in filter(files.__contains__, stale):
            atomic_write(path, files[path])
            click.echo(path)
    except MilrunError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
