"""How far a judge agrees with people, and the change between two models without its bias."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.paired_change import Pair, PairedSamples
from slicewise.core.analysis.scoring.wording import change_in_words
from slicewise.core.arrays import Ints, renumbered
from slicewise.core.messages import option_hint
from slicewise.core.model.notes import Note, warning
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.core.stats.scored_changes import CorrectedChange, cohens_kappa
from slicewise.core.tasks.given_scores import HasGivenScores, Marks
from slicewise.core.tasks.metrics import Metric


@dataclass(frozen=True, slots=True, kw_only=True)
class Agreement:
    """The judge against people, on the samples of one model that people marked.

    Attributes:
        marked: The number of those samples.
        agreement: The share of them that both pass, or both fail.
        kappa: Cohen's kappa of that. None if everything passes, or everything fails.
        too_lenient: How many only the judge passes.
        too_harsh: How many only people pass.
    """

    marked: int
    agreement: float
    kappa: float | None
    too_lenient: int
    too_harsh: int


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeCheck:
    """A judge's scores of two models, held against people's marks.

    Attributes:
        metric: The judge's score.
        baseline: The agreement for the baseline, or None if it has no marks.
        candidate: The same for the candidate.
        judged: The change by the judge alone.
        corrected: The change corrected for the judge's bias, or None if it cannot be.
        is_used: Whether the verdict rests on `corrected`.
        summary: What was found, in sentences.
    """

    metric: Metric
    baseline: Agreement | None
    candidate: Agreement | None
    judged: Change
    corrected: Change | None
    is_used: bool
    summary: str

    def to_dict(self) -> dict[str, Any]:
        """Return the check as the JSON output has it."""
        parts = {
            name: getattr(self, name) for name in ("baseline", "candidate", "judged", "corrected")
        }
        figures = {name: part and asdict(part) for name, part in parts.items()}
        return {"metric": self.metric.key, **figures, "is_used": self.is_used}

    def warnings(self, margin: float) -> list[Note]:
        """Return a warning if marks that the verdict does not use tell another story."""
        corrected, judged, metric = self.corrected, self.judged, self.metric
        if self.is_used or corrected is None or corrected.value is None or judged.value is None:
            return []
        sign = 1 if metric.higher_is_better else -1
        tolerated = margin * (1 if metric.kind == "rate" else abs(corrected.baseline or 0))
        if not sign * corrected.value < -tolerated <= sign * judged.value:
            return []
        finding = (
            "The judge may flatter the candidate: corrected by people's marks, "
            f"{metric.in_sentence} is {change_in_words(corrected, metric)}."
        )
        return [warning(finding, _SAY_SO)]


_SAY_SO = (
    "If the marked samples were chosen at random, say so"
    + option_hint("--human-marks", "random")
    + ", and the verdict uses the correction."
)


def agreement_of(model: Judged, samples: Ints) -> Agreement | None:
    """Return the judge's agreement with people on some samples, or None if none is marked."""
    marks = model.card.marks() if isinstance(model.card, HasGivenScores) else None
    if marks is None or not len(marked := samples[~np.isnan(marks.people[samples])]):
        return None
    people, judge = marks.people_pass[marked], marks.judge_passes[marked]
    return Agreement(
        marked=len(marked),
        agreement=float((people == judge).mean()),
        kappa=cohens_kappa(people, judge),
        too_lenient=int((judge > people).sum()),
        too_harsh=int((judge < people).sum()),
    )


def check_judge(pair: Pair, samples: Ints, primary: Metric) -> JudgeCheck | None:
    """Return the check of the judge on some samples, or None if neither model has marks there."""
    before, after = (agreement_of(model, samples) for model in pair.models)
    if before is None and after is None:
        return None
    old, new = (model.card for model in pair.models)
    assert isinstance(old, HasGivenScores) and isinstance(new, HasGivenScores)
    metric, marks = new.score, (old.marks(), new.marks())
    judged = PairedSamples(pair.uncorrected, samples).evidence({metric: 0})[0].change
    unfit = next((each.unfit for each in marks if each and each.unfit), "")
    corrected = None
    if not unfit and marks[0] is not None and marks[1] is not None:
        corrected = _corrected(pair, samples, metric, (marks[0], marks[1]))
    is_used = corrected is not None and new.is_corrected(primary)
    summary = f"By the judge alone, {metric.in_sentence} is {change_in_words(judged, metric)}. "
    if corrected is None:
        summary += unfit or f"A correction takes marks on {LEAST_GROUPS} samples of each model."
    else:
        summary += f"Corrected for its bias, it is {change_in_words(corrected, metric)}. "
        if is_used:
            summary += "The verdict uses the correction."
        elif not new.is_corrected(metric):
            summary = summary + "The verdict does not use that. " + _SAY_SO
    return JudgeCheck(
        metric=metric,
        baseline=before,
        candidate=after,
        judged=judged,
        corrected=corrected,
        is_used=is_used,
        summary=summary,
    )


def _corrected(
    pair: Pair, samples: Ints, metric: Metric, marks: tuple[Marks, Marks]
) -> Change | None:
    samples = pair.baseline.with_weight(samples)
    old, new = marks
    people = old.people[samples], new.people[samples]
    if min(np.count_nonzero(~np.isnan(each)) for each in people) < LEAST_GROUPS:
        return None
    weights = pair.baseline.weighted(pair.baseline.units, samples)
    scores = old.judge[samples], new.judge[samples]
    test = CorrectedChange.of(scores, people, renumbered(pair.groups[samples]), weights)
    change = Change(
        metric=metric.key,
        baseline=test.baseline,
        candidate=test.baseline + test.value,
        value=test.value,
    )
    return change.within(*test.interval())
