"""The search for slices on which a model is weak, or on which the candidate regressed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.slices.attributes import (
    FINE,
    Attribute,
    as_codes,
    coded,
    usual_attributes,
)
from slicewise.core.analysis.slices.grade_losses import GradeLosses, grade_losses
from slicewise.core.analysis.slices.word_attributes import word_attributes
from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import Condition, all_of
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.derived_columns import IMAGE_MEASURES
from slicewise.core.model.texts.inputs import TEXT_WORDS
from slicewise.core.parallel import on_all_cores
from slicewise.core.stats.confirming import confirmed_subgroups, held_out_half
from slicewise.core.stats.subgroups import Coded, Subgroup, members
from slicewise.core.tasks.metrics import Metric

MOST_DEPTH = 3
_MOST_VALUES, _MOST_NUMBERS = 1000, 24
_SAME_FROM = 0.8  # the intersection over union from which a second search has found nothing new
_CLEARLY_STRONGER = 1.0  # unless its z is higher by this much

Kind = Literal["pass rate", "false alarms", "grade"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Lead:
    """A slice that the search confirmed, before it is measured and worded as a `Finding`.

    Attributes:
        condition: What picks the slice.
        alike: The nearly identical slices that were merged into it.
        kind: The figure in which it stands out.
        z: The test statistic on the held-out half.
        p_value: The p-value of that test.
        here: Each model's figure within the slice, on the held-out half.
        elsewhere: The same outside the slice.
        all_here: As `here`, on both halves.
        all_elsewhere: As `elsewhere`, on both halves.
        losses: For the kind `grade`, each sample's loss in its grade.
        is_of_content: Whether the second search found it, by what the inputs contain.
    """

    condition: Condition
    alike: tuple[Condition, ...]
    kind: Kind
    z: float
    p_value: float
    here: tuple[float, ...]
    elsewhere: tuple[float, ...]
    all_here: tuple[float, ...]
    all_elsewhere: tuple[float, ...]
    losses: GradeLosses | None = field(default=None, compare=False, repr=False)
    is_of_content: bool = False

    @property
    def graded(self) -> Metric | None:
        """For the kind `grade`, the metric that the grades stand for."""
        return self.losses.metric if self.losses else None

    @property
    def subject(self) -> tuple[str, Kind, Metric | None]:
        """A key that leads share if they report the same loss, as in MAE and RMSE on one slice."""
        stands_alone = self.losses is not None and self.losses.stands_alone
        return str(self.condition), self.kind, self.graded if stands_alone else None


class _Rows(NamedTuple):
    """The units or samples that are searched for one figure, as `Scan._leads` describes them."""

    kind: Kind
    owners: Ints
    rates: list[Floats]
    losses: Floats
    level: float | None


class Scan:
    """A search that finds slices on half of the samples, and confirms them on the other half.

    With one model it looks for failures, and with two for losses beyond the margin. The search runs
    when the scan is made.

    Attributes of the inputs' content, such as their words, give thousands of slices. They get a
    second search, beside the other attributes, so that the first loses no power to them.

    Args:
        models: One model, or the baseline and the candidate.
        scope: The samples, their groups and the rules.
        attributes: The names of the attributes to search, or None for the usual ones.
        depth: The most attributes that one slice combines.
        seed: The seed for splitting the samples.
        with_clusters: Whether the usual attributes include the clusters of any embeddings.

    Attributes:
        leads: The confirmed slices, the strongest evidence first.
        attributes: The names of the attributes that were searched.
        of_content: Those of them that only the second search uses.
        columns: The attributes, and the single days of any that holds dates, but no single words.
        left_out: The names of those that were not, since they give a model's answer or mistakes.
        held_out: For each sample of the dataset, whether it is in the half that confirms.
        searched: The number of slices that were tried.

    Raises:
        SlicewiseError: If the depth is out of range, or a named attribute cannot be used.
    """

    def __init__(
        self,
        models: Sequence[Judged],
        scope: Scope,
        attributes: Sequence[str] | None,
        depth: int,
        seed: int,
        *,
        with_clusters: bool = True,
    ) -> None:
        if not 1 <= depth <= MOST_DEPTH:
            raise SlicewiseError(f"Discovery combines 1 to {MOST_DEPTH} attributes, not {depth}.")
        samples, groups, rules = models[0].with_weight(scope.samples), scope.groups, scope.rules
        self._models, self._groups, self._depth = models, groups, depth
        self._is_usual, self._group_by = attributes is None, rules.group_by
        facts = columns_of(models[0].dataset)
        if attributes is not None:  # a text is searched by its words, since no two are the same
            attributes = [TEXT_WORDS if each in facts.input_texts else each for each in attributes]
        offered = _attributes(models[0], attributes, rules.group_by)
        if not with_clusters:
            offered = [a for a in offered if a.name not in facts.clusters]
        self.left_out: list[str] = []
        if attributes is None:
            if len(models) == 1:
                self.left_out += [a.name for a in offered if a.gives_the_answer(models[0], samples)]
            else:
                self.left_out += [
                    each.name
                    for each in offered
                    if any(each.copies_the_output(model, samples) for model in models)
                ]
            self.left_out += [
                each.name
                for each in offered
                if any(each.spells_out_mistakes(model, samples) for model in models)
            ]
        used = [each for each in offered if each.name not in self.left_out]
        self.attributes = [each.name for each in used]
        if TEXT_WORDS in facts.text_attributes and (attributes is None or TEXT_WORDS in attributes):
            self.attributes.append(TEXT_WORDS)
        self.of_content = {name for name in self.attributes if name in facts.text_attributes}
        by_value = (as_codes(facts, each, _MOST_VALUES) for each in used)
        further = list(filter(None, by_value))
        self._options = {each: each.options() for each in (*used, *further)}
        self.columns = [*used, *(a for a in further if a.name in facts.period_columns)]
        self.held_out = np.zeros(len(groups), dtype=bool)
        self.held_out[samples] = held_out_half(groups[samples], seed)
        self.searched = 0
        # A wide margin must not hide a loss from the safeguards.
        level = min(rules.margin, rules.safeguard_width) if rules.safeguards else rules.margin
        leads = [*self._in_pass_rate(samples, level), *self._in_false_alarms(samples)]
        if len(models) == 2:
            for graded in grade_losses(models, samples, rules.safeguard_width):
                leads += self._in_grades(graded)
        # Leads with one subject keep the task's order, so that a slice is always reported alike.
        strongest = {each.subject: each.z for each in sorted(leads, key=lambda each: each.z)}
        self.leads = sorted(leads, key=lambda each: -strongest[each.subject])

    def describing(self) -> list[Attribute]:
        """Return the attributes that can say what a slice has in common, searched or not."""
        model, coded_already = self._models[0], {each.name: each for each in self.columns}
        facts = columns_of(model.dataset)
        # A value of an input text would quote a sample, in summaries that are posted.
        unfit = {*self.left_out, *facts.clusters, *facts.input_texts}
        names = [name for name in usual_attributes(facts, self._group_by) if name not in unfit]
        # Measuring every image takes too long for a description.
        lacking = [name for name in names if name not in (*coded_already, *IMAGE_MEASURES)]
        known = [coded_already[name] for name in names if name in coded_already]
        return known if self._is_usual else known + _attributes(model, lacking, None)

    def _in_pass_rate(self, samples: Ints, margin: float) -> list[Lead]:
        first = self._models[0]
        units = first.units_in(samples, np.ones(len(first.card.passed), dtype=bool))
        passed = [model.card.passed[units].astype(np.float64) for model in self._models]
        columns = {each: each.of_units(first, units) for each in self._options}
        alone = len(passed) == 1
        losses = 1 - passed[0] if alone else passed[0] - passed[1]
        owners = first.card.unit_sample[units]
        return self._leads("pass rate", columns, owners, passed, losses, None if alone else margin)

    def _in_false_alarms(self, samples: Ints) -> list[Lead]:
        counts = [each[samples] for m in self._models if (each := m.alarm_counts) is not None]
        if not counts:
            return []
        columns = {each: each.codes[samples] for each in self._options if not each.of_objects}
        if len(counts) == 1:
            return self._leads("false alarms", columns, samples, counts, counts[0], None)
        # A looser threshold multiplies false alarms everywhere, and most where there were many.
        weights = self._weights_of(samples)
        old, new = (each.sum() if weights is None else each @ weights for each in counts)
        growth = max(1.0, new / max(old, 1))
        losses = counts[1] - growth * counts[0]
        return self._leads("false alarms", columns, samples, counts, losses, 0)

    def _in_grades(self, graded: GradeLosses) -> list[Lead]:
        """Look for a large loss that turns no pass into a fail, such as a doubled error."""
        samples = graded.samples
        # A model that answers the mean is best where the truth is near it, which is no merit.
        truths = columns_of(self._models[0].dataset).truth_columns
        columns = {
            each: each.codes[samples]
            for each in self._options
            if not each.of_objects and each.name not in truths
        }
        leads = self._leads("grade", columns, samples, graded.grades, graded.losses, graded.level)
        return [replace(lead, losses=graded) for lead in leads]

    def _weights_of(self, owners: Ints) -> Floats | None:
        """Return the sample weights of some rows, scaled to a mean of 1, if there are any."""
        if (weights := self._models[0].weights) is None or not len(owners):
            return None
        return np.asarray(weights[owners] / weights[owners].mean())

    def _leads(
        self,
        kind: Kind,
        codes: dict[Attribute, Ints],
        owners: Ints,
        rates: list[Floats],
        losses: Floats,
        level: float | None,
    ) -> list[Lead]:
        """Search rows, which are units or samples, for slices with high losses.

        Args:
            kind: The figure that is searched.
            codes: Each attribute's code for each row.
            owners: The sample of each row.
            rates: Each model's figure for each row, whose means the leads report.
            losses: How bad each row is.
            level: The mean loss that a slice must exceed, or None to compare it only with the rest.
        """
        rows = _Rows(kind, owners, rates, losses, level)
        first = self._search(
            rows, {a: c for a, c in codes.items() if a.name not in self.of_content}
        )
        words, screened = self._words(rows)
        if not words and not any(each.name in self.of_content for each in codes):
            self.searched += screened
            return [lead for lead, _ in first]
        leads, second = [lead for lead, _ in first], self._search(rows, codes | words, screened)
        for lead, inside in second:
            if not lead.is_of_content:
                continue
            shares = [(inside & other).sum() / (inside | other).sum() for _, other in first]
            twin = int(np.argmax(shares)) if max(shares, default=0) >= _SAME_FROM else None
            if twin is None or lead.z > leads[twin].z + _CLEARLY_STRONGER:
                leads.append(lead)
            else:
                leads[twin] = replace(leads[twin], alike=(*leads[twin].alike, lead.condition))
        return leads

    def _words(self, rows: _Rows) -> tuple[dict[Attribute, Ints], int]:
        """Return the rows' codes for the words that seem to matter, and how many were scored."""
        searched = np.flatnonzero(~self.held_out[rows.owners])
        if TEXT_WORDS not in self.of_content or not len(searched):
            return {}, 0
        facts, owners = columns_of(self._models[0].dataset), rows.owners[searched]
        attributes, screened = word_attributes(
            facts, owners, rows.losses[searched], rows.level, self._weights_of(owners)
        )
        return {each: each.codes[rows.owners] for each in attributes}, screened

    def _search(
        self, rows: _Rows, codes: Mapping[Attribute, Ints], screened: int = 0
    ) -> list[tuple[Lead, Bools]]:
        """Search by some attributes' codes, and return each lead with a mask of its rows."""
        kind, owners, rates, losses, level = rows
        attributes, held, weights = list(codes), self.held_out[owners], self._weights_of(owners)
        options = [self._options.get(each) or each.options() for each in attributes]
        columns = [
            Coded(codes[each], own[1]) for each, own in zip(attributes, options, strict=True)
        ]
        found, searched = confirmed_subgroups(
            columns,
            losses,
            self._groups[owners],
            held,
            depth=self._depth,
            level=level,
            weights=weights,
            screened=screened,
        )
        self.searched += searched

        def condition(subgroup: Subgroup) -> Condition:
            return all_of([options[at][0][option] for at, option in subgroup])

        def means(rows: Bools) -> tuple[float, ...]:
            own = None if weights is None else weights[rows]
            return tuple(float(np.average(each[rows], weights=own)) for each in rates)

        leads = []
        for each in found:
            inside = members(columns, each.subgroup)
            lead = Lead(
                condition=columns_of(self._models[0].dataset).clusters.with_regions(
                    condition(each.subgroup)
                ),
                alike=tuple(map(condition, each.alike)),
                kind=kind,
                z=each.z,
                p_value=each.p_value,
                here=means(inside & held),
                elsewhere=means(~inside & held),
                all_here=means(inside),
                all_elsewhere=means(~inside),
                is_of_content=any(
                    attributes[at].name in self.of_content for at, _ in each.subgroup
                ),
            )
            leads.append((lead, inside))
        return leads


def _attributes(
    model: Judged, names: Sequence[str] | None, group_by: str | None
) -> list[Attribute]:
    """Encode the named attributes, or the usual ones, and keep those with several levels."""
    facts = columns_of(model.dataset)

    def attribute(name: str) -> Attribute | None:
        try:
            return coded(
                facts, name, quantiles=FINE, most_values=_MOST_VALUES, most_numbers=_MOST_NUMBERS
            )
        except SlicewiseError:
            if names is not None:
                raise
            return None  # nobody asked for it, so an unreadable image is no error

    wanted = dict.fromkeys(usual_attributes(facts, group_by) if names is None else names)
    if TEXT_WORDS in facts.text_attributes:  # each search picks words of its own
        wanted.pop(TEXT_WORDS, None)
    return [each for each in on_all_cores(attribute, wanted) if each and len(each.levels) > 1]
