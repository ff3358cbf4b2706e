"""`milrun view`: one offline page of what `predict` found."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from milrun.cli.arguments import check_writable
from milrun.cli.read_options import read_options
from milrun.data.read_options import flag
from milrun.data.source import DataSource
from milrun.errors import MilrunError
from milrun.text import one_line


def slide_options(command: Callable[..., Any]) -> Callable[..., Any]:
    command = click.option(
        "--patch-size",
        type=click.IntRange(min=1),
        metavar="PIXELS",
        help="A patch's side at the slides' full resolution, if the features' files do not state it.",
    )(command)
    return click.option(
        "--slides",
        metavar="DIR",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="The folder of the slides themselves, to draw the heat maps over.",
    )(command)


@click.command("view")
@click.argument("folder", metavar="PREDICTIONS", type=click.Path(path_type=Path))
@click.option(
    "--data",
    metavar="DATA",
    help="The data that was predicted: to show its features, or if its images have moved. "
    "The reading options below are for it.",
)
@slide_options
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Where to write.  [default: PREDICTIONS/view.html]",
)
@click.option("--force", is_flag=True, help="Replace FILE even if it has been edited, or is no such page.")
@read_options
def command(
    folder: Path,
    data: str | None,
    slides: Path | None,
    patch_size: int | None,
    out: Path | None,
    force: bool,
    read_options: dict[str, Any],
) -> None:
    """Write one offline HTML page of the bags and key instances in PREDICTIONS, and print its path.

    PREDICTIONS is the folder from `milrun predict`. Text is highlighted, images are ranked, and tiles and
    patches become heat maps.
    """
    if read_options and data is None:
        raise MilrunError(f"{flag(next(iter(read_options)))} says how to read --data, which is not given.")

    from milrun.models.prediction_files import BAGS_FILE, INSTANCES_FILE, PAGE_FILE
    from milrun.reporting.view.album import Album
    from milrun.reporting.view.backdrops import backdrops_of
    from milrun.reporting.view.content import Content
    from milrun.reporting.view.page import render_page
    from milrun.reporting.view.page_file import check_page_replaceable, write_page
    from milrun.reporting.view.predictions import read_predictions
    from milrun.reporting.view.source_data import with_data

    folder = folder.parent if folder.name in (BAGS_FILE, INSTANCES_FILE) else folder
    predictions = read_predictions(folder)
    out = out or folder / PAGE_FILE
    check_writable(out, DataSource(data or str(folder)), replace=True)
    check_page_replaceable(out, force)
    if data is not None:
        predictions = with_data(predictions, data, read_options)
    content = Content(
        predictions, backdrops_of(predictions, slides, patch_size), Album(predictions.origin.levels)
    )
    content.embed_pictures()
    write_page(out, render_page(content), force)
    for sentence in content.left_out:
        click.echo(f"Left out: {one_line(sentence)}", err=True)
    click.echo(out)
