"""One review: the marks on disk, the model that follows them in the background, and the page's content."""

import threading
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from milrun.errors import MilrunError
from milrun.models.marks.learner import Learner
from milrun.models.marks.marks_file import ANSWERS, Mark, MarksFile
from milrun.models.marks.reviewed import MarksLayer
from milrun.models.prediction import Prediction
from milrun.models.prediction_files import Origin
from milrun.models.prediction_tables import prediction_tables
from milrun.reporting.view.album import Album
from milrun.reporting.view.backdrops import backdrops_of
from milrun.reporting.view.content import Content
from milrun.reporting.view.page import as_json, render_page
from milrun.reporting.view.predictions import Predictions, as_if_written
from milrun.reporting.view.source_data import with_features
from milrun.review.questions import Questioner

QUESTIONS_AHEAD = 30


@dataclass(frozen=True)
class _Refit:
    version: int
    marks: list[Mark]
    content: Content


class Session:
    """Its calls may come from any thread. Used in a `with` block, it refits whenever the marks change."""

    def __init__(
        self,
        learner: Learner,
        origin: Origin,
        marks_path: Path,
        save: Callable[[MarksLayer], Path],
        slide_options: Mapping[str, Any],
    ) -> None:
        self._learner, self._origin, self._save = learner, origin, save
        self._file = MarksFile(marks_path, learner.prediction.data, learner.labels)
        self._marks = self._file.read()
        self._saved: tuple[list[Mark], Path] | None = None
        self._changed, self._saving = threading.Condition(), threading.Lock()
        self._is_over, self._error = False, ""
        self._questioner, self._album = Questioner(learner), Album(origin.levels)
        self._backdrops = backdrops_of(self._as_shown(learner.prediction), **slide_options)
        self._refit = self._refitted(self._marks, 0)
        self._refitter = threading.Thread(target=self._follow_marks, daemon=True)

    def __enter__(self) -> "Session":
        self._refitter.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()
        self._refitter.join()

    def page(self) -> str:
        content = self._refit.content
        review = content.values["review"] | {"status": self.status()}
        return render_page(content, content.values | {"review": review}, Path(__file__).parent)

    def values(self) -> str:
        return as_json(self._refit.content.values)

    def status(self) -> dict[str, Any]:
        marks, refit, saved = self._read_marks(), self._refit, self._saved
        return {
            "marks": marks,
            "conflicts": self._learner.conflicts(marks),
            "file": self._file.path.name,
            "version": refit.version,
            "is_refitting": refit.marks != marks and not self._error,
            "saved": saved[1].name if saved and saved[0] == marks else None,
            "error": self._error,
        }

    def picture(self, number: int) -> bytes | None:
        """Only what the page's own content has asked for, and only as pixels."""
        if number >= len(self._album.pictures):
            return None
        picture = self._album.pictures[number]
        return next(self._album.jpegs(picture.path, [picture]))

    def answer(self, mark: Mark) -> None:
        """Once this returns, the answer is on the disk."""
        sizes = np.diff(self._learner.starts)
        is_instance = 0 <= mark.bag < len(sizes) and 0 <= mark.at < sizes[mark.bag]
        if not (is_instance and 0 <= mark.label < len(self._learner.labels) and mark.answer in ANSWERS):
            raise MilrunError("That is no answer about this data.")
        with self._changed:
            self._file.add(mark)

    def undo(self, mark: Mark) -> None:
        with self._changed:
            self._file.remove(mark)

    def save(self) -> Path | None:
        """Write the model as all the marks so far correct it. None if they say nothing."""
        with self._saving:
            marks = self._read_marks()
            if not (self._saved and self._saved[0] == marks):
                layer = self._learner.layer(marks)
                self._saved = (marks, self._save(layer)) if layer else None
            return self._saved[1] if self._saved else None

    def _read_marks(self) -> list[Mark]:
        with self._changed:
            self._marks = self._file.read()
            self._changed.notify_all()
            return self._marks

    def _follow_marks(self) -> None:
        tried = self._refit.marks
        while True:
            with self._changed:
                while self._marks == tried and not self._is_over:
                    self._changed.wait()
                if self._is_over:
                    return
                tried = self._marks
            try:
                self._refit, self._error = self._refitted(tried, self._refit.version + 1), ""
            except (
                Exception
            ) as error:  # The marks are safe, and the page must say why its scores stand still.
                self._error = f"The refit failed: {error}"
                if not isinstance(error, MilrunError):
                    traceback.print_exc()

    def _refitted(self, marks: list[Mark], version: int) -> _Refit:
        learner = self._learner
        layer = learner.layer(marks)
        prediction, moves = learner.corrected(layer)
        questions = self._questioner.questions(marks, layer, QUESTIONS_AHEAD)
        wanted = [learner.starts[bag] + at for bag, at, *_ in [*questions, *marks]]
        content = Content(self._as_shown(prediction), self._backdrops, self._album, np.array(wanted, int))
        for number, bag in zip(content.kept.tolist(), content.values["bags"], strict=True):
            of_bag = moves[learner.starts[number] : learner.starts[number + 1]]
            bag.update(number=number, moved=bool(of_bag.any()))
            for row in bag["rows"] if bag["moved"] else ():
                row["moved"] = int(of_bag[row["at"]])
        content.values["review"] = {
            "version": version,
            "labels": learner.labels,
            "questions": questions,
            "has_learned": layer is not None,
            "gained": int((moves > 0).sum()),
            "lost": int((moves < 0).sum()),
        }
        return _Refit(version, marks, content)

    def _as_shown(self, prediction: Prediction) -> Predictions:
        tables = prediction_tables(prediction, self._origin.options.get("label_separator", ";"))
        return with_features(as_if_written(tables, self._origin), prediction.data)
