"""Slices that nobody asked about, where a model is weak or the candidate regressed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from slicewise.core.analysis.attributes import FINE, Attribute, coded, usual_attributes
from slicewise.core.analysis.judged import Judged
from slicewise.core.analysis.scope import Scope
from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.conditions import Condition, all_of
from slicewise.core.errors import SlicewiseError
from slicewise.core.facts import facts_of
from slicewise.core.parallel import on_all_cores
from slicewise.core.stats.confirming import confirmed_subgroups, held_out_half
from slicewise.core.stats.subgroups import Coded, Subgroup, members

MOST_DEPTH = 3
_MOST_VALUES, _MOST_NUMBERS = 1000, 24

Kind = Literal["pass rate", "false alarms"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Lead:
    """A confirmed slice. `here` and `elsewhere` hold each model's rate on the held-out half."""

    condition: Condition
    alike: tuple[Condition, ...]
    kind: Kind
    z: float
    p_value: float
    here: tuple[float, ...]
    elsewhere: tuple[float, ...]
    all_here: tuple[float, ...]  # the same on both halves
    all_elsewhere: tuple[float, ...]


class Scan:
    """With one model it looks for failures, and with two for losses beyond the margin."""

    def __init__(
        self,
        models: Sequence[Judged],
        scope: Scope,
        attributes: Sequence[str] | None,
        depth: int,
        seed: int,
    ) -> None:
        if not 1 <= depth <= MOST_DEPTH:
            raise SlicewiseError(f"Discovery combines 1 to {MOST_DEPTH} attributes, not {depth}.")
        samples, groups, rules = scope.samples, scope.groups, scope.rules
        self._models, self._groups, self._depth = models, groups, depth
        offered = _attributes(models[0], attributes, rules.group_by)
        unasked = offered if attributes is None and len(models) == 1 else []
        self.left_out = [a.name for a in unasked if a.gives_the_answer(models[0], samples)]
        self.attributes = [each for each in offered if each.name not in self.left_out]
        self._options = {each.name: each.options() for each in self.attributes}
        self.held_out = np.zeros(len(groups), dtype=bool)
        self.held_out[samples] = held_out_half(groups[samples], seed)
        self.searched = 0
        # A wide margin must not hide a loss from the safeguards.
        level = min(rules.margin, rules.safeguard_width) if rules.safeguards else rules.margin
        leads = [*self._in_pass_rate(samples, level), *self._in_false_alarms(samples)]
        self.leads = sorted(leads, key=lambda each: -each.z)

    def _in_pass_rate(self, samples: Ints, margin: float) -> list[Lead]:
        first = self._models[0]
        units = first.units_in(samples, np.ones(len(first.card.passed), dtype=bool))
        passed = [model.card.passed[units].astype(np.float64) for model in self._models]
        columns = {each.name: each.of_units(first, units) for each in self.attributes}
        alone = len(passed) == 1
        losses = 1 - passed[0] if alone else passed[0] - passed[1]
        owners = first.card.unit_sample[units]
        return self._leads("pass rate", columns, owners, passed, losses, None if alone else margin)

    def _in_false_alarms(self, samples: Ints) -> list[Lead]:
        counts = [each[samples] for m in self._models if (each := m.alarm_counts) is not None]
        if not counts:
            return []
        columns = {a.name: a.codes[samples] for a in self.attributes if not a.of_objects}
        if len(counts) == 1:
            return self._leads("false alarms", columns, samples, counts, counts[0], None)
        # A looser threshold multiplies false alarms everywhere, and most where there were many.
        growth = max(1.0, counts[1].sum() / max(counts[0].sum(), 1))
        losses = counts[1] - growth * counts[0]
        return self._leads("false alarms", columns, samples, counts, losses, 0)

    def _leads(
        self,
        kind: Kind,
        codes: dict[str, Ints],
        owners: Ints,
        rates: list[Floats],
        losses: Floats,
        level: float | None,
    ) -> list[Lead]:
        names, held = list(codes), self.held_out[owners]
        columns = [Coded(codes[name], self._options[name][1]) for name in names]
        found, searched = confirmed_subgroups(
            columns, losses, self._groups[owners], held, depth=self._depth, level=level
        )
        self.searched += searched

        def condition(subgroup: Subgroup) -> Condition:
            return all_of([self._options[names[at]][0][option] for at, option in subgroup])

        def means(rows: Bools) -> tuple[float, ...]:
            return tuple(float(each[rows].mean()) for each in rates)

        return [
            Lead(
                condition=condition(each.subgroup),
                alike=tuple(map(condition, each.alike)),
                kind=kind,
                z=each.z,
                p_value=each.p_value,
                here=means(inside & held),
                elsewhere=means(~inside & held),
                all_here=means(inside),
                all_elsewhere=means(~inside),
            )
            for each in found
            for inside in [members(columns, each.subgroup)]
        ]


def _attributes(
    model: Judged, names: Sequence[str] | None, group_by: str | None
) -> list[Attribute]:
    facts = facts_of(model.dataset)

    def attribute(name: str) -> Attribute | None:
        try:
            return coded(
                facts, name, quantiles=FINE, most_values=_MOST_VALUES, most_numbers=_MOST_NUMBERS
            )
        except SlicewiseError:
            if names is not None:
                raise
            return None  # unasked, images that cannot be read are just not used

    wanted = dict.fromkeys(usual_attributes(facts, group_by) if names is None else names)
    return [each for each in on_all_cores(attribute, wanted) if each and len(each.levels) > 1]
