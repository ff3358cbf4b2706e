"""The table of measures. Config checks, result columns, summaries, criteria and reports all follow it.

It imports no numerical library, so formulas are given by name.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from milrun.data.targets.target import Target


@dataclass(frozen=True)
class Measure:
    """One row of the table.

    Attributes
    ----------
    name : in configs, and as a column of folds.csv
    label : the heading that people see
    level : whether it scores test instances or test bags, or is a cost that the runner records
    needs : "predictions" or "scores", for `formula(truth, those)` as in scikit-learn; or the names of
        other measures, for `formula(*those, alpha)`
    formula : a function of metrics.py, or an import path such as "sklearn.metrics.matthews_corrcoef"
    form : what the formula is given.
        "each class": 0/1 vectors for the positive class, or else for each class in turn, to be averaged.
        "each bag": the same for each bag that holds both kinds of instance, to be averaged too.
        "class numbers": a number per item, 1 being positive.
        "matrix": all of the target's columns.
    is_share : whether it lies between 0 and 1
    best_with : the measure whose best grid point this one is read at, if it is trivial to perfect alone
    highest : its greatest value, if it is no share and higher is better
    targets : the kinds of target that it can measure
    """

    name: str
    label: str
    level: Literal["instances", "bags", "costs"]
    needs: Literal["predictions", "scores"] | tuple[str, ...] = ()
    formula: str = ""
    form: Literal["each class", "each bag", "class numbers", "matrix"] = "each class"
    higher_is_better: bool = True
    is_share: bool = True
    best_with: str = ""
    digits: int = 3
    highest: float = math.inf
    targets: tuple[str, ...] = ("classes", "several labels")

    @property
    def is_score(self) -> bool:
        return self.level != "costs"

    @property
    def is_time(self) -> bool:
        return self.label.endswith("(s)")

    @property
    def has_units(self) -> bool:
        """Whether it is an error in the units of the target, and so may be of any size."""
        return self.is_score and not (self.is_share or self.higher_is_better)

    def digits_for(self, values: Iterable[float]) -> int:
        """The decimals to show, which leave an error at least three significant digits."""
        sizes = [value for value in values if 0 < value < math.inf]
        if not (self.has_units and sizes):
            return self.digits
        return max(self.digits if min(sizes) < 10 else 0, 2 - math.floor(math.log10(min(sizes))))

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value that it can have, as far as is known."""
        if self.is_share:
            return 0, 1
        return (-math.inf, self.highest) if self.higher_is_better else (0, math.inf)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The measures that it is worked out from, if any."""
        return self.needs if isinstance(self.needs, tuple) else ()

    @property
    def best_of_grid(self) -> str:
        """The column that holds its optimistic value."""
        return f"best_of_grid_{self.name}"

    def suits(self, target: "Target") -> bool:
        return not self.is_score or target.is_among(self.targets)

    def heading(self, alpha: float) -> str:
        return self.label.replace("α", f"α={alpha:g}")


def _over_bags(measure: Measure) -> Measure:
    return replace(
        measure,
        name=f"bag_{measure.name}",
        label=f"bag {measure.label}",
        level="bags",
        needs=tuple(f"bag_{name}" for name in measure.inputs) or measure.needs,
        best_with=measure.best_with and f"bag_{measure.best_with}",
    )


def _only_for(
    target: str, name: str, label: str, needs: Literal["predictions", "scores"] = "predictions", **more: Any
) -> Measure:
    return Measure(name, label, "bags", needs, name, "matrix", targets=(target,), **more)


def _cost(name: str, label: str, needs: tuple[str, ...] = (), formula: str = "", digits: int = 3) -> Measure:
    return Measure(
        name, label, "costs", needs, formula, higher_is_better=False, is_share=False, digits=digits
    )


# How well the positives are found. Each has a twin over bags, named bag_<name>.
_DETECTION = [
    Measure("precision", "precision", "instances", "predictions", "precision", best_with="f_alpha"),
    Measure("recall", "recall", "instances", "predictions", "recall", best_with="f_alpha"),
    Measure("f_alpha", "F(α)", "instances", ("precision", "recall"), "f_alpha"),
    Measure("f_alpha_printed", "F(α) as printed", "instances", ("precision", "recall"), "f_alpha_printed"),
    Measure("auc_pr", "AUC-PR", "instances", "scores", "auc_pr"),
    Measure("roc_auc", "ROC AUC", "instances", "scores", "roc_auc"),
]
_TABLE = [
    *_DETECTION,
    Measure("within_bag_auc", "AUC within a bag", "instances", "scores", "roc_auc", "each bag"),
    Measure("instance_accuracy", "instance accuracy", "instances", "predictions", "accuracy", "matrix"),
    Measure("accuracy", "accuracy", "bags", "predictions", "accuracy", "matrix"),
    Measure(
        "balanced_accuracy",
        "balanced accuracy",
        "bags",
        "predictions",
        "mean_recall",
        "class numbers",
        targets=("classes",),
    ),
    *map(_over_bags, _DETECTION),
    _only_for("several labels", "hamming_loss", "Hamming loss", higher_is_better=False),
    _only_for("several labels", "ranking_loss", "ranking loss", "scores", higher_is_better=False),
    _only_for("several labels", "one_error", "one-error", "scores", higher_is_better=False),
    _only_for("several labels", "coverage", "coverage", "scores", higher_is_better=False, is_share=False),
    _only_for("several labels", "average_precision", "average precision", "scores"),
    _only_for("number", "rmse", "RMSE", higher_is_better=False, is_share=False),
    _only_for("number", "mae", "MAE", higher_is_better=False, is_share=False),
    _only_for("number", "r2", "R²", is_share=False, highest=1),
    _only_for("number", "spearman", "Spearman's ρ", is_share=False, highest=1),
    _only_for("survival", "c_index", "C-index"),
    _cost("runtime", "runtime (s)", ("fit_seconds", "predict_seconds"), "runtime"),
    _cost("fit_seconds", "fit (s)"),
    _cost("search_seconds", "search (s)"),
    _cost("predict_seconds", "predict (s)"),
    _cost("embedding_dim", "embedding dimension", digits=1),
]

MEASURES = {measure.name: measure for measure in _TABLE}
SCORES = [measure for measure in _TABLE if measure.is_score]
DEFAULT_METRICS = ["precision", "recall", "f_alpha", "auc_pr", "accuracy", "runtime"]
# What stands for a data set when a config names no metrics: the first of these that most methods give.
HEADLINES = ("average_precision", "auc_pr", "accuracy", "rmse", "c_index")


def measures_to_show(metrics: list[str], has_instance_labels: bool, target: "Target") -> list[Measure]:
    """Those of `metrics` that the data allows. Without instance labels, a twin over bags stands in."""
    shown = [
        MEASURES.get(name if has_instance_labels or MEASURES[name].level != "instances" else f"bag_{name}")
        for name in (target.default_measures if metrics == DEFAULT_METRICS else metrics)
        if name in MEASURES
    ]
    suited = [each for each in dict.fromkeys(shown) if each and each.suits(target)]
    return suited or [MEASURES[target.tested[0]]]
