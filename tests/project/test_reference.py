"""The Python reference is held to the docstrings, and its signatures to the running code."""

import inspect
import pkgutil
from pathlib import Path

import pytest

import slicewise
from reference.pages import items_by_page, pages
from reference.reading import Item, Value, unexplained

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
_STARS = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}


def top_items():
    return [item for items in items_by_page().values() for item in items]


def test_the_pages_are_up_to_date():
    stored = {page.name: page.read_text(encoding="utf-8") for page in FOLDER.glob("*.md")}
    written = pages()
    outdated = sorted(name for name in stored | written if stored.get(name) != written.get(name))
    assert not outdated, f"Run `make docs` to rewrite these pages in docs/reference/: {outdated}"


def test_every_public_name_and_argument_is_explained():
    lacking = unexplained(top_items())
    assert not lacking, "Explain these in their docstrings:\n" + "\n".join(lacking)


@pytest.mark.parametrize(
    ("summary", "arguments", "lacking"),
    [
        ("Return the run with this name.", {"name": ""}, []),
        ("Return a run.", {"name": ""}, ["f: name"]),
        ("Return a run.", {"name": "Its name."}, []),
        ("Return the errors on each class.", {"on": ""}, ["f: on"]),
        ("Return a run by name and version.", {"name": "Its name.", "version": ""}, ["f: version"]),
        ("", {}, ["f"]),
    ],
)
def test_only_a_single_argument_may_be_explained_by_the_summary(summary, arguments, lacking):
    values = [Value(name, "str", text) for name, text in arguments.items()]
    assert unexplained([Item("f", "f", summary, values)]) == lacking


def test_every_top_level_name_has_a_section():
    assert set(slicewise.__all__) - {item.name for item in top_items()} == set()


def parameters_of(running):
    """Return a callable's parameters, without the one that takes the object itself."""
    if inspect.isclass(running) and inspect.isfunction(running.__init__):
        running = running.__init__  # a metaclass would hide them
    parameters = list(inspect.signature(running).parameters.values())
    return [each for each in parameters if each.name not in ("self", "workspace")]


def test_the_signatures_are_those_of_the_running_code():
    """The pages are made from the source's text, where decorators and fields could mislead."""
    every = (each for item in top_items() for each in item.with_descendants())
    callables = {item.path: item for item in every if item.arguments is not None}
    assert len(callables) > 250
    for path, item in callables.items():
        running = pkgutil.resolve_name(path)
        assert callable(running), f"{path} is shown as a method"
        expected = [
            (_STARS.get(p.kind, "") + p.name, p.kind is p.KEYWORD_ONLY, p.default is not p.empty)
            for p in parameters_of(running)
        ]
        shown = [(each.name, each.is_keyword_only, bool(each.default)) for each in item.arguments]
        assert shown == expected, path
