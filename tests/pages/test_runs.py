"""The Runs screen: the ranking, the matrix and the trade-offs."""

import json
import re
from html import unescape
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

from contenders import Animals
from making import source
from screens import opened, said
from slicewise import Listed, Rules


@pytest.fixture
def animals(workspace):
    made = Animals()
    made.models = made.five() | {"short": made.model(1).head(20)}
    made.suite, made.runs = made.stored(workspace, made.models)
    return made


def grid(app, name):
    (found,) = (each.proto.body for each in app.get("html") if f"frame {name}" in each.proto.body)
    return found


def rows(app, name):
    """The words in each row of a table."""
    each = (re.sub("<[^>]+>", " ", row) for row in grid(app, name).split("<tr")[2:])
    return [
        " ".join(
            unescape(
                row.partition(">")[2] if row.lstrip().startswith("class") else row.lstrip(">")
            ).split()
        )
        for row in each
    ]


def links(app):
    found = re.findall(r'<a href="([^"]+)"[^>]*>([^<]+)', grid(app, "matrix"))
    return [(dict(parse_qsl(urlsplit(unescape(address)).query)), text) for address, text in found]


def test_it_opens_on_the_ranking_against_production(workspace, animals):
    workspace.decisions.record("approve", None, animals.runs["v2"], reason="The first")
    app = opened("runs")
    standings = {row.split()[row[0].isdigit()]: row for row in rows(app, "standings")}
    assert list(standings)[2:] == ["v2", "v1", "v5", "short"] and "in production" in standings["v2"]
    assert "Pass" in standings["v4"] and "Fail On weather = snow" in standings["v3"]
    assert "Incomplete: 20 of 3,000" in standings["short"] and "Checking" not in grid(
        app, "standings"
    )
    assert "v4 may replace v2." in said(app.markdown)
    assert rows(app, "matrix")[1].startswith("weather = snow")


@pytest.mark.parametrize("query", [{}, {"metric": "macro_f1", "rows": ":label"}])
def test_a_cell_opens_the_figure_that_it_shows(animals, query):
    cells = [each for each in links(opened("runs", **query)) if "slice" in each[0]]
    assert len(cells) == 15
    for address, value in cells[1:3]:
        assert f"**{value}**" in said(opened("compare", **address).markdown)


def test_a_long_matrix_has_a_search_and_pages(workspace, monkeypatch):
    animals = Animals(300)
    animals.stored(workspace, {"a": animals.model(0.8), "<b>": animals.model(0.9)})
    ids = np.array_split(animals.truth["id"].to_numpy(), 30)
    cases = {f"<i>case {at}": Listed(list(own)) for at, own in enumerate(ids)}
    suite = workspace.suites.save("animals", "Many", rules=Rules(cases=cases))
    for model in ("a", "<b>"):
        workspace.runs.run(model, suite)
    monkeypatch.setattr("slicewise.pages.views.runs.matrix._MOST_CELLS", 40)
    pages = [rows(opened("runs", cells=page, order="listed"), "matrix") for page in "12"]
    assert [len(each) for each in pages] == [21, 11] and pages[1][-1].startswith("<i>case 29")
    app = opened("runs", cases="CASE 29")
    assert len(rows(app, "matrix")) == 2 and "<i>case" not in grid(app, "matrix")
    assert "No row has 'x'" in said(opened("runs", cases="x").caption)


@pytest.mark.long
def test_seeds_are_ranked_as_one_on_request(workspace, animals):
    for name, recipe in {"v1": "old", "v5": "old", "v2": "new", "v4": "new"}.items():
        workspace.models.edit(name, metadata={"recipe": recipe})
    assert len(rows(opened("runs"), "standings")) == 6
    app = opened("runs", recipe="recipe")
    assert grid(app, "standings").count(">2 seeds<") == 2 and len(rows(app, "standings")) == 4
    assert not links(app)  # Compare cannot show a recipe, which the baseline is


def test_a_link_to_a_superseded_baseline_keeps_it(workspace, animals):
    newer = workspace.check(dataset="animals", inferences={"v5": source(animals.model(0.99))})
    workspace.datasets.store(newer, replace=True)
    workspace.runs.run("v5", animals.suite)
    app = opened("runs", against=str(animals.runs["v5"].id))
    assert f"against v5 (run {animals.runs['v5'].id})" in grid(app, "standings")
    assert "Pass" not in grid(app, "standings")


def test_the_trade_offs_plot_a_number_from_metadata(workspace, animals):
    for name, latency in {"v1": 40, "v2": 30, "v4": 60}.items():
        workspace.models.edit(name, metadata={"latency": latency})
    app = opened("runs", tab="trade-offs")
    (chart,) = app.get("vega_lite_chart")
    assert json.loads(chart.proto.spec)["layer"][0]["encoding"]["x"]["title"] == "latency"
    assert "Left out for lack of a figure: 'v3', 'v5'" in said(app.caption)


def test_a_link_that_names_only_a_suite_opens_its_dataset(workspace, animals):
    other = Animals(60, seed=1)
    workspace.datasets.store(other.check({"alone": other.model(0.8)}, workspace), "newer")
    workspace.runs.run("alone", workspace.suites.get("newer"))
    assert len(rows(opened("runs", suite=str(animals.suite.id)), "standings")) == 6
