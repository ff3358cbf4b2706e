"""Loading a data set of the catalogue by name."""

from pathlib import Path
from typing import Any

from milrun.data.bagset import BagSet
from milrun.data.catalogue.benchmark_files import load_benchmark, load_corel, load_miml, load_readable
from milrun.data.catalogue.birds import load_birds
from milrun.data.catalogue.download import local_copy
from milrun.data.catalogue.entries import check_options, find_dataset
from milrun.data.catalogue.scene_images import find_scene_folder, scene_folder
from milrun.data.catalogue.scenes import scene_bags
from milrun.data.catalogue.sentiment import load_sentiment
from milrun.data.catalogue.synthetic import digit_bags, gaussian_bags


def load_dataset(name: str, problem: str | int | None = None, **options: Any) -> BagSet:
    """Load a data set that milrun knows by name, downloading it on first use if need be.

    Parameters
    ----------
    name : one of those that `milrun datasets list` shows.
    problem : which problem of a set that has several, such as `reuters` or `birds`.
    **options
        `classes` for COREL; `construction`, `pool`, `features`, `embed`, `seed` and `folds` for
        `mit_scene`; `embed` and `reviews` for `sentiment`;
        `seed` for `digits`; `seed` and `bags_per_class` for `gaussians`.

    Notes
    -----
    The 1240 or 1302 features of `mit_scene` come from a PCA on all its images. To evaluate a method,
    take each fold's bags from `data.split(train, test)`, which refits it on the training images.

    Examples
    --------
    >>> load_dataset("musk1")
    <BagSet musk1: 92 bags, 476 instances, 166 features>
    """
    entry = find_dataset(name)
    problem = entry.find_problem(problem)
    check_options(name, options)
    settings = entry.default_options | options
    match entry.kind:
        case "corel":
            data = load_corel(entry, **settings)
        case "scenes":
            data = scene_bags(entry, problem, **settings)
        case "digits":
            data = digit_bags(int(problem), **settings)
        case "gaussians":
            data = gaussian_bags(**settings)
        case "birds":
            data = load_birds(entry, problem)
        case "sentiment":
            data = load_sentiment(entry, **settings)
        case "miml":
            data = load_miml(entry)
        case "readable":
            data = load_readable(entry, problem)
        case _:
            data = load_benchmark(entry, problem)
    data.name, data.problem = entry.name, problem
    data.details = {"Content": entry.description, "Made by": entry.credit, **data.details}
    return data


def fetch_dataset(name: str) -> Path | None:
    """Make every problem of a data set available offline, and check it. Returns where its files lie."""
    entry = find_dataset(name)
    if entry.kind == "scenes":
        load_dataset(name, entry.problems[0], features=254)
        return scene_folder(entry)
    for problem in dict.fromkeys(file.problem or next(iter(entry.problems), "") for file in entry.files):
        load_dataset(name, problem)
    path = local_copy(entry.files[0]) if entry.files else None
    return path.parent if path and len(entry.files) > 1 else path


def is_on_this_machine(name: str) -> bool:
    """Whether a data set can be loaded without a download."""
    entry = find_dataset(name)
    if entry.kind == "scenes" and find_scene_folder(entry):
        return True
    return all(local_copy(file) for file in entry.files)
