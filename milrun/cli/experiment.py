"""`milrun experiment`."""

import signal
from pathlib import Path

import click

from milrun.resources import packaged

_PACKAGED = sorted(file.stem for file in packaged("configs").glob("*.yaml"))


@click.command("experiment", epilog=f"Packaged configs: {', '.join(_PACKAGED)}.")
@click.argument("config")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The results folder.  [default: results/<name>]",
)
@click.option("--jobs", "-j", type=int, metavar="N", help="Folds to run at once.  [default: all cores]")
@click.option("--quick", is_flag=True, help="Run a small sample of problems, folds and grid, into DIR/quick.")
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    metavar="NAME",
    help="Run only this data set or problem. Repeatable.",
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    help="Run only this method, by label or id. Repeatable.",
)
@click.option("--dry-run", is_flag=True, help="Print the folds, fits and estimated memory, and stop.")
@click.option(
    "--force", is_flag=True, help="Recompute stored folds, and write over rows and files in the way."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run the folds on the Dask cluster at this address.")
def command(
    config: str,
    out: Path | None,
    jobs: int | None,
    quick: bool,
    datasets: tuple[str, ...],
    methods: tuple[str, ...],
    dry_run: bool,
    force: bool,
    scheduler: str | None,
) -> None:
    """Run the experiment that CONFIG describes.

    CONFIG is a YAML file, or the name of a packaged config. Finished folds are stored, so the same command
    carries on after an interruption.
    """
    from milrun.experiment.config.loading import load_config
    from milrun.experiment.config.selection import select

    checked = load_config(config, lambda outline: select(outline, datasets, methods))

    from milrun.experiment.planning.dry_run import describe_plan
    from milrun.experiment.results.summary_text import summary_text
    from milrun.experiment.running.runner import FoldsFailedError, execute, job_count, planned, results_folder
    from milrun.papers.core.catalogue import paper_behind
    from milrun.papers.core.ending import paper_ending, papers_own_rows
    from milrun.reporting.folders import dropping_stale_report

    # A batch system's request to stop is honoured as Ctrl-C is.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder, jobs = results_folder(checked, out, quick), job_count(jobs)
    paper = paper_behind(checked.name)
    with planned(checked, quick, datasets, methods) as plan:
        if dry_run:
            click.echo(describe_plan(plan, folder, jobs, force))
            return
        rows = papers_own_rows(paper, checked.name) if paper else None
        try:
            with dropping_stale_report(folder):
                results = execute(
                    plan, folder, jobs=jobs, force=force, scheduler=scheduler, progress=True, papers_rows=rows
                )
        except FoldsFailedError as error:
            click.echo(summary_text(error.results))
            raise click.ClickException(str(error)) from error
    click.echo(f"Results are in {folder}.", err=True)
    click.echo(summary_text(results, ["", *paper_ending(paper, results)] if paper else ()))
