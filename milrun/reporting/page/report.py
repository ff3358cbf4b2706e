"""Putting the page together."""

from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from milrun import __version__
from milrun.experiment.results.baselines import read_with_baselines
from milrun.reporting.folders import LOCAL_RESULTS, PAGE_NAME, experiment_folders, no_results, shipped_folders
from milrun.reporting.output import check_replaceable, write_files
from milrun.reporting.page.blocks import Chapter, Section
from milrun.reporting.page.curves import curves_section
from milrun.reporting.page.gallery import gallery_section
from milrun.reporting.page.outcomes import survival_section, values_section
from milrun.reporting.page.parameters import parameters_section
from milrun.reporting.page.scores import scores_section, time_section
from milrun.reporting.page.significance import significance_section
from milrun.reporting.remarks import run_cautions, shipped_cautions
from milrun.reporting.study import Study

MakeSection = Callable[[Study], Section | None]
MakeChapter = Callable[[list[Study]], Chapter | None]

_LATER_SECTIONS = (
    significance_section,
    curves_section,
    values_section,
    survival_section,
    time_section,
    parameters_section,
    gallery_section,
)


def _nothing(_: object) -> None:
    return None


def _chapter(study: Study, after_scores: MakeSection) -> Chapter:
    run = study.results.run
    machines = (machine for cell in run.cells for machine in cell.machines)
    facts = {
        "Problems": len(study.problems),
        "Methods": len(study.titles),
        "Folds finished": len(study.results.folds),
        "Seed": run.config.protocol.seed,
        "Run by": f"milrun {run.versions['milrun']}" if "milrun" in run.versions else "",
        "Machine": "; ".join(dict.fromkeys(f"{each.processor}, {each.cores} cores" for each in machines)),
    }
    incomplete = "The run is incomplete. Missing and partial cells are marked, and left out of the tests."
    return Chapter(
        title=study.name,
        description=run.description,
        sections=[
            section for make in (scores_section, after_scores, *_LATER_SECTIONS) if (section := make(study))
        ],
        facts={name: str(value) for name, value in facts.items() if value != ""},
        alerts=[
            *run_cautions(run),
            *(() if run.complete else [incomplete]),
            *shipped_cautions([study.results]),
        ],
    )


def report_html(
    folders: list[Path], opening: MakeChapter = _nothing, after_scores: MakeSection = _nothing
) -> str:
    """One page for the experiments in `folders`. It runs no script and fetches nothing.

    `opening` may add a first chapter, and `after_scores` a section to each experiment's.
    """
    studies = [Study(read_with_baselines(folder)) for folder in folders]
    chapters = [_chapter(study, after_scores) for study in studies]
    title = chapters[0].title if len(chapters) == 1 else "Results"
    if first := opening(studies):
        chapters.insert(0, first)
    environment = Environment(
        loader=PackageLoader("milrun.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("report.html.jinja").render(
        title=title, chapters=chapters, version=__version__
    )


def write_report(
    folder: Path | None = None,
    out: Path | None = None,
    *,
    force: bool = False,
    opening: MakeChapter = _nothing,
    after_scores: MakeSection = _nothing,
) -> Path:
    """Report on an experiment's folder, or on a folder of them, and return the page's path.

    Without a folder, that is ./results, or if it holds nothing the results that ship with milrun.
    """
    source = folder or LOCAL_RESULTS
    folders, default_out = experiment_folders(source), source / PAGE_NAME
    if not folders and folder is None:
        folders, default_out = list(shipped_folders().values()), Path(PAGE_NAME)
    if not folders:
        raise no_results(source)
    out = out or default_out
    if out.is_dir():
        out /= PAGE_NAME
    check_replaceable(out, force)
    write_files({out: report_html(folders, opening, after_scores)}, force)
    return out
