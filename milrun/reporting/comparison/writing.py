"""The comparison as text, and as a folder of tables and figures."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from milrun.errors import MilrunWarning
from milrun.evaluation.statistics import compare_across_problems
from milrun.reporting import formats
from milrun.reporting.comparison.layout import comparison_notes, comparison_rows, comparison_sheet
from milrun.reporting.comparison.sweeps import sweep_figures
from milrun.reporting.comparison.table import ComparisonTable
from milrun.reporting.figures.critical_difference import critical_difference
from milrun.reporting.figures.style import rendered
from milrun.reporting.output import write_files
from milrun.reporting.ranking import diagram_caption

# Narrower than on a screen, so that the lettering is still legible at a column's width.
PRINT_SCALE = 0.7


def comparison_text(table: ComparisonTable, style: str) -> str:
    if style == "csv":
        rows = comparison_rows(table)
        return formats.csv_grid(rows, list(rows[0]))
    sheet, (title, *notes) = comparison_sheet(table), [*comparison_notes(table), *table.cautions]
    if style == "latex":
        return formats.latex_fragment([formats.latex_table(formats.stacked_for_print(sheet), title, notes)])
    grid = formats.markdown_grid(sheet.header, sheet.rows)
    return "\n\n".join([formats.markdown_paragraph(title), grid, formats.markdown_list(notes)]) + "\n"


def _figures(table: ComparisonTable) -> Iterator[tuple[str, Figure]]:
    if table.has_independent_problems:
        comparison = compare_across_problems(table.ranked)
        caption = f"{table.title}. {diagram_caption(comparison, len(table.ranked))}"
        yield "critical-difference", critical_difference(list(table.ranked.columns), comparison, caption)
    else:
        cause = (
            "it needs two methods with results on two data sets"
            if len(table.ranked) < 2
            else "some of the problems are variants of one another, with the same bags"
        )
        warnings.warn(f"There is no critical-difference diagram: {cause}.", MilrunWarning, stacklevel=2)
    taken: set[str] = set()
    for title, figure in sweep_figures(table):
        # Only what every file system and \includegraphics take.
        name = "-".join(["sweep", *re.findall("[a-z0-9]+", title.lower())])[:80]
        name += f"-{len(taken) + 1}" if name in taken else ""
        taken.add(name)
        figure.set_figheight(PRINT_SCALE * figure.get_figheight())
        yield name, figure


def _preview(figure_names: list[str]) -> str:
    """A whole LaTeX document, to see the table and figures before they go into a paper."""
    figures = [
        rf"\begin{{figure}}[htbp]\centering\includegraphics[width=\linewidth]{{{name}.pdf}}\end{{figure}}"
        for name in figure_names
    ]
    body = [r"\begin{document}", r"\input{comparison.tex}", *figures, r"\end{document}", ""]
    return "\n".join([r"\documentclass{article}", formats.LATEX_PACKAGES, *body])


def write_comparison(table: ComparisonTable, folder: Path, force: bool = False) -> list[Path]:
    """Write the table in every format, and each figure as PDF and SVG. Returns the files."""
    files: dict[Path, str | bytes] = {
        folder / f"comparison{suffix}": comparison_text(table, style)
        for style, suffix in formats.SUFFIXES.items()
    }
    figures = dict(_figures(table))
    for name, figure in figures.items():
        figure.set_figwidth(PRINT_SCALE * figure.get_figwidth())
        files |= {
            folder / f"{name}.pdf": rendered(figure, "pdf"),
            folder / f"{name}.svg": rendered(figure, "svg"),
        }
    files[folder / "preview.tex"] = _preview(list(figures))
    drawn = (f"{name}.{kind}" for name in ("critical-difference", "sweep-*") for kind in ("pdf", "svg"))
    write_files(files, force, earlier=[path for pattern in drawn for path in folder.glob(pattern)])
    return list(files)
