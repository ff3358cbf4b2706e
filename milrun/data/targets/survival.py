"""The time until an event, which for some bags had not happened when they were last seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from milrun.data.targets.target import Columns, Said, Target, finite_numbers
from milrun.errors import MilrunError
from milrun.numerics.cox import PartialLikelihood


def survival_array(event: Any, time: Any) -> np.ndarray:
    """The `y` of a survival model, as in scikit-survival."""
    y = np.empty(len(time), dtype=[("event", bool), ("time", float)])
    y["event"], y["time"] = event, time
    return y


@dataclass(frozen=True, eq=False)
class Survival(Target):
    """A model predicts a risk: the higher, the earlier the event."""

    kind = head = "survival"
    title = "a survival time"
    default_measures = ("c_index", "runtime")
    criterion = ("c_index",)
    tested = ("c_index", None)

    def checked(self, y: Any, n_bags: int) -> np.ndarray:
        """Takes a structured array or a DataFrame of `event` and `time`, or of two fields in that order."""
        fields = list(y.columns if hasattr(y, "columns") else np.asarray(y).dtype.names or ())
        if {"event", "time"} <= set(fields):
            fields = ["event", "time"]
        if len(fields) != 2:
            raise MilrunError(
                "A survival model's y is a structured array of event and time, as in scikit-survival: "
                'np.array([(True, 3.5), (False, 12.0)], dtype=[("event", bool), ("time", float)]).'
            )
        event, time = (
            finite_numbers(y[fields[0]], n_bags, "event"),
            finite_numbers(y[fields[1]], n_bags, "time"),
        )
        if len(odd := np.flatnonzero((event != 0) & (event != 1))):
            raise MilrunError(f"The event of bag {odd[0]} is {event[odd[0]]:g}; it must be true or false.")
        if time.min() < 0:
            raise MilrunError(f"The time of bag {time.argmin()} is negative ({time.min():g}).")
        return survival_array(event, time)

    def check_learnable(self, y: np.ndarray) -> None:
        if self.lacking(y, np.arange(len(y))):
            cause = "is outlived by another bag" if y["event"].any() else "happened"
            raise MilrunError(f"No event of the training bags {cause}, so there is nothing to learn.")

    def describe(self, y: np.ndarray) -> dict[str, str]:
        events = int(y["event"].sum())
        return {"Target": f"a survival time, with {events} events and {len(y) - events} censored"}

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y["event"]

    def scarcest(self, y: np.ndarray, groups: Any = None) -> tuple[str, int]:
        units = np.arange(len(y)) if groups is None else np.asarray(groups)
        return "the event", len(np.unique(units[y["event"]]))

    def lacking(self, y: np.ndarray, train: np.ndarray) -> str | None:
        event, time = y["event"][train], y["time"][train]
        first = time[event].min(initial=np.inf)
        is_outlived = (time > first) | ((time == first) & ~event)
        return None if is_outlived.any() else "bag with an event that another bag outlives"

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        return (y["event"] & (y["time"] <= np.quantile(y["time"][y["event"]], 0.75)))[:, None]

    def truth(self, y: Any) -> np.ndarray:
        """Columns of event and time. Stored folds hold such pairs."""
        return np.array(y.tolist() if isinstance(y, np.ndarray) else y, dtype=float).reshape(-1, 2)

    def ideal_scores(self, y: np.ndarray) -> np.ndarray:
        """The log-rank scores: a bag's event, less the hazard that all bags had met by its time."""
        return -PartialLikelihood(y["event"], y["time"])(np.zeros(len(y)))[1][:, None]

    def cohorts(self, y: np.ndarray) -> dict[str, np.ndarray]:
        """Parted at the median time of the events. A bag that was censored before it is in neither."""
        is_early = y["time"] <= (np.median(y["time"][y["event"]]) if y["event"].any() else 0)
        return {"longer survival": ~is_early, "early event": is_early & y["event"]}

    def answer_columns(self, said: Said, separator: str) -> Columns:
        return {"risk": said.predictions}

    def true_columns(self, y: np.ndarray, separator: str) -> Columns:
        return {"true_time": y["time"], "true_event": y["event"].astype(int)}

    def summary(self, said: Said) -> str:
        return f"risks from {said.predictions.min():.3g} to {said.predictions.max():.3g}"
