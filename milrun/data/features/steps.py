"""Steps that turn what was read into features, and a chain of them that is stored with a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from milrun.numerics.state import State


class Step(State):
    """Something that is learned from training bags and then applied to any bags.

    Attributes
    ----------
    takes : what a bag is before this step: "features", "texts" or "rows"
    learns_columns : whether `fit` on other bags may give other columns
    """

    takes: ClassVar[str] = "features"
    learns_columns: ClassVar[bool] = False

    def fit(self, bags: Sequence[Any]) -> Self:
        """The same step, learned from these bags alone. A step that learns nothing gives itself."""
        return self

    def transform(self, bags: Sequence[Any]) -> Any:
        """A matrix for each bag."""
        raise NotImplementedError

    def adopt(self, bags: Sequence[Any], read_for: "Step") -> Sequence[Any]:
        """Bags that were read for another step of its kind, as this one takes them."""
        return bags

    def feature_names(self, before: list[str] | None) -> list[str] | None:
        return before

    def sources(self, bags: Sequence[Any]) -> tuple[str, list[Any]]:
        """For a digest: its settings, and a matrix for each bag that is the same on every machine."""
        return "", list(bags)


@dataclass(frozen=True, eq=False)
class Chain(State):
    steps: tuple[Step, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.steps)

    @property
    def takes(self) -> str:
        """Images are described while they are read, so what describes them is only kept here."""
        return self.steps[0].takes if self.steps else Step.takes

    @property
    def extractor(self) -> Any:
        """The step that describes texts or images, if it begins with one."""
        return self.steps[0] if self.takes in ("texts", "images") else None

    def find(self, kind: type) -> Any:
        return next((step for step in self.steps if isinstance(step, kind)), None)

    def fit_transform(self, bags: Sequence[Any], same_columns: bool = False) -> tuple["Chain", list[Any]]:
        """The chain as learned from these bags, and their features."""
        steps = []
        for step in self.steps:
            steps.append(step if same_columns and step.learns_columns else step.fit(bags))
            bags = steps[-1].transform(bags)
        return Chain(tuple(steps)), list(bags)

    def transform(self, bags: Sequence[Any]) -> list[Any]:
        for step in self.steps:
            bags = step.transform(bags)
        return list(bags)

    def feature_names(self, names: list[str] | None) -> list[str] | None:
        for step in self.steps:
            names = step.feature_names(names)
        return names
