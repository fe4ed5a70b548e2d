"""Whether a decision covers a result, and what a report has to say beside it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.model.records import DecisionRecord
from slicewise.core.phrases import listed
from slicewise.core.tasks import task_for


def metric_of(decision: DecisionRecord) -> str:
    """Return the key of the primary metric that a decision was made on."""
    recorded = decision.evidence.get("metric") or (decision.evidence["change"] or {}).get("metric")
    # A record that names none was made when the task's usual metric was the only choice.
    return str(recorded or task_for(decision.configuration).primary.key)


def differences_in_terms(decision: DecisionRecord, result: Evaluation | Comparison) -> list[str]:
    """Return, in words, the rules and settings in which a decision differs from a result."""
    found, rules = [], decision.rules
    if metric_of(decision) != result.primary.key:
        found.append("another primary metric")
    if rules.margin != result.rules.margin:
        found.append("another margin")
    if replace(rules, metric=result.rules.metric, margin=result.rules.margin) != result.rules:
        found.append("other rules")
    if isinstance(result, Comparison):
        models = {"baseline": result.baseline, "candidate": result.candidate}
    else:
        models = {"candidate": result}
    for side, model in models.items():
        recorded = decision.evidence[side] and decision.evidence[side]["threshold"]
        if recorded and model.threshold and recorded["value"] != model.threshold.value:
            found.append(f"another threshold for the {side}")
    if decision.configuration != result.configuration:
        found.append("another configuration")
    return found


def does_not_cover(differences: list[str]) -> str:
    """Return the sentence for a decision that has these differences from what is shown."""
    return f"It does not cover this result, since it was made with {listed(differences)}."


def overrides_in_words(evidence: Mapping[str, Any]) -> str:
    """Return a sentence on how a decision's rules differ from its suite's. It is empty if not.

    Args:
        evidence: What the decision froze.
    """
    if not evidence["suite_rules_changed"]:
        return ""
    sentence = "It was made under other rules than the suite's own"
    changes = evidence.get("overrides")
    return f"{sentence}: {changes}." if changes else f"{sentence}."
