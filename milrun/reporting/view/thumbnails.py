"""Small copies of the user's images, to put inside the page."""

import io
from base64 import b64encode
from dataclasses import dataclass, field

from milrun.data.features.pictures import read_colour
from milrun.errors import MilrunError

MOST_IMAGES = 2000
_MOST_PIXELS = 60_000_000  # in all; about 15 MB of page


@dataclass
class Thumbnails:
    """`images` has each image once, as a data address and its original size. `unread` has the failures."""

    longest_side: int
    images: list[tuple[str, int, int]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    left_out: int = 0
    _numbers: dict[str, int | None] = field(default_factory=dict)

    @classmethod
    def for_count(cls, count: int, wanted_side: int) -> "Thumbnails":
        """As large as wanted, or as the page can afford for so many."""
        return cls(min(wanted_side, int((_MOST_PIXELS / max(1, min(count, MOST_IMAGES))) ** 0.5)))

    def number(self, path: str) -> int | None:
        """The image's place in `images`, or None if it cannot be read or the page is full."""
        if path not in self._numbers:
            self._numbers[path] = self._add(path)
        return self._numbers[path]

    def _add(self, path: str) -> int | None:
        if len(self.images) >= MOST_IMAGES:
            self.left_out += 1
            return None
        try:
            image = read_colour(path)
        except MilrunError:
            self.unread.append(path)
            return None
        size = image.size
        image.thumbnail((self.longest_side, self.longest_side))
        image.info.clear()  # A comment may name a patient.
        image.save(content := io.BytesIO(), "JPEG", quality=78)
        self.images.append((f"data:image/jpeg;base64,{b64encode(content.getvalue()).decode()}", *size))
        return len(self.images) - 1
