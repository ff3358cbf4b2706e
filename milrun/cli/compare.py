"""`milrun compare`."""

from pathlib import Path

import click

from milrun.cli.formats import format_option
from milrun.errors import MilrunError, choices_hint
from milrun.evaluation.measures import MEASURES


@click.command("compare")
@click.argument(
    "folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(file_okay=False, path_type=Path)
)
@click.option(
    "--metric",
    metavar="NAME",
    help="The measure to compare.  [default: accuracy, average_precision, rmse or c_index, by the target]",
)
@click.option("--control", metavar="LABEL", help="Test every other method against this one.")
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    help="Show only this method, by label or id. Repeatable.",
)
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    metavar="NAME",
    help="Show only this data set or problem. Repeatable.",
)
@click.option("--percent", is_flag=True, help="Show shares as percentages.")
@format_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also write the table here in all three formats, and the figures as PDF and SVG.",
)
@click.option("--force", is_flag=True, help="Replace files in --out even if milrun did not write them.")
def command(
    folders: tuple[Path, ...],
    metric: str | None,
    control: str | None,
    methods: tuple[str, ...],
    datasets: tuple[str, ...],
    percent: bool,
    style: str,
    out: Path | None,
    force: bool,
) -> None:
    """Make one table of methods by data sets from any results, with tests and figures.

    Each DIR is an experiment's folder, a folder of them, or the name of results that ship with milrun, such
    as milds_benchmarks.
    """
    if metric is not None and metric not in MEASURES:
        raise MilrunError(f"There is no measure {metric!r}. {choices_hint(metric, MEASURES)}")

    from milrun.reporting.comparison.table import compare_folders
    from milrun.reporting.comparison.writing import comparison_text, write_comparison

    table = compare_folders(folders, metric, control, methods=methods, datasets=datasets, percent=percent)
    written = write_comparison(table, out, force) if out else []
    click.echo(comparison_text(table, style), nl=False)
    for caution in table.cautions if style == "csv" else ():
        click.echo(caution, err=True)
    if written:
        click.echo(f"Wrote {', '.join(path.name for path in written)} in {out}.", err=True)
