"""Coverage: which conditions of the operating domain have too little data to show a weakness."""

from functools import cache
from math import ceil

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.model.conditions import atoms, from_key, key_of
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.rules.domain import Domain
from slicewise.core.phrases import counted
from slicewise.core.stats.design_effects import LEAST_GROUPS, by_group, rate_design_effect
from slicewise.core.stats.power import trials_to_detect
from slicewise.core.stats.weighting import effective_size
from slicewise.core.tasks.capabilities import HasObjects

_WORST_FIRST = {"no data": 0, "too little": 1, "covered": 2}
_COLUMNS = ["slice", "status", "samples", "units", "needed_units", "more_samples", "condition"]


def coverage(model: Judged, scope: Scope, domain: Domain) -> pd.DataFrame:
    """Return a table with a row for each condition of a domain, the gaps first.

    Args:
        model: The model, whose failure rate is taken as the usual one.
        scope: The samples and their groups.
        domain: The conditions, and the fall in pass rate that each must be able to show.

    Returns:
        Each condition's `status` (`no data`, `too little` or `covered`), the `samples` and `units`
        that it has, its `needed_units`, and the `more_samples` that it lacks.
    """
    facts, card = columns_of(scope.dataset), model.card
    units = model.units_in(model.with_weight(scope.samples), np.ones(len(card.passed), dtype=bool))
    owners = card.unit_sample[units]
    need = _DataNeeded(owners, scope.groups, card.passed[units], domain.weakness, model.weights)

    @cache
    def meeting(key: bytes) -> Bools:
        if facts.picks_objects(atom := from_key(key)) and isinstance(card, HasObjects):
            return facts.objects_where(atom)[card.unit_object[units]]
        return facts.samples_where(atom)[owners]

    rows = []
    for condition in domain.conditions:
        held = owners[np.logical_and.reduce([meeting(key_of(each)) for each in atoms(condition)])]
        samples, needed, more = need.of(held)
        status = "no data" if not len(held) else "too little" if more else "covered"
        rows.append((str(condition), status, samples, len(held), needed, more, condition))
    rows.sort(key=lambda row: (_WORST_FIRST[row[1]], -row[5]))
    return pd.DataFrame(rows, columns=_COLUMNS)


def coverage_in_words(table: pd.DataFrame, domain: Domain) -> str:
    """Sum up a table from `coverage` in a sentence that names the worst gap."""
    aim = f"to show a pass rate that is lower by {domain.weakness * 100:g} points"
    counts = table["status"].value_counts()
    if not (gaps := len(table) - counts.get("covered", 0)):
        return f"Each of {counted(len(table), 'condition')} has enough data {aim}."
    first = table.iloc[0]
    return (
        f"Of {counted(len(table), 'condition')}, {gaps:,} {'lacks' if gaps == 1 else 'lack'} the "
        f"data {aim}{': ' if gaps == 1 else ', such as '}{first['slice']}, which has "
        f"{counted(first['samples'], 'sample')} and needs about {first['more_samples']:,} more."
    )


class _DataNeeded:
    """Estimates how much data a condition needs to show a weakness.

    Further samples are assumed to be like those that the condition has, or like the rest if it has
    none. Throughout, `owners` holds the sample of each unit.
    """

    def __init__(
        self, owners: Ints, groups: Ints, passed: Bools, weakness: float, weights: Floats | None
    ) -> None:
        self._groups, self._weights = groups, weights
        self._trials, self._correlation = trials_to_detect(0.5, weakness), 0.0
        self._usual = 1.0, 1.0, 1.0
        if len(owners):
            rate = np.average(passed, weights=None if weights is None else weights[owners])
            self._trials = trials_to_detect(1 - float(rate), weakness)
            self._usual = self._shape(owners)[2]
            units = np.bincount(groups[owners]).astype(np.float64)
            hits = by_group(passed.astype(np.float64), groups[owners])
            effect = rate_design_effect(hits[units > 0], units[units > 0])
            # Kish's formula, backwards: how alike the units of one group are.
            self._correlation = min((effect - 1) / max(self._usual[2] - 1, 1e-9), 1.0)

    def _shape(self, owners: Ints) -> tuple[int, int, tuple[float, float, float]]:
        """Return the numbers of samples and groups, and three averages.

        They are the units per sample, the samples per group, and the size of a unit's group.
        """
        sizes = np.bincount(self._groups[owners])
        samples, groups = (int(np.count_nonzero(each)) for each in (np.bincount(owners), sizes))
        units = len(owners)
        return samples, groups, (units / samples, samples / groups, float(sizes @ sizes) / units)

    def of(self, owners: Ints) -> tuple[int, int, int]:
        """Return a condition's samples, the units that it needs, and the samples that it lacks."""
        samples, groups, shape = self._shape(owners) if len(owners) else (0, 0, self._usual)
        per_sample, per_group, group_size = shape
        needed = max(
            self._trials * (1 + self._correlation * (group_size - 1)),
            LEAST_GROUPS * per_group * per_sample,
        )
        if self._weights is not None and len(owners):
            needed *= len(owners) / effective_size(self._weights[owners])
        more = max((needed - len(owners)) / per_sample, (LEAST_GROUPS - groups) * per_group, 0)
        return samples, ceil(needed - 1e-6), ceil(more - 1e-6)
