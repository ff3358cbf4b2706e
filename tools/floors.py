"""Print each requirement pinned to the oldest version that pyproject.toml allows, for `make test-floors`."""

import tomllib
from pathlib import Path


def floors() -> list[str]:
    """Without torch, whose build depends on the machine, and without the tools for development."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = [packages for extra, packages in project["optional-dependencies"].items() if extra != "dev"]
    required = {each for packages in [project["dependencies"], *extras] for each in packages}
    return sorted(each.replace(">=", "==") for each in required if not each.startswith("torch>"))


if __name__ == "__main__":
    print(*floors(), sep="\n")
