"""One experiment's results, with the names that reports give its problems, methods and measures."""

from dataclasses import dataclass
from functools import cached_property

from milrun.data.targets.classes import Classes
from milrun.evaluation.measures import MEASURES, Measure
from milrun.experiment.results.folder import Results
from milrun.methods.core.catalogue import method_class, method_ids
from milrun.reporting.measurements import Measured

Problem = tuple[str, str]


def problem_title(problem: Problem) -> str:
    return " / ".join(filter(None, problem))


def measure_title(measure: Measure, alpha: float) -> str:
    """A measure's heading, saying whether it is over bags or instances where the table's label does not."""
    heading = measure.heading(alpha)
    level = measure.level.removesuffix("s")
    if measure.is_score and "classes" in measure.targets and not heading.startswith(level):
        heading = f"{level} {heading}"
    return heading[0].upper() + heading[1:]


@dataclass(frozen=True)
class Study:
    results: Results

    @cached_property
    def name(self) -> str:
        return self.results.run.name or self.results.folder.name

    @cached_property
    def measured(self) -> Measured:
        return Measured(self.results)

    @cached_property
    def problems(self) -> list[Problem]:
        return list(dict.fromkeys([*self.measured.problems, *(cell[:2] for cell in self.measured.cells)]))

    @cached_property
    def datasets(self) -> dict[str, list[Problem]]:
        names = dict.fromkeys(dataset for dataset, _ in self.problems)
        return {name: [problem for problem in self.problems if problem[0] == name] for name in names}

    @cached_property
    def titles(self) -> dict[str, str]:
        """What to call each method: the user's label, or the method's title if the label is just its id."""
        entries = {entry.label: entry for entry in self.results.run.methods}
        labels = dict.fromkeys([*entries, *(cell[2] for cell in self.measured.cells)])
        titles: dict[str, str] = {}
        for label in labels:
            entry = entries.get(label)
            title = entry.title if entry and entry.id == label and entry.origin != "user" else None
            titles[label] = title if title and title not in (*labels, *titles.values()) else label
        return titles

    @cached_property
    def oracles(self) -> set[str]:
        """The labels of methods that train on the true instance labels. They are no rivals of the others."""
        known = (entry for entry in self.results.run.methods if entry.id in method_ids())
        return {entry.label for entry in known if method_class(entry.id).needs_instance_labels}

    @cached_property
    def marked_titles(self) -> dict[str, str]:
        """For wherever a score is shown."""
        return {
            label: title + " (sees true labels)" * (label in self.oracles)
            for label, title in self.titles.items()
        }

    def problems_with(self, *kinds: str) -> list[Problem]:
        """Those whose target is of one of these kinds."""
        return [problem for problem, entry in self.measured.problems.items() if entry.target.is_among(kinds)]

    @cached_property
    def main_measures(self) -> list[Measure]:
        """What methods are tested on: a measure over bags for each kind of data, and one over instances."""
        wanted = dict.fromkeys(self.main_measure(problem) for problem in self.problems)
        wanted |= dict.fromkeys(MEASURES[name] for each in self.problems if (name := self._tested(each)[1]))
        return [measure for measure in wanted if self.measured.has(measure.name)]

    def main_measure(self, problem: Problem) -> Measure:
        """The measure over bags that suits this problem."""
        return MEASURES[self._tested(problem)[0]]

    def _tested(self, problem: Problem) -> tuple[str, str | None]:
        entry = self.measured.problems.get(problem)
        return (entry.target if entry else Classes).tested

    def is_variant(self, problem: Problem) -> bool:
        """Whether a problem is another one's bags under altered labels, and so no evidence of its own."""
        entry = self.measured.problems.get(problem)
        return bool(entry and entry.is_variant)
