"""The checks as JUnit XML, which CI systems show test by test."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.slices.discovery import Discovery
from slicewise.core.errors import SlicewiseError
from slicewise.report.tables import line, sentence

_CHILDREN = {"fail": "failure", "undecided": "failure", "open": "skipped"}


def as_junit(comparisons: Mapping[Comparison, Discovery | None]) -> str:
    """Return an XML document with a test suite for each comparison and its discovery."""
    return _document(_suite(*each) for each in comparisons.items())


def rankings_as_junit(rankings: Sequence[Ranking]) -> str:
    """Return an XML document with a test suite for each candidate, whose first test is its verdict.

    Raises:
        SlicewiseError: If a ranking has no verdict.
    """
    if not all(each.verdicts for each in rankings):
        raise SlicewiseError("This report needs verdicts, so the ranking takes a baseline.")
    return _document(_candidate_suite(each, name) for each in rankings for name in each.verdicts)


def _candidate_suite(ranking: Ranking, model: str) -> Element:
    name = line(f"{model} against {ranking.baseline} ({ranking.configuration})")
    suite, group = Element("testsuite", name=name), f"slicewise.{ranking.task}"
    verdict, comparison = ranking.verdicts[model], ranking.comparison(model)
    _add_test(suite, group, "Verdict", verdict.outcome, verdict.reason)
    for check in comparison.all_checks if comparison else ():
        _add_test(suite, group, f"{check.slice}: {check.rule}", check.outcome, check.finding)
    return _with_counts(suite)


def _document(suites: Iterable[Element]) -> str:
    root = Element("testsuites", name="slicewise")
    root.extend(suites)
    indent(_with_counts(root))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(comparison: Comparison, found: Discovery | None) -> Element:
    old, new, verdict = comparison.baseline.model, comparison.candidate.model, comparison.verdict
    suite = Element("testsuite", name=line(f"{new} against {old} ({comparison.configuration})"))
    properties = SubElement(suite, "properties")
    for name, value in (("verdict", verdict.outcome), ("reason", verdict.reason)):
        SubElement(properties, "property", name=name, value=sentence(value))
    group = f"slicewise.{comparison.task}"
    checks = comparison.checks
    for row in checks.to_dict("records"):
        _add_test(suite, group, f"{row['slice']}: {row['rule']}", row["outcome"], row["finding"])
    checked = set(checks.loc[checks["kind"] == "discovered", "slice"])
    for each in found.findings if found else ():
        if each.name not in checked:
            _add_test(suite, group, f"{each.name}: Discovered", "open", each.sentence)
    for at, note in enumerate(n for n in comparison.notes if n.level == "warning"):
        _add_test(suite, group, f"Warning {at + 1}", "open", note)
    return _with_counts(suite)


def _add_test(suite: Element, group: str, name: str, outcome: str, finding: str) -> None:
    test = SubElement(suite, "testcase", classname=group, name=line(name), time="0")
    if child := _CHILDREN.get(outcome):
        kind = {"type": outcome} if child == "failure" else {}
        SubElement(test, child, kind, message=sentence(finding)).text = sentence(finding)
    else:
        SubElement(test, "system-out").text = sentence(finding)


def _with_counts(element: Element) -> Element:
    tags = Counter(each.tag for each in element.iter())
    counts = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    element.attrib |= {name: str(tags[tag]) for name, tag in counts.items()}
    return element
