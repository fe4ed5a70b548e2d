"""`Contest`: what all rankings of the same models share, whichever metric they are by."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.ranking.entries import Contestant, Entry, entries_of
from slicewise.core.analysis.ranking.estimates import Sampling
from slicewise.core.analysis.ranking.recipes import RecipeComparison
from slicewise.core.analysis.scoring.paired_change import Memory
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.scoring.scored_model import as_ruled
from slicewise.core.analysis.scoring.wording import change_in_words
from slicewise.core.analysis.verdict.outcome import Verdict
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.settings import Settings
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import quoted
from slicewise.core.stats.multiple_testing import holm
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.metrics import Metric

AnyComparison = Comparison | RecipeComparison
# Gives the cache of resampled errors for these models in this order, if they have one.
MemoryOf = Callable[[Sequence[Contestant]], Memory | None]


class Contest:
    """Several models on one scope, each compared with the baseline if there is one.

    Args:
        contestants: The models. At most one is the baseline.
        scope: The samples, slices and rules.
        settings: What overrides the rules. Each model's threshold is in its subject.
        memory_of: Finds a cache of resampled errors.
        compare: Compares two models, where their subjects alone would not do.

    Attributes:
        entries: The models and recipes, in the order that they were given in.
        baseline: The entry that the others get a verdict against, or None.
        scope: The scope, with the settings applied.
        task: The task that judged the models.
        primary: The primary metric. With a baseline, it is the one that the baseline has.

    Raises:
        SlicewiseError: If no model can be scored, or the baseline cannot.
    """

    def __init__(
        self,
        contestants: Sequence[Contestant],
        scope: Scope,
        settings: Settings,
        *,
        memory_of: MemoryOf = lambda _: None,
        compare: Callable[[Contestant, Contestant], Comparison] | None = None,
    ) -> None:
        if not len(scope.samples):
            raise SlicewiseError("No sample is in any of the suite's test cases. Check them.")
        self.scope, self.settings = scope.with_settings(settings), settings
        self._memory_of, self._compare = memory_of, compare or self._compare_subjects
        contestants = [
            replace(each, subject=each.subject and as_ruled(each.subject, scope, settings))
            for each in contestants
        ]
        self.entries = entries_of(contestants, self.scope, settings)
        self.baseline = next((each for each in self.entries if each.is_baseline), None)
        scored = [each for each in self.entries if each.scored]
        if not scored or not (self.baseline or scored[0]).scored:
            unscored = self.baseline or self.entries[0]
            raise SlicewiseError(f"{quoted(unscored.name)} cannot be scored. {unscored.not_ranked}")
        self.task = scored[0].scored[0].task
        self.primary = _primary_of([self.baseline] if self.baseline else scored)
        self._evaluations: dict[Contestant, Evaluation] = {}

    def sampling(self, entries: Sequence[Entry]) -> Sampling:
        """Return how to allow for the luck of the samples, for these entries in this order."""
        return Sampling(
            groups=self.scope.groups,
            settings=self.settings,
            exact=bool(self.scope.rules.exact),
            memory=self._memory_of([member for each in entries for member in each.members]),
        )

    def evaluation(self, model: Contestant) -> Evaluation:
        """Return one model's evaluation, on its own samples, with its side's doubts confirmed."""
        assert model.subject is not None
        if model not in self._evaluations:
            is_baseline = self.baseline is not None and model in self.baseline.members
            side = "baseline:" if is_baseline else "candidate:"
            confirm = [each.removeprefix(side) for each in self.settings.confirm]
            settings = replace(self.settings, confirm=confirm)
            self._evaluations[model] = Evaluation(model.subject, self.scope, settings)
        return self._evaluations[model]

    @cached_property
    def comparisons(self) -> dict[Entry, AnyComparison]:
        """Each entry against the baseline, unless the two have no sample in common."""
        baseline, found = self.baseline, dict[Entry, AnyComparison]()
        if baseline is None:
            return found
        for entry in self.entries:
            members = *baseline.members, *entry.members
            if entry is baseline or not entry.scored:
                continue
            if not np.all([each.inferred for each in members], axis=0)[self.scope.samples].any():
                continue
            if len(members) == 2:
                found[entry] = self._compare(*members)
            else:
                sampling = self.sampling([baseline, entry])
                found[entry] = RecipeComparison(
                    baseline, entry, self.scope, sampling, self._compare
                )
        return found

    def verdict(self, entry: Entry) -> Verdict | None:
        """Return an entry's verdict against the baseline, with a pass corrected for the others.

        It is None for the baseline itself, and where there is none.
        """
        if self.baseline is None or entry is self.baseline:
            return None
        if (comparison := self.comparisons.get(entry)) is None:
            return Verdict("undecided", "It has no result on any sample that the baseline has.")
        verdict = comparison.verdict
        if verdict.outcome != "pass" or self._corrected_p_values[entry] <= TAIL:
            return verdict
        metric = self.primary
        return replace(
            verdict,
            outcome="undecided",
            reason=f"{metric.label} {metric.verb} {change_in_words(comparison.change, metric)}. "
            f"Compared alone it passes, but among {len(self._corrected_p_values):,} candidates one "
            "may do that by luck, so a loss beyond the margin cannot be ruled out. Test it on more "
            "samples, or rank fewer candidates.",
        ).under(comparison.weighting)

    def is_verdict_ready(self, entry: Entry) -> bool:
        """Return whether an entry's verdict has been worked out, so that it takes no time."""
        if (comparison := self.comparisons.get(entry)) is None:
            return True
        return comparison.is_verdict_ready and (
            comparison.verdict.outcome != "pass" or "_corrected_p_values" in self.__dict__
        )

    @cached_property
    def _corrected_p_values(self) -> dict[Entry, float]:
        """The p-value of each claim to a pass, after Holm's correction over the candidates.

        A candidate that lacks inferences can make no such claim, and does not count.
        """
        claims = {
            e: each.p_value_of_pass for e, each in self.comparisons.items() if not each.missing
        }
        return dict(zip(claims, holm(np.array(list(claims.values()))).tolist(), strict=True))

    def _compare_subjects(self, old: Contestant, new: Contestant) -> Comparison:
        assert old.subject is not None and new.subject is not None
        memory = self._memory_of([old, new])
        return Comparison(old.subject, new.subject, self.scope, self.settings, memory)


def _primary_of(entries: Sequence[Entry]) -> Metric:
    """Return the primary metric of some entries.

    Their defaults may differ, as where only some give scores. The first that all have is then used.
    """
    models = [entry.scored[0] for entry in entries]
    own = list(dict.fromkeys(model.primary.metric for model in models))

    def all_have(metric: Metric) -> bool:
        return all(
            metric in each.judged.card.metrics
            and each.judged.values(each.scope.samples, [metric.key])[metric.key] is not None
            for each in models
        )

    return own[0] if len(own) == 1 else next(filter(all_have, own), own[0])
