"""`milrun view`: one offline page of what `predict` found."""

from pathlib import Path
from typing import Any

import click

from milrun.cli.arguments import check_writable
from milrun.cli.read_options import read_options
from milrun.data.read_options import flag
from milrun.data.source import DataSource
from milrun.errors import MilrunError
from milrun.text import one_line


@click.command("view")
@click.argument("folder", metavar="PREDICTIONS", type=click.Path(path_type=Path))
@click.option(
    "--data",
    metavar="DATA",
    help="The data that was predicted: to show its features, or if its images have moved. "
    "The reading options below are for it.",
)
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Where to write.  [default: PREDICTIONS/view.html]",
)
@click.option("--force", is_flag=True, help="Replace FILE even if it has been edited, or is no such page.")
@read_options
def command(
    folder: Path, data: str | None, out: Path | None, force: bool, read_options: dict[str, Any]
) -> None:
    """Write one offline HTML page of the bags and key instances in PREDICTIONS, and print its path.

    PREDICTIONS is the folder from `milrun predict`. Text is highlighted, images are ranked, and tiles and
    patches become heat maps.
    """
    if read_options and data is None:
        raise MilrunError(f"{flag(next(iter(read_options)))} says how to read --data, which is not given.")

    from milrun.models.prediction_files import PAGE_FILE
    from milrun.reporting.view.content import page_content
    from milrun.reporting.view.page import render_page
    from milrun.reporting.view.page_file import check_page_replaceable, write_page
    from milrun.reporting.view.predictions import read_predictions
    from milrun.reporting.view.source_data import with_data

    predictions = read_predictions(folder)
    out = out or predictions.folder / PAGE_FILE
    check_writable(out, DataSource(data or str(folder)), replace=True)
    check_page_replaceable(out, force)
    if data is not None:
        predictions = with_data(predictions, data, read_options)
    content = page_content(predictions)
    write_page(out, render_page(predictions, content), force)
    for sentence in content["left_out"]:
        click.echo(f"Left out: {one_line(sentence)}", err=True)
    click.echo(out)
