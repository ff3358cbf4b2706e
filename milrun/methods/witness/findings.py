"""What a fitted `witness` has to tell its user."""

from typing import TYPE_CHECKING

import numpy as np

from milrun.methods.witness.known_labels import UNKNOWN

if TYPE_CHECKING:
    from milrun.methods.witness.witness import Witness


def findings(model: "Witness", known: np.ndarray | None) -> dict[str, str]:
    """Headings and text for a model of two classes. `known` are the instance labels that it was given."""
    if model.held_out_auc_ is None:
        held_out = "not checked, since a class has only one bag"
    else:
        verdict = "" if model.shows_signal_ else ", which chance could explain"
        held_out = f"bag ROC-AUC {model.held_out_auc_:.2f}{verdict}"
    low, high = map(_percent, model.witness_rate_range_)
    whole = (
        "shortlisted patches of positive slides" if model.intake_.shortlist else "instances in positive bags"
    )
    share = f"about {_percent(model.witness_rate_)} of the {whole} ({low} to {high})"
    steps = {
        "clipped wild values": model.preparation_.limits is not None,
        "removed each bag's own shift": model.preparation_.centres_bags,
    }
    lines = {
        "Prepared": ", ".join(step for step, taken in steps.items() if taken),
        "Given": ""
        if known is None
        else f"{np.sum(known != UNKNOWN)} instance labels, {np.sum(known == 1)} key",
        "Held out": held_out,
        "Key share": "cannot be told without a signal" if model.shows_signal_ is False else share,
    }
    return {heading: text for heading, text in lines.items() if text}


def _percent(share: float) -> str:
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"
