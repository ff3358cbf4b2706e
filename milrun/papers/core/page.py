"""The parts of the HTML report that set measured numbers against published ones."""

from dataclasses import replace

from matplotlib.figure import Figure

from milrun.papers.core.catalogue import paper_of, papers, protocols, table_entries
from milrun.papers.core.claims import all_claims
from milrun.papers.core.figures import against_published, judged_scores
from milrun.papers.core.layout import detailed_sheet, detailed_sheets, tally_sentence
from milrun.papers.core.published import published_numbers
from milrun.papers.core.sources import measured_as_in_paper
from milrun.papers.core.table import Cell, Part, Table
from milrun.papers.core.writing import build_tables, source_cautions
from milrun.reporting.page.blocks import Block, Chapter, Folded, Notes, Section, Text, chart
from milrun.reporting.sheets import Entry, Sheet
from milrun.reporting.study import Study, problem_title

TITLE = "Measured against published"
_CAPTION = "Each point is one cell of a paper's table. On the line, the two numbers are equal."


def _panels(groups: dict[str, list[Cell]]) -> list[Figure]:
    return [against_published({title: cells}) for title, cells in groups.items()]


def _is_a_papers(study: Study) -> bool:
    return study.results.run.name in protocols() and not study.results.run.quick


def _only(table: Table, experiments: set[str]) -> Table:
    """Without the cells of experiments that the page is not about."""
    parts = [
        replace(part, cells=[cell for cell in part.cells if cell.experiment in experiments])
        for part in table.parts
    ]
    return replace(table, parts=[part for part in parts if part.cells])


def papers_chapter(studies: list[Study]) -> Chapter | None:
    """The claims and tables that these studies decide, if any is a full run of a paper's experiment."""
    results = {study.name: study.results for study in studies if _is_a_papers(study)}
    if not results:
        return None
    experiments = {name: measured_as_in_paper(name, results.get(name)) for name in protocols()}
    names = [name for name, entry in table_entries().items() if results.keys() & entry.experiments]
    tables = [_only(table, set(results)) for table in build_tables(experiments, names)]
    sections = []
    if decided := [claim for claim in all_claims(experiments) if claim.outcome != "undecided"]:
        rows = [
            [
                Entry(claim.statement, "prose"),
                Entry(claim.outcome, "below" if claim.outcome.startswith("not") else "reproduced"),
                Entry(claim.evidence, "prose"),
            ]
            for claim in decided
        ]
        sections.append(
            Section("Claims", [Sheet("", ["Claim", "Outcome", "Measured"], [[row] for row in rows])])
        )
    if groups := judged_scores(tables):
        sections.append(Section(TITLE, [chart(_panels(groups), TITLE, _CAPTION)]))
    folded: list[Block] = [
        Folded(
            table.title,
            [
                *(Text(text, "warning") for text in table.cautions),
                *detailed_sheets(table),
                Notes(table.notes),
            ],
            place == 0,
            tally_sentence(table),
        )
        for place, table in enumerate(tables)
    ]
    cited = [f"{paper.name}: {paper.citation}" for paper in papers() if paper.tables.keys() & names]
    description = " ".join([*cited, "Their numbers are reference data."])
    sections.append(Section("Tables", folded))
    return Chapter("The papers", description, sections, alerts=source_cautions(experiments))


def _cells_in_print(study: Study, measure: str) -> list[Cell]:
    """The study's cells for which a paper itself has a number, on the same bags."""
    printed = {
        key[1:]: (paper, number)
        for key, number in published_numbers().items()
        if not (paper := paper_of(key[0])).is_second_hand
    }
    cells = []
    for problem, data in study.measured.problems.items():
        if study.is_variant(problem) or data.options.get("classes"):
            continue
        for label, title in study.titles.items():
            method = study.results.run.method(label, data.dataset)
            key = (data.name or "", data.source_problem or "", (method and method.id) or "", measure)
            ours = study.measured(*problem, label, measure)
            if key in printed and not ours.missing:
                paper, number = printed[key]
                in_percent = number.value > 1
                cells.append(
                    Cell(
                        row=problem_title(problem),
                        column=title,
                        dataset=data.dataset,
                        measure=measure,
                        ours=ours.scaled(100 if in_percent else 1),
                        digits=1 if in_percent else 2,
                        published=number,
                        panel=paper.name + " (%)" * in_percent,
                    )
                )
    return cells


def published_section(study: Study) -> Section | None:
    """For a user's own experiment: the cells for which a paper has a number. None has a verdict."""
    if _is_a_papers(study) or study.results.run.quick:
        return None
    parts = [
        Part(measure.capitalize(), cells)
        for measure in ("accuracy", "precision", "recall")
        if (cells := _cells_in_print(study, measure))
    ]
    if not parts:
        return None
    table = Table("", "", "Problem", parts)
    groups: dict[str, list[Cell]] = {}
    for cell in table.cells:
        groups.setdefault(cell.panel, []).append(cell)
    lead = "The papers report some of these cells. Their protocols may differ, so there are no verdicts."
    figure = chart(_panels(groups), TITLE, _CAPTION)
    return Section(TITLE, [Text(lead), figure, *(detailed_sheet(table, part) for part in parts)])
