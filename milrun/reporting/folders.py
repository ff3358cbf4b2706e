"""Finding results folders."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from milrun.errors import MilrunError
from milrun.reporting.output import is_ours
from milrun.resources import packaged

LOCAL_RESULTS = Path("results")
PAGE_NAME = "report.html"


def holds_results(folder: Path) -> bool:
    return (folder / "run.json").exists() or (folder / "folds.csv").exists()


def experiment_folders(folder: Path) -> list[Path]:
    """The folder itself if it is an experiment's, or else the experiments' folders inside it."""
    if holds_results(folder):
        return [folder]
    return sorted(inner for inner in folder.iterdir() if holds_results(inner)) if folder.is_dir() else []


def shipped_folders() -> dict[str, Path]:
    """The results that ship with milrun, by name. In a checkout they share a folder with the user's."""
    return {
        folder.name: folder
        for folder in experiment_folders(packaged("results"))
        if (packaged("configs") / f"{folder.name}.yaml").is_file()
    }


def folder_titles(folders: list[Path]) -> list[str]:
    """Each path as it was given or, since tables are passed on, only enough of an absolute one to tell it."""

    def title(folder: Path) -> str:
        others = [other.parts for other in folders if other != folder]
        ends = (folder.parts[-count:] for count in range(1, len(folder.parts)))
        unique = (end for end in ends if all(other[-len(end) :] != end for other in others))
        return str(Path(*next(unique, folder.parts[1:])) if folder.is_absolute() else folder)

    return list(map(title, folders))


def no_results(folder: Path) -> MilrunError:
    quick = next((path for path in (folder / "quick", *folder.glob("*/quick")) if holds_results(path)), None)
    advice = f"For the --quick results, name {quick}." if quick else "`milrun experiment` writes them."
    return MilrunError(f"{folder} holds no results. {advice}")


@contextmanager
def dropping_stale_report(folder: Path) -> Iterator[None]:
    """Remove the report in an experiment's folder if the block changes the rows, unless it was edited."""

    def rows() -> bytes:
        with suppress(OSError):
            return (folder / "folds.csv").read_bytes()
        return b""

    before = rows()
    try:
        yield
    finally:
        if rows() != before and is_ours(folder / PAGE_NAME):
            (folder / PAGE_NAME).unlink()
