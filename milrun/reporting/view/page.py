"""Putting the page together. Users' text is in it only as JSON, which the script shows as text."""

import hashlib
import json
from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from milrun.reporting.view.content import Content

_HERE = Path(__file__).parent
_SCRIPTS = ("elements", "state", "search", "bag_list", "open_bag", "heat_map", "controls")


def as_json(values: dict[str, Any]) -> str:
    """Safe inside a script element."""
    return json.dumps(values, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def render_page(content: Content, values: dict[str, Any] | None = None, addition: Path | None = None) -> str:
    """`addition` is a folder whose page.html.jinja, page.css and page.js extend it, for other `values`."""
    scripts, styles = [_HERE / "script" / f"{name}.js" for name in _SCRIPTS], [_HERE / "view.css"]
    if addition:
        scripts.append(addition / "page.js")
        styles.append(addition / "page.css")
    script, style = (
        "\n".join(path.read_text(encoding="utf-8") for path in paths) for paths in (scripts, styles)
    )
    script = f'"use strict";\n{script}\nstart();\n'
    environment = Environment(
        loader=FileSystemLoader([_HERE, addition or _HERE]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    predictions = content.predictions
    return environment.get_template("page.html.jinja" if addition else "view.html.jinja").render(
        title=Path(predictions.origin.data).name or "Predictions",
        method=predictions.origin.method,
        n_bags=predictions.bags.num_rows,
        n_instances=int(predictions.starts[-1]),
        noun=content.values["noun"] or "instances",
        left_out=content.left_out,
        style=style,
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        values=as_json(values or content.values),
    )
