"""pyproject.toml is held to the imports, and no text tells users to install Slicewise by name."""

import ast
import re
import sys
from functools import cache
from importlib.metadata import packages_distributions

import pytest
from packaging.utils import canonicalize_name

from declared import ROOT, USERS_EXTRAS, lowest, pinned, required

PRODUCT = ("core", "db", "pages", "sample_data", "src")
# Developers run these to make the demo's data again, and the product imports none of them.
DATA_MAKERS = ("make_digits.py", "make_loans.py", "make_streets")
# The name is not ours on PyPI, so pip would fetch a stranger's package, or none.
BY_NAME = re.compile(
    r"""\b(install|add|uvx|pipx\ run)\s+((-U|-q|--[\w-]+)\s+)*["'`]?
    slicewise\b(?!(\[[\w,]+\])?\s*@|[/.-]\w)
    |slicewise\[[\w,]+\](?!\s*@)""",
    re.VERBOSE,
)


def files_in(*folders):
    return {file.resolve() for folder in folders for file in (ROOT / folder).rglob("*.py")}


@cache
def distributions():
    return packages_distributions()


@cache
def packages_in(file):
    """Return the top-level names that a file imports, inside functions too."""
    names = set()
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add(node.module)
    return {name.partition(".")[0] for name in names} - {"slicewise", *sys.stdlib_module_names}


def imported_by(files, *, own=()):
    """Return the distributions that some files import, each with one file that does."""
    return {
        canonicalize_name(distribution): file
        for file in files
        for package in packages_in(file).difference(own)
        for distribution in distributions().get(package, [package])
    }


def test_the_dependencies_are_just_what_the_product_imports():
    imported = imported_by({f for f in files_in(*PRODUCT) if not set(DATA_MAKERS) & set(f.parts)})
    declared = required(*USERS_EXTRAS)

    assert {name: file for name, file in imported.items() if name not in declared} == {}
    assert declared.keys() - imported.keys() == {"aiohttp"}  # fsspec needs it for http


def test_all_that_the_tests_and_benchmarks_import_is_declared():
    files = files_in("tests", "benchmarks", "sample_data")
    own = {file.stem for file in files} | {file.parent.name for file in files}
    imported = imported_by(files, own=own)
    declared = required("dev", *USERS_EXTRAS)

    assert "pytest" in imported
    assert {name: file for name, file in imported.items() if name not in declared} == {}


def test_each_dependency_has_a_lower_bound_and_is_pinned_within_its_range():
    pins = {name: next(iter(each.specifier)).version for name, each in pinned().items()}

    assert [name for name, each in required(*USERS_EXTRAS).items() if not lowest(each)] == []
    for name, requirement in required("dev", *USERS_EXTRAS).items():
        assert name in pins and pins[name] in requirement.specifier, name


@pytest.mark.parametrize(
    ("text", "is_by_name"),
    [
        ("pip install slicewise", True),
        ("pip install -U 'slicewise[remote]'", True),
        ("Install slicewise[dask].", True),
        ("uvx slicewise demo", True),
        ('pip install ".[dask]"', False),
        ("pip install ./slicewise", False),
        ('pip install "slicewise[dask] @ git+file:///source"', False),
    ],
)
def test_installing_by_name_is_told_from_installing_by_address(text, is_by_name):
    assert bool(BY_NAME.search(text)) == is_by_name


def test_no_doc_message_or_workflow_installs_slicewise_by_name():
    others = ("README.md", "CHANGELOG.md", "Dockerfile", "Makefile", ".ci/*", "docs/**/*.md")
    files = files_in(*PRODUCT, "examples") | {f for each in others for f in ROOT.glob(each)}
    lines = [line for file in files for line in file.read_text().splitlines()]

    assert any("pip install" in line for line in lines)
    assert [line for line in lines if "slicewise" in line and BY_NAME.search(line)] == []
