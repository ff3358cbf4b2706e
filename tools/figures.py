"""`python -m tools.figures`: redraw the PNG files of docs/reproduction.md."""

from collections.abc import Callable
from pathlib import Path

import click
from matplotlib.figure import Figure

from milrun.errors import MilrunError
from milrun.files import atomic_write
from milrun.papers.core.catalogue import protocols, table_names
from milrun.papers.core.figures import against_published, judged_scores
from milrun.papers.core.sources import Experiments, load_experiments
from milrun.papers.core.writing import build_tables
from milrun.reporting.figures.style import rendered
from tools.papers.kid import figures as kid
from tools.papers.milds import figures as milds


def _against_published(experiments: Experiments) -> Figure | None:
    groups = judged_scores(build_tables(experiments, table_names()))
    return against_published(groups) if groups else None


_FIGURES: dict[str, Callable[[Experiments], Figure | None]] = {
    "measured-against-published": _against_published,
    **kid.FIGURES,
    **milds.FIGURES,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_FIGURES)))
@click.option("--results", type=click.Path(file_okay=False, path_type=Path), help="As for `milrun table`.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="docs/figures", show_default=True
)
def main(names: tuple[str, ...], results: Path | None, out: Path) -> None:
    """Redraw the named figures, or all. Exits 1 if one lacks its data or results."""
    experiments, problems = load_experiments(protocols(), results), []
    for name in names or _FIGURES:
        try:
            figure = _FIGURES[name](experiments)
            if figure is None:
                raise MilrunError("There are no complete results to draw.")
            atomic_write(out / f"{name}.png", rendered(figure, "png"))
            click.echo(out / f"{name}.png")
        except MilrunError as error:
            problems.append(f"{name}: {error}")
    if problems:
        raise click.ClickException("\n".join(problems))


if __name__ == "__main__":
    main()
