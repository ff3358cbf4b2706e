"""What a section that draws raw predictions says where records/ lacks them."""

from milrun.reporting.folders import shipped_folders
from milrun.reporting.page.blocks import Block, Text
from milrun.reporting.study import Problem, Study


def lacking_records(study: Study, problems: list[Problem]) -> list[Block]:
    """Name the methods that are left out, and the command that would add them."""
    results, shipped = study.results, shipped_folders()
    methods: dict[str, dict[str, None]] = {}
    for cell in results.run.cells:
        if cell.name[:2] in problems and not results.store_of(cell.name).holds(cell):
            methods.setdefault(cell.baseline or study.name, {})[study.titles[cell.method]] = None
    return [
        Text(
            f"Left out, in whole or in part: {', '.join(titles)}. Their raw scores are not in records/. "
            f"`milrun experiment {name if name in shipped else 'CONFIG'}` computes them"
            + ("." if name in shipped else f", given the config of {name}."),
            "left-out",
        )
        for name, titles in methods.items()
    ]
