"""What the benchmarks share. Times are CPU seconds on one thread unless a table says otherwise."""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tabulate import tabulate
from threadpoolctl import threadpool_limits

from milrun.experiment.running import clock

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """Without compilation, which would make the first run's figures differ from the next one's."""
    taken: dict[str, float] = {}
    with threadpool_limits(1), clock.timed(taken, "seconds", time.process_time):
        result = work()
    return taken["seconds"], result


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def print_table(rows: Sequence[dict[str, Any]]) -> None:
    print(tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True), end="\n\n", flush=True)
