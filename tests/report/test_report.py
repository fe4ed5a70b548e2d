import base64
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from PIL import Image

from examples import EXAMPLES
from making import answers, check, compare, evaluate, source, zipped
from slicewise import Domain, Limit, OneOf, Report, Rules, Settings, Workspace

HOSTILE = '<script>x</script><img src=//a.test/i> ![i](http://a.test) *b* | @me {{1}} "\x1b'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def hostile():
    site = np.resize([HOSTILE, "plain", "plain", "plain"], 2000)
    new = (site != HOSTILE) | (np.arange(2000) % 8 == 0)
    files = {
        f"{HOSTILE} {n}": source(answers(p, site=site, confidence=0.9))
        for n, p in enumerate((np.ones(2000), new))
    }
    rules = Rules(
        cases={"Few": OneOf("truth", ["0"])},
        slice_by=["site"],
        limits=[Limit("ece", most=0.5), Limit("log_loss", most=1)],
        coverage=Domain(values={"site": ["plain", f"other {HOSTILE}"]}),
    )
    return Workspace().compare_files(
        Workspace().check(inferences=files), rules=rules, settings=Settings(resamples=20)
    )


def test_users_text_stays_text_in_the_page_and_its_charts(hostile):
    page = Page(Report(hostile, subtitle=HOSTILE).html())
    assert not page.tags & {"script", "a", "link", "iframe"} and HOSTILE[:-1] in page.text
    assert len(page.sources) == 3 and all(s.startswith("data:image/svg+xml;") for s in page.sources)
    for chart in (ElementTree.fromstring(base64.b64decode(s.split(",")[1])) for s in page.sources):
        assert {each.tag.split("}")[1] for each in chart.iter()} <= {
            "svg",
            "g",
            "rect",
            "path",
            "line",
            "text",
        }
        assert "<script>x" in "".join(chart.itertext())


def test_users_text_stays_text_in_the_summary(hostile):
    page = Page(MarkdownIt("commonmark").enable("table").render(Report(hostile).markdown()))
    assert not page.tags & {"script", "img", "a", "em"} and "table" in page.tags
    assert "@me" not in page.text and "http://" not in page.text
    assert hostile.verdict.reason.replace("\x1b", " ") in page.text.replace("\N{WORD JOINER}", "")


def test_junit_has_a_test_for_each_check_and_fails_those_that_block(hostile):
    (suite,) = JUnitXml.fromstring(Report(hostile, discover=False).junit().encode())
    kinds = [[type(each).__name__ for each in test.result] for test in suite]
    expected = {"fail": ["Failure"], "undecided": ["Failure"], "open": ["Skipped"], "pass": []}
    assert kinds == [expected[each] for each in hostile.checks["outcome"]]
    assert set(hostile.checks["outcome"]) == set(expected)
    assert (suite.tests, suite.failures) == (len(kinds), kinds.count(["Failure"]))


@pytest.mark.long
@pytest.mark.parametrize("task", EXAMPLES)
def test_every_task_has_every_analysis_and_a_report(task):
    example = EXAMPLES[task]()
    rules = Rules(slice_by=["side"], coverage=Domain(values={"side": ["nowhere"]}))
    models = example.baseline, example.candidate
    comparison = compare(*models, rules=rules, settings=Settings(resamples=20), **example.files)
    if len(attributes := comparison.attributes()) > 1:
        assert (
            comparison.heat_map(
                next(n for n in attributes[::-1] if n not in ("side", "text.words")), "side"
            )["units"].sum()
            == comparison.flips.units
        )
    if calibration := comparison.candidate.calibration():
        assert calibration.recalibrate().after.count == calibration.count > 0
    text = Page(Report(comparison).html()).text
    assert comparison.verdict.reason in text and comparison.discover().summary in text
    assert re.findall(r"\n(Slices|Calibration|Coverage|Method)\n", text)[:4] == [
        "Slices",
        "Calibration",
        "Coverage",
        "Method",
    ]


def test_one_model_has_a_report_too():
    site = np.resize(["a", "b"], 600)
    text = Page(
        Report(evaluate(answers((site == "a") | (np.arange(600) % 4 == 1), site=site))).html()
    ).text
    assert "How model does" in text and "Discovered: site = b" in text


@pytest.mark.long
def test_the_report_stays_small_with_many_long_slices_and_noisy_photos():
    rng, count = np.random.default_rng(0), 1500
    Image.fromarray(rng.integers(256, size=(700, 900, 3), dtype=np.uint8)).save(
        noise := io.BytesIO(), "PNG"
    )
    site = [f"{at % 750} " + "<&é>" * 500 for at in range(count)]
    old, new = (
        answers(np.arange(count) % 750 != n, site=site, confidence=rng.random(count))
        for n in (1, 2)
    )
    images = zipped({f"{at}.png": noise.getvalue() for at in (1, 2, 751, 752)})
    rules = Rules(slice_by=["site"], coverage=Domain(values={"site": site[:750]}), exact=True)
    comparison = Workspace().compare_files(check(old, new, images=images), rules=rules)
    report = Report(comparison, discover=False)
    html = report.html()
    assert html.count("data:image/jpeg") == 4 and len(html.encode()) < 3_000_000
    assert len(report.markdown()) < 65_536
