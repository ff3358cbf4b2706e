"""Putting the page together. Users' text is in it only as JSON, which the script shows as text."""

import hashlib
import json
from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from matplotlib import colormaps
from matplotlib.colors import to_hex

from milrun.reporting.view.predictions import Predictions

_HERE = Path(__file__).parent


def render_page(predictions: Predictions, content: dict[str, Any]) -> str:
    style, script, template = (
        (_HERE / name).read_text(encoding="utf-8") for name in ("view.css", "view.js", "view.html.jinja")
    )
    # Viridis rises evenly in lightness, so it reads the same to colour-blind eyes.
    colours = [to_hex(colour) for colour in colormaps["viridis"].colors]  # type: ignore[attr-defined]
    values = json.dumps(content | {"colours": colours}, ensure_ascii=False, separators=(",", ":"))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(template).render(
        title=Path(predictions.origin.data).name or predictions.folder.resolve().name,
        method=predictions.origin.method,
        n_bags=predictions.bags.num_rows,
        n_instances=int(predictions.starts[-1]),
        noun=content.get("noun", "instances"),
        left_out=content["left_out"],
        style=style,
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        values=values.replace("<", "\\u003c"),
    )
