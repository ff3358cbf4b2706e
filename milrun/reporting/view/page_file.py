"""Writing a page without destroying one that somebody has edited."""

from pathlib import Path

from milrun.models.prediction_migration import is_page_of_version_1
from milrun.reporting.output import check_replaceable, write_files


def check_page_replaceable(path: Path, force: bool) -> None:
    check_replaceable(path, force or is_page_of_version_1(path))


def write_page(path: Path, page: str, force: bool) -> None:
    write_files({path: page}, force or is_page_of_version_1(path))
