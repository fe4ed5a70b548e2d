"""Sorts a gallery's items into kinds, such as "Broken", by which of its models get them wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools

ALL_FAIL, SHARED_ALARMS = "All fail", "Shared false alarms"
FLAKY, _ANSWERED = "Flaky", "Answered"
_OTHERS_DIFFER, _OTHER_ALARMS = "Others differ", "Other false alarms"
_FLIPS = ["Broken", "Fixed", "New false alarms", "Removed false alarms"]
ALARM_KINDS = {"False alarms", *_FLIPS[2:], SHARED_ALARMS, _OTHER_ALARMS}


@dataclass(frozen=True, slots=True, kw_only=True)
class Lineup:
    """The models of a gallery: any baseline, then the candidate, then any further ones.

    Flips are always between the baseline and the candidate, so further models leave their counts
    as they are. Where those two agree and another model does not, the kind is "Others differ", or
    "Other false alarms".

    Attributes:
        models: The number of models.
        has_baseline: Whether the first model is a baseline.
        has_pass_rule: False if nothing says when a unit passes. Units are then only "Answered".
    """

    models: int
    has_baseline: bool
    has_pass_rule: bool = True

    @property
    def candidate(self) -> int:
        """The candidate's index."""
        return 1 if self.has_baseline else 0

    @property
    def has_further(self) -> bool:
        """Whether any model follows the candidate."""
        return self.models > self.candidate + 1

    @property
    def candidate_first(self) -> list[int]:
        """Every model's index, beginning with the candidate's."""
        return sorted(range(self.models), key=lambda at: at != self.candidate)

    @property
    def all_fail(self) -> str:
        """The kind of a unit that every model fails."""
        return self._by_size("Failed", "Both fail", ALL_FAIL)

    @property
    def kinds(self) -> list[str]:
        """Every kind that there can be, in the order to show them."""
        flips = _FLIPS if self.has_baseline else []
        others = [_OTHERS_DIFFER, _OTHER_ALARMS] if self.has_further else []
        if not self.has_pass_rule:
            return [_ANSWERED, *others]
        return [*flips, self.all_fail, self._all_raise, *others, self._all_pass]

    def kinds_of_units(
        self, passes: Sequence[Bools], fails: Sequence[Bools]
    ) -> "pd.Categorical[str]":
        """Return each unit's kind.

        Args:
            passes: For each model, whether it passes each unit.
            fails: The same for failing. A model with no inference does neither.
        """
        if not self.has_pass_rule:
            return self._first_that_holds({_ANSWERED: np.all(passes, axis=0)}, _OTHERS_DIFFER)
        rules = {self.all_fail: np.all(fails, axis=0), self._all_pass: np.all(passes, axis=0)}
        if self.has_baseline:
            rules |= {"Broken": passes[0] & fails[1], "Fixed": fails[0] & passes[1]}
        return self._first_that_holds(rules, _OTHERS_DIFFER)

    def kinds_of_alarms(self, raised: Sequence[Bools]) -> "pd.Categorical[str]":
        """Return each false alarm's kind, given for each model whether it raises that alarm."""
        rules = {self._all_raise: np.all(raised, axis=0)}
        if self.has_baseline:
            old, new = raised[:2]
            rules |= {"New false alarms": new & ~old, "Removed false alarms": old & ~new}
        return self._first_that_holds(rules, _OTHER_ALARMS)

    def _first_that_holds(
        self, rules: Mapping[str, Bools], otherwise: str
    ) -> "pd.Categorical[str]":
        """Return each item's kind. All calls have the same categories, so results can be joined."""
        kinds = list(dict.fromkeys([*self.kinds, FLAKY, _OTHERS_DIFFER, _OTHER_ALARMS]))
        codes = [np.int8(kinds.index(kind)) for kind in rules]
        chosen = np.select(list(rules.values()), codes, np.int8(kinds.index(otherwise)))
        return pd.Categorical.from_codes(chosen, pd.Index(kinds, dtype="str"))

    @property
    def _all_pass(self) -> str:
        return self._by_size("Passed", "Both pass", "All pass")

    @property
    def _all_raise(self) -> str:
        return "False alarms" if self.models == 1 else SHARED_ALARMS

    def _by_size(self, one: str, pair: str, more: str) -> str:
        if self.has_further:
            return more
        return pair if self.has_baseline else one
