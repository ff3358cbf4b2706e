"""Progress on standard error: a bar on a terminal, and occasional plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from milrun.text import one_line

_SECONDS_BETWEEN_LINES = 10
_PATIENCE_SECONDS = 1.5
_WAITING = (
    "Waiting for the first fold. A method's code is compiled on its first use, which can take half a minute."
)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _duration(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


@contextmanager
def fold_progress(sizes: Sequence[int], shown: bool) -> Iterator[Callable[[int, str], None]]:
    """Gives a function to call with the position and name of each fold that finishes.

    A fold is expected to take time in proportion to its size.
    """
    start = first_done = last_line = time.monotonic()
    total, done, size_left, size_timed = len(sizes), 0, sum(sizes), 0
    on_terminal = shown and total > 0 and sys.stderr.isatty()
    bar = Progress(
        BarColumn(bar_width=16),
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=Console(stderr=True),
        refresh_per_second=2,
        redirect_stdout=False,
        expand=True,
    )
    row = bar.add_task(f"0/{total} folds", total=total)
    waiting = threading.Timer(_PATIENCE_SECONDS, say, [_WAITING])

    def advance(number: int, name: str) -> None:
        nonlocal done, first_done, last_line, size_left, size_timed
        waiting.cancel()
        done += 1
        size_left -= sizes[number]
        now = time.monotonic()
        status = f"{done}/{total} folds, {_duration(now - start)} elapsed"
        # The pace is taken from the first fold on, since that one also waited for the workers to start.
        if done == 1:
            first_done = now
        else:
            size_timed += sizes[number]
            status += f", {_duration((now - first_done) / size_timed * size_left)} remaining"
        status += f" ({one_line(name)})"
        if on_terminal:
            bar.update(row, completed=done, description=status)
        elif shown and (done in (1, total) or now - last_line >= _SECONDS_BETWEEN_LINES):
            last_line = now
            say(status)

    with bar if on_terminal else nullcontext():
        if shown and total:
            waiting.start()
        try:
            yield advance
        finally:
            waiting.cancel()
