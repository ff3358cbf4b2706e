"""The pictures that a page shows: small copies of the user's images, slides and patches."""

import io
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from PIL import Image

from milrun.data.features.pictures import Levels
from milrun.data.features.slides import Slide
from milrun.data.progress import progress_bar
from milrun.errors import MilrunError

MOST_IMAGES = 2000  # of whole pictures, and as many patches
_MOST_PIXELS = 60_000_000  # likewise; about 15 MB of page


class Picture(NamedTuple):
    """A file, or the box of it that is one patch, to be shown at no more than `side` pixels."""

    path: str
    side: int
    box: tuple[int, ...] | None = None


class Album:
    """Numbers the pictures that are asked for. The page finds each one's address by its number."""

    def __init__(self, levels: Levels | None) -> None:
        self._levels = levels
        self.pictures: list[Picture] = []
        self._numbers: dict[Picture, int] = {}

    def number(self, picture: Picture) -> int:
        if picture not in self._numbers:
            self._numbers[picture] = len(self.pictures)
            self.pictures.append(picture)
        return self._numbers[picture]

    def jpegs(self, path: str, pictures: Iterable[Picture]) -> Iterator[bytes]:
        """Pictures from one file, which is opened once. None is enlarged."""
        with Slide(path, self._levels) as slide:
            for _, side, box in pictures:
                yield _jpeg(
                    slide.overview(side) if box is None else slide.picture(box, min(side, box[2] - box[0]))
                )

    def embedded(self) -> tuple[list[str | None], list[str], int]:
        """The data addresses, the files that cannot be read, and how many of the last pictures do not fit."""
        by_file: dict[str, dict[int, Picture]] = defaultdict(dict)
        for is_whole in (True, False):
            alike = [picture for picture in self.pictures if (picture.box is None) == is_whole][:MOST_IMAGES]
            affordable = int((_MOST_PIXELS / max(len(alike), 1)) ** 0.5)
            for picture in alike:
                smaller = picture._replace(side=min(picture.side, affordable))
                by_file[picture.path][self._numbers[picture]] = smaller
        addresses: list[str | None] = [None] * len(self.pictures)
        unread = []
        with progress_bar("Making thumbnails") as report:
            for done, (path, pictures) in enumerate(by_file.items(), 1):
                try:
                    for number, content in zip(pictures, self.jpegs(path, pictures.values()), strict=True):
                        addresses[number] = f"data:image/jpeg;base64,{b64encode(content).decode()}"
                except MilrunError:
                    unread.append(path)
                report(done, len(by_file))
        return addresses, unread, len(self.pictures) - sum(map(len, by_file.values()))


def _jpeg(image: Image.Image) -> bytes:
    image.info.clear()  # A comment may name a patient.
    image.save(content := io.BytesIO(), "JPEG", quality=78)
    return content.getvalue()
