"""`milrun explain`: what a model relies on, and what its key instances have in common."""

from pathlib import Path

import click

from milrun.cli.arguments import check_writable, data_argument
from milrun.data.source import DataSource


@click.command("explain")
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.option(
    "--by", metavar="COLUMN", help="Also give the scores for each value of this, such as a cell type."
)
@click.option(
    "--out", metavar="DIR", type=click.Path(path_type=Path), help="Write the whole tables, with plots."
)
@click.option(
    "--trust",
    multiple=True,
    metavar="NAME",
    help="A class or function of yours that the model may import and run. May be repeated.",
)
@click.option("--force", is_flag=True, help="Replace the files even if they have been edited.")
@data_argument()
def command(
    model_path: Path,
    source: DataSource,
    by: str | None,
    out: Path | None,
    trust: tuple[str, ...],
    force: bool,
) -> None:
    """Show what a model relies on in the bags of DATA, and what its key instances have in common."""
    from milrun.explanation import folder
    from milrun.explanation.explaining import explain_bags
    from milrun.models.model_file import load_model
    from milrun.models.new_data import read_for_model

    def check_folder(out: Path) -> None:
        for name in (*folder.FILES, folder.LIST_FILE):
            check_writable(out / name, source, replace=True)
        if not force:
            folder.check_nothing_is_lost(out)

    model = load_model(model_path, trust=trust)
    if out:
        check_folder(out)
    explanation = explain_bags(model, read_for_model(model, source), by)
    click.echo(str(explanation))
    if out:
        files = folder.contents(explanation)
        check_folder(out)  # Again, as a file may have been saved meanwhile.
        folder.write_folder(files, out)
        click.echo(f"\nWrote the whole tables and their plots to {out}")
