"""The check of a judge against people's marks, as tables of text."""

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.judge_trust import JudgeCheck
from slicewise.core.analysis.scoring.wording import (
    A_RATE,
    UNDEFINED,
    interval_text,
    signed_text,
    value_text,
)
from slicewise.report.tables import Table, table


def agreement_table(result: Evaluation | Comparison) -> Table:
    """Return a row for each model that has people's marks."""
    models = [result] if isinstance(result, Evaluation) else [result.baseline, result.candidate]
    rows = [
        [
            model.model,
            f"{found.marked:,}",
            value_text(found.agreement, A_RATE),
            UNDEFINED if found.kappa is None else f"{found.kappa:.2f}",
            f"{found.too_lenient:,}",
            f"{found.too_harsh:,}",
        ]
        for model in models
        if (found := model.judge_agreement) is not None
    ]
    headers = ["Model", "Marked", "Agreement", "Kappa", "Too lenient", "Too harsh"]
    return table(headers, rows, len(rows), len(rows))


def changes_table(check: JudgeCheck) -> Table:
    """Return a row for the change by the judge alone, and one for any corrected change."""
    metric = check.metric
    rows = [
        [
            name,
            *(value_text(each, metric) for each in (change.baseline, change.candidate)),
            signed_text(change.value, metric),
            interval_text(change.low, change.high, metric),
        ]
        for name, change in (("By the judge", check.judged), ("Corrected", check.corrected))
        if change is not None
    ]
    headers = [metric.label, "Baseline", "Candidate", "Change", "95% interval"]
    return table(headers, rows, len(rows), len(rows))
