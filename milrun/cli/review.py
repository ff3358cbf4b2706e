"""`milrun review`: confirm and reject instances on a page, and save the model that learns from that."""

import hashlib
import os
import shlex
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from milrun.cli.arguments import check_writable, data_argument
from milrun.cli.view import slide_options
from milrun.data.source import DataSource
from milrun.errors import MilrunError


@click.command("review", context_settings={"show_default": True})
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.option(
    "--marks",
    metavar="FILE",
    type=click.Path(path_type=Path),
    default="marks.csv",
    help="The CSV of answers. An existing one is continued.",
)
@click.option(
    "--out",
    metavar="MODEL",
    type=click.Path(path_type=Path),
    help="Where to save the corrected model.  [default: beside MODEL, as NAME-reviewed.milrun]",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="On this computer.  [default: a free one]"
)
@slide_options
@click.option("--trust", multiple=True, metavar="NAME", help="As for `milrun predict`.")
@click.option("--force", is_flag=True, help="Replace the file to save to, even if another review wrote it.")
@data_argument()
def command(
    model_path: Path,
    source: DataSource,
    marks: Path,
    out: Path | None,
    port: int | None,
    trust: tuple[str, ...],
    force: bool,
    **of_slides: Any,
) -> None:
    """Serve a page that asks which instances of DATA are key, and corrects MODEL by the answers.

    Every answer is written at once. The corrected model is saved by the page's button, and on Ctrl-C.
    MODEL itself is never changed.
    """
    from milrun.models.fitting import source_key
    from milrun.models.marks.learner import Learner, check_takes_marks
    from milrun.models.marks.reviewed import MarksLayer, Reviewed
    from milrun.models.model_file import is_model_file, load_model, save_model, stored_source_key
    from milrun.models.new_data import origin_of, read_for_model
    from milrun.review.server import listening, server_of
    from milrun.review.session import Session

    model = load_model(model_path, trust=trust)
    check_takes_marks(model.target_, model)
    path = out or model_path.with_name(f"{model_path.stem}-reviewed.milrun")
    of_review = f"{source_key(source)} {os.path.realpath(model_path)} {os.path.realpath(marks)}"
    key = hashlib.sha256(os.fsencode(of_review)).hexdigest()[:16]

    def check_out() -> None:
        for other, noun in ((model_path, "the model under review"), (marks, "the file of marks")):
            if path.resolve() == other.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise MilrunError(f"Will not write {path}: it is {noun}. Name another file with --out.")
        is_replaceable = is_model_file(path) and (out is not None or stored_source_key(path) == key)
        check_writable(path, source, replace=force or is_replaceable)

    def save(layer: MarksLayer) -> Path:
        check_out()
        save_model(Reviewed(model, layer, key), path)
        return path

    check_out()
    check_writable(marks, source, replace=True)
    with listening(port or 0) as listener:
        data = read_for_model(model, source)
        with Session(Learner(model, data), origin_of(model, source, data), marks, save, of_slides) as session:
            server, address = server_of(session, listener)
            with suppress(KeyboardInterrupt):
                signal.signal(signal.SIGTERM, signal.default_int_handler)
                click.echo(
                    f"Open {address}\nAnswers go to {marks}. Ctrl-C saves the corrected model and stops."
                )
                server.serve_forever()
            saved = session.save()
    if saved is None:
        click.echo("No instance is marked as key or not key, so no model was saved.")
    else:
        usage = shlex.join(["milrun", "predict", str(saved), "NEW_DATA", "--out", "predictions"])
        click.echo(f"Wrote {saved}. To use it, run\n  {usage}")
