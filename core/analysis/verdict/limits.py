"""Absolute limits on the candidate. They hold at any sample size, so they have no interval."""

from collections.abc import Iterator, Sequence

from slicewise.core.analysis.calibration.reliability import Calibration
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Scope, Slice
from slicewise.core.analysis.scoring.wording import value_text
from slicewise.core.analysis.verdict.checks import Check, CheckOutcome, on_slice
from slicewise.core.arrays import or_none, ratio
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.reported import Reported
from slicewise.core.model.rules import ALL_SAMPLES, EVERY_SLICE, Limit
from slicewise.core.model.settings import CalibrationSettings
from slicewise.core.phrases import quoted, upper_first
from slicewise.core.tasks.capabilities import false_alarms
from slicewise.core.tasks.metrics import Metric, metric_named

_ROUNDING = 1e-12
_NO_PROBABILITIES = "the candidate states no probabilities"
_BROKEN_RATE = Metric("broken_rate", "Broken rate", "Units that only the baseline passes", False)
ECE = Metric("ece", "ECE", "", False, "number", undefined_when=_NO_PROBABILITIES)
_CALIBRATION = ECE, Metric("mce", "MCE", "", False, "number", undefined_when=_NO_PROBABILITIES)
_PER_SAMPLE = Metric(
    "false_alarms_per_sample", "False alarms per sample", "", False, "number", is_plural=True
)
_NEW_ALARMS = Metric("new_false_alarms", "New false alarms", "", False, "count", is_plural=True)


def limitable(metrics: Sequence[Metric], reported: Sequence[Metric] = ()) -> list[Metric]:
    """Return all that a limit can name: the task's metrics, the reported ones, and a few more."""
    further = [_BROKEN_RATE, *_CALIBRATION]
    if false_alarms in metrics:
        further += [_PER_SAMPLE, _NEW_ALARMS]
    return [*metrics, *reported, *further]


def limited_metric(limit: Limit, metrics: Sequence[Metric], reported: Sequence[Metric]) -> Metric:
    """Return the metric that a limit names, among `limitable(metrics, reported)`.

    Raises:
        SlicewiseError: If there is no such metric, or a limit on a share lies outside 0 to 1.
    """
    metric = metric_named(limit.metric, limitable(metrics, reported), "a limit")
    is_share = metric.kind == "rate" or metric in _CALIBRATION
    if is_share and not all(0 <= (end or 0) <= 1 for end in (limit.least, limit.most)):
        raise SlicewiseError(
            f"A limit on {quoted(metric.key)} runs from 0 to 1. Write 95% as 0.95, and 2% as 0.02."
        )
    return metric


def limit_checks(
    pair: Pair, scope: Scope, metrics: Sequence[Metric], reported: Reported
) -> Iterator[Check]:
    """Yield a check of the candidate for each of the rules' limits on each slice that it names.

    Args:
        pair: The two models.
        scope: The slices and the rules.
        metrics: The task's metrics.
        reported: What the user's own code gave for the candidate.
    """
    slices = [scope.slice_of(None), *scope.slices]
    for limit in scope.rules.limits:
        metric = limited_metric(limit, metrics, reported.metrics)
        is_reported = metric not in limitable(metrics)
        for each in slices:
            if (limit.slice or ALL_SAMPLES) not in (each.name, EVERY_SLICE):
                continue
            # Under "*", a slice in which the figure has no meaning is not asked to show it.
            is_whole = each.name == ALL_SAMPLES and not is_reported
            needed = limit.slice != EVERY_SLICE or is_whole or each.name in scope.rules.required
            if is_reported:
                yield _check(limit, metric, each, reported.value(each.name, metric.key), "", needed)
            else:
                value, remark = _Figures(pair.within(each), each, scope).of(metric)
                yield _check(limit, metric, each, value, remark, needed)


def _check(
    limit: Limit, metric: Metric, on: Slice, value: float | None, remark: str, needed: bool
) -> Check:
    least, most = (
        None if end is None else _limit_text(end, metric) for end in (limit.least, limit.most)
    )
    bounds = []
    if least:
        bounds.append(f"at least {least}")
    if most:
        bounds.append(f"at most {most}")
    rule = f"{metric.label} {' and '.join(bounds)}"
    subject = f"{on_slice(on.name, on.objects)}{metric.in_sentence} {metric.verb}"
    outcome: CheckOutcome = "fail"
    if value is None:
        why = metric.undefined_when if len(on.samples) else "it has no sample"
        outcome = "undecided" if needed else "open"
        found = f"undefined{f' ({why})' if why else ''}, so its limit cannot be checked"
    else:
        found = _told_apart(value, limit, metric) + remark
        if limit.least is not None and value < limit.least - _ROUNDING:
            found += f", under the limit of {least}"
        elif limit.most is not None and value > limit.most + _ROUNDING:
            found += f", over the limit of {most}"
        else:
            outcome = "pass"
    return Check(rule, on.name, outcome, upper_first(f"{subject} {found}."), "limit", metric.key)


def _limit_text(end: float, metric: Metric) -> str:
    return f"{end * 100:g}%" if metric.kind == "rate" else f"{end * metric.scale:,g}{metric.suffix}"


def _told_apart(value: float, limit: Limit, metric: Metric) -> str:
    """Format a value, with more digits if it would otherwise look equal to its limit.

    For example, 94.98% must not read as "95.0%, under the limit of 95%".
    """
    text = value_text(value, metric)
    ends = (end for end in (limit.least, limit.most) if end is not None and end != value)
    return _limit_text(value, metric) if text in (value_text(e, metric) for e in ends) else text


class _Figures:
    """Computes, on one slice, any figure of the candidate that a limit can name."""

    def __init__(self, pair: Pair, on: Slice, scope: Scope) -> None:
        self._pair, self._samples, self._groups = pair, on.samples, scope.groups

    def of(self, metric: Metric) -> tuple[float | None, str]:
        """Return the candidate's value, and a remark to show beside it."""
        pair, samples, model = self._pair, self._samples, self._pair.candidate
        if not len(samples):
            return None, ""
        if metric in _CALIBRATION:
            return self._calibration(metric.key)
        if metric is _BROKEN_RATE:
            broken, units = int(pair.broken[samples].sum()), int(model.units[samples].sum())
            return broken / units if units else None, f" ({broken:,} of {units:,})"
        if metric is _PER_SAMPLE and model.alarm_counts is not None:
            raised = model.weighted(model.alarm_counts, samples).sum()
            return or_none(float(ratio(raised, model.total_weight(samples)))), ""
        if metric is _NEW_ALARMS and (alarms := model.alarms(pair.baseline, samples)) is not None:
            return int((~alarms["shared"]).sum()), ""
        return model.values(samples, [metric.key])[metric.key], ""

    def _calibration(self, key: str) -> tuple[float | None, str]:
        """Return the ECE or MCE with the default bins, so that every screen has one verdict."""
        found = Calibration.of(
            self._pair.candidate,
            self._samples,
            CalibrationSettings(),
            groups=self._groups,
            seed=self._pair.settings.seed,
        )
        if found is None or not found.count:
            return None, ""
        if key == "mce":
            return found.mce, ""
        return found.ece, f" (noise floor {found.noise_floor:.4f})"
