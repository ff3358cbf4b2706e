"""The named settings of a search, importable without the numerical stack."""

from typing import TYPE_CHECKING, Literal

from milrun.evaluation.measures import SCORES

# Tuning sees bag labels only, so only measures over bags can guide it. "auc" is short for bag_roc_auc.
DEFAULT_CRITERION = "accuracy+auc"  # for other targets than classes, it stands for their own
CRITERIA = (
    DEFAULT_CRITERION,
    "auc",
    *(each.name for each in SCORES if each.level == "bags" and not each.inputs),
)

if TYPE_CHECKING:
    Criterion = str
else:
    Criterion = Literal[CRITERIA]
Strategy = Literal["exhaustive", "coarse-to-fine"]
