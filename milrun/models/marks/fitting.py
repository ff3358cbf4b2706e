"""`fit --marks`: a newly trained model learns from a file of marks, as it would in a review."""

from pathlib import Path
from typing import Any

from milrun.data.bagset import BagSet
from milrun.errors import MilrunError
from milrun.models.marks.learner import Learner, check_takes_marks
from milrun.models.marks.marks_file import SKIP, MarksFile
from milrun.models.marks.reviewed import Reviewed
from milrun.models.training import Trained


def check_marks(path: Path, data: BagSet, estimator: Any) -> None:
    """Before any training. The labels are checked later, since a fit may settle which have key instances."""
    check_takes_marks(data.target, estimator)
    if not path.is_file():
        raise MilrunError(f"There is no file of marks {path}. `milrun review` writes one.")
    if all(mark.answer == SKIP for mark in MarksFile(path, data, None).read()):
        raise MilrunError(f"{path} marks no instance as key or not key. Leave --marks out.")


def with_marks(trained: Trained, path: Path, data: BagSet) -> Trained:
    """`data` also has the bags that were left out of training. Their marks stay unused."""
    learner = Learner(trained.model, trained.data)
    numbers = {bag_id: number for number, bag_id in enumerate(trained.data.bag_ids.tolist())}
    given = [mark for mark in MarksFile(path, data, learner.labels).read() if mark.answer != SKIP]
    marks = [mark._replace(bag=numbers.get(data.bag_ids[mark.bag], -1)) for mark in given]
    marks = [mark for mark in marks if mark.bag >= 0]
    layer, words = learner.layer(marks), [f"{len(marks)} answers from {path.name}."]
    if len(marks) < len(given):
        words.append(f"{len(given) - len(marks)} more are about test bags, and are not used.")
    if conflicts := list(dict.fromkeys(sentence for _, sentence in learner.conflicts(marks))):
        words += conflicts[:3] + [f"{len(conflicts) - 3} more bags are like that."] * (len(conflicts) > 3)
    model = trained.model if layer is None else Reviewed(trained.model, layer, trained.model.source_key_)
    return Trained(model, trained.data, trained.notes | {"Marks": " ".join(words)})
