"""The checks as JUnit XML, which CI systems show test by test."""

from collections import Counter
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.slices.discovery import Discovery
from slicewise.report.tables import line

_CHILDREN = {"fail": "failure", "undecided": "failure", "open": "skipped"}


def as_junit(comparisons: Mapping[Comparison, Discovery | None]) -> str:
    """Return an XML document with a test suite for each comparison and its discovery."""
    root = Element("testsuites", name="slicewise")
    root.extend(_suite(*each) for each in comparisons.items())
    indent(_with_counts(root))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(comparison: Comparison, found: Discovery | None) -> Element:
    old, new, verdict = comparison.baseline.model, comparison.candidate.model, comparison.verdict
    suite = Element("testsuite", name=line(f"{new} against {old} ({comparison.configuration})"))
    properties = SubElement(suite, "properties")
    for name, value in (("verdict", verdict.outcome), ("reason", verdict.reason)):
        SubElement(properties, "property", name=name, value=line(value))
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
        SubElement(test, child, kind, message=line(finding)).text = line(finding)
    else:
        SubElement(test, "system-out").text = line(finding)


def _with_counts(element: Element) -> Element:
    tags = Counter(each.tag for each in element.iter())
    counts = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    element.attrib |= {name: str(tags[tag]) for name, tag in counts.items()}
    return element
