"""The requirements that pyproject.toml and constraints.txt declare."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
USERS_EXTRAS = ("dask", "remote")


def by_name(lines):
    requirements = [Requirement(line) for line in lines if line and not line.startswith("#")]
    return {canonicalize_name(each.name): each for each in requirements}


def required(*extras):
    """Return the dependencies, and those of some extras, by name."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    optional = [line for extra in extras for line in project["optional-dependencies"][extra]]
    return by_name([*optional, *project["dependencies"]])


def pinned():
    return by_name((ROOT / "constraints.txt").read_text().splitlines())


def lowest(requirement):
    """Return the least version that a requirement allows, or None if it states none."""
    return next((each.version for each in requirement.specifier if each.operator == ">="), None)
