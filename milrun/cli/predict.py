"""`milrun predict`: label new bags and instances with a saved model."""

import shlex
from pathlib import Path

import click

from milrun.cli.arguments import check_writable, data_argument
from milrun.data.source import DataSource
from milrun.text import one_line


@click.command("predict")
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(path_type=Path),
    default="predictions",
    show_default=True,
    help="The folder for bags.csv and instances.csv.",
)
@click.option(
    "--trust",
    multiple=True,
    metavar="NAME",
    help="A class or function of yours that the model may import and run. May be repeated.",
)
@click.option("--force", is_flag=True, help="Replace the files even if they have been edited.")
@data_argument()
def command(model_path: Path, source: DataSource, out: Path, trust: tuple[str, ...], force: bool) -> None:
    """Label the bags and instances of DATA, which needs no labels, with a model from `milrun fit`."""
    from milrun.models import prediction_files as files
    from milrun.models.model_file import load_model
    from milrun.models.new_data import origin_of, read_for_model
    from milrun.models.prediction import predict_bags
    from milrun.models.prediction_tables import prediction_tables
    from milrun.reporting.view.page_file import check_page_replaceable

    model = load_model(model_path, trust=trust)

    def check_folder() -> None:
        for name in (files.BAGS_FILE, files.INSTANCES_FILE, files.ORIGIN_FILE, files.PAGE_FILE):
            check_writable(out / name, source, replace=True)
        if not force:
            files.check_nothing_is_lost(out)
        check_page_replaceable(out / files.PAGE_FILE, force)

    check_folder()
    data = read_for_model(model, source)
    prediction, origin = predict_bags(model, data), origin_of(model, source, data)
    tables = prediction_tables(prediction, origin.options.get("label_separator", ";"))
    check_folder()  # Again, as a file may have been saved meanwhile.
    files.write_prediction(tables, origin, out)
    for line in prediction.summary():
        click.echo(one_line(line))
    names = [files.BAGS_FILE] + [files.INSTANCES_FILE] * (tables.instances is not None)
    click.echo(f"Wrote {' and '.join(str(out / name) for name in names)}")
    click.echo(f"To look at them, run\n  milrun view {shlex.quote(str(out))}")
    if tables.instances is None:
        click.echo(
            f"{origin.method} takes bags as wholes and has no instance scores, so there is no "
            f"{files.INSTANCES_FILE}. For key instances, fit a method such as auto.",
            err=True,
        )
