"""The pieces that a section is made of. They hold plain text; only the template writes HTML."""

import re
from base64 import b64encode
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from milrun.reporting.figures.style import rendered
from milrun.reporting.sheets import Sheet


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


@dataclass(frozen=True)
class Text:
    """`kind` is "plain", "heading", "caption", "warning" or "left-out"."""

    text: str
    kind: str = "plain"


@dataclass(frozen=True)
class Notes:
    items: list[str]


@dataclass(frozen=True)
class Chart:
    """Pictures that flow as the page's width allows. Each is an address and its width in pixels."""

    pictures: list[tuple[str, int]]
    name: str
    caption: str


@dataclass(frozen=True)
class Bar:
    value: str
    count: int
    at_edge: bool


@dataclass(frozen=True)
class Histograms:
    """How often each value of each parameter was chosen."""

    title: str
    bars: dict[str, list[Bar]]


@dataclass(frozen=True)
class Thumbnail:
    uri: str
    score: str
    is_key: bool | None


@dataclass(frozen=True)
class Gallery:
    """A strip of images under each caption."""

    strips: list[tuple[str, list[Thumbnail]]]


@dataclass(frozen=True)
class Folded:
    """Blocks behind a heading that opens on a click."""

    title: str
    blocks: list["Block"]
    is_open: bool = False
    aside: str = ""


Block = Text | Notes | Chart | Histograms | Gallery | Folded | Sheet


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Chapter:
    title: str
    description: str
    sections: list[Section]
    facts: dict[str, str] = field(default_factory=dict)
    alerts: list[str] = field(default_factory=list)


def chart(figures: list[Figure], name: str, caption: str) -> Chart:
    pictures = []
    for svg in (rendered(figure, "svg") for figure in figures):
        points = float(re.findall(rb'width="([\d.]+)pt"', svg)[0])
        pictures.append((data_uri(svg, "image/svg+xml"), round(points * 4 / 3)))
    return Chart(pictures, name, caption)
