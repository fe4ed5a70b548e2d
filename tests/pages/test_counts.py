"""Each count in the demo opens exactly what it counts."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest
import streamlit as st

from screens import opened, said
from slicewise import Workspace, demo
from slicewise.charts.heat import PICK
from slicewise.core.model.conditions import key_of
from slicewise.pages import views, widgets
from slicewise.pages.widgets import choices, navigation
from slicewise.pages.widgets.gallery import cards

pytestmark = pytest.mark.long

ITEMS, SAMPLES = re.compile(r"\(([\d,]+)\)$"), re.compile(r"([\d,]+) samples?\)?$")


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    return demo.filled_demo(Workspace(tmp_path_factory.mktemp("beside-the-demo")))


class Crawler:
    """Collects the address behind every button to Samples, and then opens each."""

    def __init__(self, workspace, monkeypatch):
        self.workspace, self.links, self.listed = workspace, [], None
        real_button, real_chart = st.button, st.altair_chart

        def button(label, key=None, **options):
            self.label = label.replace("\\", "")
            return real_button(label, key, **options) or str(key).startswith("samples-")

        def go(screen, **chosen):
            self.links.append((self.label, choices.for_link(chosen)))

        def chart_with_cells_picked(chart, **options):
            drawn = real_chart(chart, **options)
            picked = {"selection": {PICK: [{"at": 0}, {"at": 4}]}}
            return picked if "on_select" in options else drawn

        def count_cards(viewer, items, *_):  # painting them would take most of the time
            self.listed = len(items)

        # A module that is first imported under these patches would keep them for later tests.
        for package in (views, widgets):
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                import_module(module.name)
        monkeypatch.setenv("SLICEWISE_WORKSPACE", str(workspace.path))
        monkeypatch.setattr(st, "button", button)
        monkeypatch.setattr(st, "altair_chart", chart_with_cells_picked)
        monkeypatch.setattr(navigation, "go", go)
        monkeypatch.setattr(cards, "show_cards", count_cards)
        self.followed = set()

    def runs_on(self, dataset, suite):
        runs = [r for r in self.workspace.runs.all() if (r.dataset, r.suite) == (dataset, suite)]
        return runs[-2:]

    def start(self, dataset, suite):
        old, new = self.runs_on(dataset, suite)
        ids = {"suite": new.suite_id, "baseline": old.id, "candidate": new.id, "resamples": 20}
        self.selection = {key: str(value) for key, value in ids.items()}

    def crawl(self, screen, **query):
        """Check every count on a screen. Return the screen, and the counts by their labels."""
        self.links = []
        app = opened(screen, **self.selection, **query)
        counts = {}
        for label, address in list(self.links):
            if found := ITEMS.search(label) or SAMPLES.search(label):
                counts[label] = int(found[1].replace(",", ""))
            if (visit := (label, *address.items())) not in self.followed:
                self.followed.add(visit)
                self._follow(label, address, counts.get(label))
        return app, counts

    def _follow(self, label, address, count):
        self.listed = 0
        app = opened("samples", **address)
        assert not app.warning and not app.error, label
        assert app.query_params.get("slice") == address.get("slice"), label
        if ITEMS.search(label):
            assert self.listed == count, label
            kinds = app.segmented_control(key="choice-show")
            assert kinds.format_func(kinds.value).endswith(f"({count:,})"), label
        elif count is not None:
            assert f"Among {count:,} sample" in said(app.caption), label
        else:
            assert label.startswith("See what went wrong in") and self.listed, label


@pytest.fixture
def crawler(filled, monkeypatch):
    return Crawler(filled, monkeypatch)


def table_of_slices(app):
    return app.dataframe[0].value.set_index("Slice")


SUITES = [("Synthetic streets", "Road safety"), ("Handwritten digits", "Scanning conditions")]
OTHER_SUITES = [("Synthetic streets", "All samples"), ("Handwritten digits", "All samples")]
EVERY_SUITE = [*SUITES, *(pytest.param(*each, marks=pytest.mark.long) for each in OTHER_SUITES)]


@pytest.mark.parametrize(("dataset", "suite"), EVERY_SUITE)
def test_the_counts_on_compare(crawler, dataset, suite):
    crawler.start(dataset, suite)
    app, counts = crawler.crawl("compare")
    for card in app.metric[2:]:
        assert int(card.value.replace(",", "")) in counts.values()
    for tab in app.tabs[1:]:
        crawler.crawl("compare", tab=choices.url_name(tab.label))
    crawler.crawl("compare", tab="broken-and-fixed", show="fixed")
    crawler.crawl("calibration", tab="thresholds", candidate_threshold="0.7")
    assert len(crawler.followed) >= 5


@pytest.mark.parametrize(("dataset", "suite"), EVERY_SUITE)
@pytest.mark.parametrize("side", ["both", "baseline"])
def test_the_counts_on_slices(crawler, dataset, suite, side):
    crawler.start(dataset, suite)
    app, counts = crawler.crawl("slices", side=side)
    worst = table_of_slices(app).iloc[0]
    assert worst["Broken" if side == "both" else "Failed"] in counts.values()
    assert len(crawler.crawl("slices", side=side, tab="heat-map")[1]) == 2
    assert crawler.crawl("slices", side=side, tab="discover")[1]
    assert crawler.crawl("slices", side=side, tab="coverage")[1] or suite != "Road safety"


@pytest.mark.parametrize(
    "query",
    [
        {"explore": "time_of_day,object.distance"},
        {"explore": "weather,time_of_day", "side": "candidate", "candidate_threshold": "0.7"},
        {"side": "baseline", "among": "weather = fog", "baseline_threshold": "0.2"},
        {"slice": "Far objects"},
    ],
)
def test_the_counts_of_explored_and_narrowed_slices(crawler, query):
    crawler.start(*SUITES[0])
    app, counts = crawler.crawl("slices", **query)
    row = table_of_slices(app).loc[app.selectbox(key="choice-slice").value]
    assert f"See them one by one ({row['Failed' if 'side' in query else 'Broken']:,})" in counts


def test_the_counts_of_gaps_and_periods(crawler):
    crawler.start("Synthetic loans", "Fair lending")
    assert sum(crawler.crawl("slices", tab="gaps")[1].values()) == 8000
    assert crawler.crawl("slices", tab="over-time", time_metric="fpr")[1]


def test_a_discovered_slice_is_kept_on_every_way_to_its_samples(crawler):
    crawler.start(*OTHER_SUITES[0])
    comparison = crawler.workspace.compare(*crawler.runs_on(*OTHER_SUITES[0]))
    finding = comparison.discover().findings[0]
    named = {"slice": finding.name, "where": key_of(finding.condition).decode()}

    _, counts = crawler.crawl("compare", tab="why-it-failed", **named)
    errors = comparison.error_types(finding.condition).set_index("type")
    assert f"Misses: not found ({errors['candidate misses']['missed']:,})" in counts
    assert f"See what broke here ({finding.whole.flips.broken:,})" in counts

    _, counts = crawler.crawl("slices", tab="heat-map", rows="weather", **named)
    assert counts and all(finding.name in label for label in counts)


def test_the_searches_in_the_docs_find_samples_in_the_demo(crawler):
    manual = (Path(__file__).parents[2] / "docs/app.md").read_text(encoding="utf-8")
    paragraph = manual.partition("The search takes")[2].partition("\n\n")[0]
    searches = re.findall(r"`(\w+[=<>]\w+)`", paragraph)
    assert len(searches) >= 2
    for search in searches:
        crawler.listed = 0
        opened("samples", search=search)
        assert crawler.listed, search
