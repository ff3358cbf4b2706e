"""`milrun fit`: tune and train one method on all bags, and save it."""

import shlex
from pathlib import Path
from typing import Any, get_args

import click

from milrun.cli.arguments import assignments, check_writable, data_argument
from milrun.data.source import DataSource
from milrun.errors import MilrunError
from milrun.evaluation.choices import Criterion, Strategy
from milrun.methods.core.catalogue import check_method_id, check_parameter
from milrun.methods.core.idle import check_axis_has_effect
from milrun.text import one_line

_DEFAULT_OUT = Path("model.milrun")


@click.command("fit", context_settings={"show_default": True})
@click.option(
    "--method", metavar="ID", help="One of `milrun methods`, or your own module.Class.  [default: auto]"
)
@click.option(
    "--task",
    type=click.Choice(["instances", "bags"]),
    help="`bags` skips the instances, which is quicker. `instances` refuses a method that scores none.",
)
@click.option(
    "--out",
    metavar="MODEL",
    type=click.Path(path_type=Path),
    help=f"The file to write.  [default: {_DEFAULT_OUT}]",
)
@click.option(
    "--param", "fixed", multiple=True, metavar="NAME=VALUE", help="Fix a parameter. May be repeated."
)
@click.option(
    "--grid",
    "axes",
    multiple=True,
    metavar="NAME=A,B,...",
    help="Values to try, instead of the method's default grid. May be repeated.",
)
@click.option("--no-tune", is_flag=True, help="Use the method's default parameters.")
@click.option("--inner-folds", type=click.IntRange(min=2), default=3, metavar="N", help="Folds for tuning.")
@click.option(
    "--criterion",
    type=click.Choice(get_args(Criterion)),
    default="accuracy+auc",
    help="What tuning maximises.",
)
@click.option(
    "--search",
    type=click.Choice(get_args(Strategy)),
    default="exhaustive",
    help="How the grid is searched.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="Seeds the folds and the method.",
)
@click.option(
    "--use-instance-labels",
    is_flag=True,
    help="Also learn from the instance labels in DATA, however few. Otherwise they are never used.",
)
@click.option("--marks", metavar="FILE", help="Also learn from the answers that `milrun review` wrote.")
@click.option(
    "--min-recall",
    type=click.FloatRange(0, 1),
    metavar="R",
    help="Set the bags' threshold, from held-out bags, so that this share of the positive ones is found.",
)
@click.option(
    "--min-precision",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Set it so that this share of the bags that are called positive are so.",
)
@click.option(
    "--force", is_flag=True, help="Replace MODEL even if it is another kind of file, or other data's model."
)
@data_argument()
def command(
    source: DataSource,
    method: str | None,
    out: Path | None,
    fixed: tuple[str, ...],
    axes: tuple[str, ...],
    force: bool,
    **settings: Any,
) -> None:
    """Tune and train one method on the bags of DATA, a file or a data set's name, and save the model."""
    is_own = bool(method) and ("." in str(method) or ":" in str(method))
    if method and not is_own:
        check_method_id(method)
    params, grid = _checked_settings(None if is_own else method or "auto", fixed, axes)

    from milrun.models import own_estimator
    from milrun.models.fit_summary import fit_summary
    from milrun.models.fitting import Recipe, source_key, train
    from milrun.models.model_file import is_model_file, save_model, stored_source_key

    recipe, path = Recipe(method=method, params=params, grid=grid or None, **settings), out or _DEFAULT_OUT
    check_writable(path, source, replace=force or is_model_file(path))
    if not (out or force) and path.exists() and stored_source_key(path) != source_key(source):
        raise MilrunError(
            f"{path} holds a model of other data, or of another target. Name a file with --out, or give "
            "--force to replace it."
        )
    trained = train(source, recipe)
    trust = own_estimator.check_saveable(trained.model, trained.data.bags[:3], str(method)) if is_own else []
    save_model(trained.model, path)
    for line in fit_summary(trained, params):
        click.echo(one_line(line))
    usage = ["milrun", "predict", str(path), "NEW_DATA", "--out", "predictions"]
    click.echo(f"Wrote {path}. To use it, run\n  {shlex.join(usage + own_estimator.trust_flags(trust))}")


def _checked_settings(
    method_id: str | None, fixed: tuple[str, ...], axes: tuple[str, ...]
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The fixed parameters and the grid.

    `method_id` is None for a user's estimator, whose parameters are checked once it is imported.
    """
    params = {name: _checked(method_id, name, value) for name, value in assignments("--param", fixed).items()}
    grid = {
        name: [
            _checked(method_id, name, value) for value in (values if isinstance(values, list) else [values])
        ]
        for name, values in assignments("--grid", axes).items()
    }
    for name in grid if method_id else ():
        check_axis_has_effect(name, params, grid)
    return params, grid


def _checked(method_id: str | None, name: str, value: Any) -> Any:
    """The word `none` is a choice of some parameters, such as scaling, and no value for the others."""
    if method_id is None:
        return value
    try:
        check_parameter(method_id, name, value)
    except MilrunError:
        if value != "none":
            raise
        return _checked(method_id, name, None)
    return value
