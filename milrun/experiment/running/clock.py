"""Timing that a busy machine, or compilation on first use, does not distort."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event


def working_seconds() -> float:
    """A clock that, on Linux, stands still while this thread waits for a core."""
    try:
        with open("/proc/thread-self/schedstat", "rb", buffering=0) as file:
            waited = int(file.read().split()[1]) / 1e9
    except (OSError, IndexError, ValueError):
        waited = 0.0
    return time.perf_counter() - waited


class _Compilation(event.Listener):
    """Adds up the time under numba's lock, which it holds to compile and to load its cache."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.seconds, self._clock, self._depth = 0.0, clock, 0

    def on_start(self, event: Any) -> None:
        if self._depth == 0:
            self.seconds -= self._clock()
        self._depth += 1

    def on_end(self, event: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += self._clock()


@contextmanager
def timed(row: dict[str, Any], column: str, clock: Callable[[], float] = working_seconds) -> Iterator[None]:
    """Store the seconds that the block takes, to four digits."""
    compilation = _Compilation(clock)
    with event.install_listener("numba:compiler_lock", compilation):
        start = clock()
        yield
        row[column] = float(f"{max(clock() - start - compilation.seconds, 1e-6):.4g}")
