"""`milrun datasets`: list, fetch, inspect and convert data sets."""

from pathlib import Path

import click

from milrun.cli.arguments import check_writable, data_argument
from milrun.data.catalogue.entries import DatasetEntry, dataset_names, find_dataset
from milrun.data.source import DataSource
from milrun.errors import MilrunError


@click.group("datasets", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List, fetch, inspect and convert data sets."""
    if context.invoked_subcommand is None:
        context.invoke(list_datasets)


@command.command("list")
def list_datasets() -> None:
    """Show the data sets that milrun knows by name."""
    from tabulate import tabulate

    from milrun.data.cache import cache_folder
    from milrun.data.catalogue.download import mirror_folder

    rows = [
        (
            entry.name + "".join(f" ({alias})" for alias in entry.aliases),
            len(entry.problems) or 1,
            "yes" if entry.instance_labels else "no",
            _availability(entry),
            entry.description,
        )
        for entry in map(find_dataset, dataset_names())
    ]
    click.echo(tabulate(rows, headers=("Name", "Problems", "Instance labels", "Status", "Content")))
    click.echo(f"\nMirror (MILRUN_DATA): {mirror_folder() or 'none'}\nCache (MILRUN_CACHE): {cache_folder()}")


def _availability(entry: DatasetEntry) -> str:
    from milrun.data.catalogue.loading import is_on_this_machine

    if not entry.needs_download:
        return "shipped"
    return "on disk" if is_on_this_machine(entry.name) else "to download"


@command.command("fetch")
@click.argument("names", metavar="NAME...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Fetch every data set.")
def fetch(names: tuple[str, ...], everything: bool) -> None:
    """Download and check data sets now, for use offline."""
    if not names and not everything:
        raise MilrunError(f"Name a data set, or give --all. Choices: {', '.join(dataset_names())}.")
    entries = [find_dataset(name) for name in (dataset_names() if everything else names)]

    from milrun.data.catalogue.loading import fetch_dataset

    for entry in entries:
        place = fetch_dataset(entry.name)
        click.echo(f"{entry.name} is ready: {place or 'it is built when it is used'}")


@command.command("info")
@data_argument("NAME_OR_FILE")
def info(source: DataSource) -> None:
    """Describe a data set, or show how your file is understood."""
    entry = source.entry
    if entry and source.lacks_problem:
        click.echo(f"Data set: {entry.name}\nContent:  {entry.description}\nMade by:  {entry.credit}")
    else:
        from milrun.data.describe import describe

        click.echo(describe(source.load(labelled=None)))
    if entry and entry.problems and source.problem is None:
        click.echo(f"\nProblems (choose with --problem): {', '.join(entry.problems)}")
    if entry and entry.default_options:
        options = (
            f"{name}={'all' if value is None else value}" for name, value in entry.default_options.items()
        )
        click.echo(f"\nOptions and their defaults (set with --option): {', '.join(options)}")


@command.command("convert")
@data_argument("NAME_OR_FILE")
@click.argument("target", metavar="OUT", required=False, type=click.Path(path_type=Path))
@click.option("--out", metavar="FILE", type=click.Path(path_type=Path), help="Another way to give OUT.")
@click.option("--force", is_flag=True, help="Replace OUT if it exists.")
def convert(source: DataSource, target: Path | None, out: Path | None, force: bool) -> None:
    """Write a data set or file to OUT, as .csv, .tsv, .parquet, .npz or .arff by its ending."""
    path = target or out
    if path is None or (target and out):
        raise MilrunError("Name one file to write, as in: milrun datasets convert musk1 musk1.csv")
    check_writable(path, source, replace=force)

    from milrun.data.writing import write_bags

    data = source.load(labelled=None)
    write_bags(data, path)
    click.echo(f"Wrote {len(data)} bags of {data.n_instances} instances in all to {path}")
