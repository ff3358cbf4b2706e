"""Cox's proportional hazards model, with Efron's (1977) handling of tied times."""

import numpy as np
from scipy.optimize import minimize

_MOST_STEPS = 1000


class PartialLikelihood:
    """Minus the log partial likelihood of these survival times, as a function of their log-risks.

    At each event time, D holds the d events and R everyone whose time is at least that. With S the sum of
    exp(log-risk), it adds Σ_{l<d} ln(S_R - (l/d) S_D), less the log-risks of D. With `weights`, the sums are
    weighted and each logarithm counts by the mean weight of D.
    """

    def __init__(self, event: np.ndarray, time: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.weights = np.ones(len(time)) if weights is None else np.asarray(weights, dtype=float)
        self.event = np.asarray(event, dtype=bool) & (self.weights > 0)
        times, self._time_of = np.unique(time, return_inverse=True)
        self._n_times, self._event_times = len(times), np.sort(self._time_of[self.event])
        ties = np.bincount(self._event_times, minlength=len(times))[self._event_times]
        place = np.arange(len(ties)) - np.searchsorted(self._event_times, self._event_times)
        self._gone = place / ties  # l/d
        self._counts = self._by_time(self.weights * self.event)[self._event_times] / ties
        self.n_events = float(self._counts.sum())

    def __call__(self, log_risks: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, summed over the events, and its gradient."""
        log_risks = log_risks - log_risks.max()
        risks, at = self.weights * np.exp(log_risks), self._event_times
        at_risk = np.cumsum(self._by_time(risks)[::-1])[::-1]
        sums = np.maximum(at_risk[at] - self._gone * self._by_time(risks * self.event)[at], 1e-300)
        hazards = self._counts / sums
        so_far = np.cumsum(np.bincount(at, hazards, self._n_times))[self._time_of]
        spared = np.bincount(at, hazards * self._gone, self._n_times)[self._time_of] * self.event
        observed = self.weights * self.event
        return float(self._counts @ np.log(sums) - observed @ log_risks), risks * (so_far - spared) - observed

    def _by_time(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._time_of, values, self._n_times)


def ridge_cox(
    X: np.ndarray,
    likelihood: PartialLikelihood,
    penalty: float | np.ndarray,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """The w that minimises likelihood(X w) + ½ Σ penalty w². `penalty` may have a value for each column.

    It takes a dozen products with X if the columns are uncorrelated, as those of `KernelFeatures` are.
    """
    if not X.shape[1]:
        return np.zeros(0)
    # In these units the Hessian's diagonal is about 1.
    curvatures = likelihood.n_events * X.var(axis=0) + penalty
    units = np.where(curvatures > 0, curvatures, 1.0) ** -0.5

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        w = scaled * units
        loss, gradient = likelihood(X @ w)
        return loss + float(w @ (penalty * w)) / 2, (gradient @ X + penalty * w) * units

    first = np.zeros(X.shape[1]) if start is None else start / units
    options = {"maxiter": _MOST_STEPS, "gtol": 1e-5, "ftol": 1e-13}
    return minimize(objective, first, jac=True, method="L-BFGS-B", options=options).x * units
