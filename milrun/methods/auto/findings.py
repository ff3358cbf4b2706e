"""What a fitted `auto` has to tell its user."""

import numpy as np

from milrun.methods.core.training import TrainingSet
from milrun.methods.witness import findings as of_witness
from milrun.methods.witness.trust import HeldOutCheck
from milrun.methods.witness.witness import Witness

# Key instances explain the labels if they alone lift the ROC-AUC by this share of what the stack does.
_ENOUGH = 0.75
_MANY_KEYS = 0.3


def held_out_checks(train: TrainingSet, scores: np.ndarray) -> list[HeldOutCheck]:
    """One for the positive class, or one for each of more classes against the rest."""
    if scores.ndim == 1:
        return [HeldOutCheck.of(train.y, scores, train.groups)]
    shares = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
    return [HeldOutCheck.of((train.y == code) * 1, each, train.groups) for code, each in enumerate(shares.T)]


def findings(train: TrainingSet, checks: list[HeldOutCheck], witness: Witness | None) -> dict[str, str]:
    """Headings and text. There are no `checks` if no bags could be held out."""
    auc = float(np.mean([check.auc for check in checks])) if checks else None
    held_out = of_witness.held_out(auc, any(check.shows_signal for check in checks))
    if witness is None or not checks:
        return {"Held out": held_out}
    if len(checks) == 1:
        own = witness.findings_
        kept: dict[str, str] = {heading: own[heading] for heading in ("Prepared", "Given") if heading in own}
        return {**kept, "Held out": held_out, **_explanation(checks[0], witness)}
    by_class = {
        f"For {name}": "; ".join(
            f"{head.lower()}: {text}" for head, text in _explanation(check, part).items()
        )
        for name, check, part in zip(train.names, checks, witness.estimators_, strict=True)
        if isinstance(part, Witness)
    }
    return {"Held out": f"{held_out}, as a mean over the classes", **by_class}


def _explanation(check: HeldOutCheck, witness: Witness) -> dict[str, str]:
    if not check.shows_signal:
        return {"Instances": of_witness.untrusted("held-out bags show no clear signal")}
    if witness.held_out_auc_ is None:
        return {"Instances": of_witness.untrusted("too few bags have this class to check it")}
    if not witness.shows_signal_ or witness.held_out_auc_ - 0.5 < _ENOUGH * (check.auc - 0.5):
        reason = f"key instances alone give a bag ROC-AUC of only {witness.held_out_auc_:.2f}"
    elif witness.evenness_ > of_witness.MOST_EVENNESS:
        reason = of_witness.EVEN
    else:
        how_many = "many" if witness.witness_rate_ > _MANY_KEYS else "a few"
        return {"Explained by": f"{how_many} key instances", "Key share": witness.findings_["Key share"]}
    return {"Explained by": "the whole bag", "Instances": of_witness.untrusted(reason)}
