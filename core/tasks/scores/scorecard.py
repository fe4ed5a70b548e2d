"""The scorecard of scored answers: each sample's repeats averaged, and which samples pass."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from copy import copy
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, ratio, renumbered
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Outcomes
from slicewise.core.model.notes import Note
from slicewise.core.model.plots import Plot, histogram
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import counted, quoted
from slicewise.core.stats.design_effects import LEAST_GROUPS
from slicewise.core.stats.scored_changes import BoundedChange, ChangeTest, CorrectedChange
from slicewise.core.stats.tally import Weights
from slicewise.core.tasks.doubts import failed_call_doubts
from slicewise.core.tasks.given_scores import Attempt, HasGivenScores, Marks, Repeats
from slicewise.core.tasks.metrics import Fold, Metric, mean_of
from slicewise.core.tasks.objections import HasObjections, objection_table
from slicewise.core.tasks.per_sample import SampleScorecard
from slicewise.core.tasks.scorecard import Grades, Pairing
from slicewise.core.tasks.scores import doubts
from slicewise.core.tasks.scores.declared import Score
from slicewise.core.tasks.scores.inferences import value_column
from slicewise.core.tasks.scores.samples import IDENTITY

DECIDING = "deciding"  # the key of `Outcomes.info` that names the score that decides
_ROUNDING = 1e-9
_MOST_STEPS = 101  # of a scale of ratings
# The least gain, as a share of the scale, at which it matters which way a score is better.
_GAIN_OF_THE_PRIMARY, _GAIN_OF_ANOTHER = 0.01, 0.05


class _Turn(msgspec.Struct):
    role: str
    content: Any = ""


class ScoresCard(SampleScorecard, HasGivenScores, HasObjections):
    """One model's scores.

    Args:
        outcomes: Its table `repeats` has the rows of the inferences, in the order of the samples.
        declared: The task's metrics, each with the score that it is made from.
        threshold: It is not used.
        pass_score: The score from which a sample passes, if the user gave one.
        are_marks_random: Whether people marked a random part of the samples.
    """

    def __init__(
        self,
        outcomes: Outcomes,
        declared: Mapping[Metric, Score],
        threshold: float | None,
        *,
        pass_score: float | None,
        are_marks_random: bool,
    ) -> None:
        self._rows, self._declared = outcomes.tables["repeats"], declared
        self._sample = self._rows["sample"].to_numpy()
        self.score = next(each for each in declared if each.key == outcomes.info[DECIDING])
        own = [m for m, score in declared.items() if value_column(score["key"]) in self._rows]
        super().__init__(outcomes, tuple(own), threshold)
        self._means: dict[str, Floats] = {}
        self._distinct: dict[str, Floats] = {}
        self._unpaired: dict[str, Bools] = {}
        self._pass_score, self._are_marks_random = pass_score, are_marks_random
        self._passing = self._passing_score()
        self.passed = self._passes(self._mean(self._passing["key"]), self._passing, pass_score)
        self.score_meaning = self.score.in_sentence
        self.notes += self._how_it_is_judged()

    def _passing_score(self) -> Score:
        """Return the score that says which samples pass.

        A pass mark does, unless the user gave a score to pass from, which a mark cannot be held to.
        """
        deciding = self._declared[self.score]
        own = [self._declared[m] for m in self.metrics if self._declared[m]["role"] == "score"]
        is_scored = ~np.isnan(self._values(deciding["key"]))
        whole = [s for s in own if not np.isnan(self._values(s["key"]))[is_scored].any()]
        if self._pass_score is not None:
            fitting = [s for s in whole if deciding["is_pass_mark"] and not s["is_pass_mark"]]
        else:
            is_graded = not np.isin(self._values(deciding["key"])[is_scored], (0, 1)).all()
            is_asked = deciding["role"] == "score" and (is_graded or deciding["key"] == "score")
            fitting = [s for s in whole[:1] if s["is_pass_mark"] and is_asked]
        return next(iter(fitting), deciding)

    @staticmethod
    def _passes(values: Floats, score: Score, given: float | None) -> Bools:
        sign = -1 if score["lower_is_better"] else 1
        if (line := score["passes_from"] if given is None else given) is None:
            return np.asarray(sign * (values - 0.5) > _ROUNDING)
        return np.asarray(sign * (values - line) >= -_ROUNDING)

    def _how_it_is_judged(self) -> list[str]:
        score, name = self._passing, quoted(self._passing["key"])
        is_lower, notes = score["lower_is_better"], []
        if self._pass_score is not None:
            rule = f"{self._pass_score:g} or {'less' if is_lower else 'more'}"
        elif score["passes_from"] is None:
            rule = f"{'under' if is_lower else 'over'} one half"
        else:
            rule = f"{score['passes_from']:g} or {'less' if is_lower else 'more'}, about the median"
        note = f"A sample passes when the mean of its {name} is {rule}."
        if self._pass_score is None and not score["is_pass_mark"]:
            note += " You can give the score to pass from" + option_hint("--pass-score") + "."
        notes.append(note)
        if not self._declared[self.score]["is_pass_mark"]:
            way = "Higher" if self.score.higher_is_better else "Lower"
            notes.append(
                f"{way} is taken to be better for {quoted(self.score.key)}. If not, say so"
                + option_hint("--better")
                + "."
            )
        if sum(each["role"] == "score" for each in self._declared.values()) > 1:
            notes.append(
                f"Of several scores, {quoted(self.score.key)} decides, and the safeguards watch "
                "the others. You can choose another" + option_hint("--metric") + "."
            )
        return notes

    def _values(self, key: str) -> Floats:
        """Return a score for each repeat."""
        if (column := value_column(key)) not in self._rows:
            return np.full(len(self._rows), np.nan)
        return self._rows[column].to_numpy(np.float64)

    def _sums(self, of_repeats: Any) -> Floats:
        return np.bincount(self._sample, of_repeats, len(self.units)).astype(np.float64)

    def _mean(self, key: str) -> Floats:
        """Return each sample's mean of a score over its repeats, or NaN if it has none."""
        if key not in self._means:
            values = self._values(key)
            self._means[key] = ratio(
                self._sums(np.nan_to_num(values)), self._sums(~np.isnan(values))
            )
        return self._means[key]

    def column(self, name: str) -> Floats:
        """Return each sample's mean of a score. In a comparison, both models must have one."""
        if name in self._unpaired:
            return np.where(self._unpaired[name], np.nan, self._mean(name))
        return self._mean(name)

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        plain, key = super().fold(samples, keys), self.score.key
        marks = self._correcting_marks(samples)
        if marks is None or key not in keys:
            return plain
        bias = (marks.people - marks.judge)[samples]

        def corrected(weights: Weights) -> dict[str, Floats]:
            values = plain(weights)
            return values | {key: values[key] + mean_of(bias, weights)}

        return corrected

    @cached_property
    def _repeat_passes(self) -> Bools:
        return self._passes(self._values(self._passing["key"]), self._passing, self._pass_score)

    @cached_property
    def _flaky(self) -> Bools:
        passes = self._sums(self._repeat_passes)
        return (passes > 0) & (passes < self._sums(~np.isnan(self._values(self._passing["key"]))))

    def flaky(self) -> Bools | None:
        return self._flaky if self._sums(None).max(initial=0) > 1 else None

    def repeats(self, metric: Metric) -> Repeats:
        values, means = self._values(metric.key), self._mean(metric.key)
        counts = self._sums(~np.isnan(values))
        squares = self._sums(np.nan_to_num(values - means[self._sample]) ** 2)
        return Repeats(means=means, counts=counts, variances=ratio(squares, counts - 1))

    def measures(self) -> dict[Metric, list[str]]:
        return {
            mean: [each.key for each in self.metrics if self._declared[each] is score]
            for mean in self.metrics
            if (score := self._declared[mean])["role"] == "measure" and mean.formula is None
        }

    def is_bounded(self, metric: Metric) -> bool:
        if metric not in self._declared or not self._declared[metric]["is_share"]:
            return False
        values = self._steps(metric.key)
        return bool(values.min(initial=0) >= 0 and values.max(initial=1) <= 1)

    @cached_property
    def _marks(self) -> Marks | None:
        human = next((each for each in self._declared.values() if each["role"] == "human"), None)
        score = self._declared[self.score]
        if human is None or human is score:
            return None
        people, judge = self._mean(human["key"]), self._mean(score["key"])
        is_marked = ~np.isnan(people + judge)
        if not is_marked.any():
            return None
        is_alike, unfit = human["is_share"] == score["is_share"], ""
        if not is_alike:
            unfit = "People's marks are on another scale than the judge's scores."
        elif human["lower_is_better"] != score["lower_is_better"] or _run_against(
            people[is_marked], judge[is_marked]
        ):
            unfit = "People's marks run the other way than the judge's scores."
        given = self._pass_score if score is self._passing else None
        people_pass = self._passes(people, *((score, given) if not unfit else (human, None)))
        if not unfit and score["is_share"] and _correct_beyond_the_scale(people, judge):
            unfit = (
                "People's marks are on no random part of the samples, and would move the judge's "
                "scores off their scale."
            )
        return Marks(
            people=np.where(is_marked, people, np.nan),
            judge=judge,
            people_pass=np.where(is_marked, people_pass, np.nan),
            judge_passes=self._passes(judge, score, given).astype(np.float64),
            unfit=unfit,
            are_random=self._are_marks_random,
        )

    def marks(self) -> Marks | None:
        return self._marks

    def is_corrected(self, metric: Metric) -> bool:
        return self._are_marks_random and metric == self.score and not self._is_of_people

    @property
    def _is_of_people(self) -> bool:
        return self._declared[self.score]["role"] == "human"

    def uncorrected(self) -> Self:
        card = copy(self)
        card._are_marks_random = False
        return card

    def _correcting_marks(self, samples: Ints) -> Marks | None:
        """Return the marks, if they are to correct the score and these samples have enough."""
        marks = self._marks if self._are_marks_random else None
        if marks is None or marks.unfit:
            return None
        is_marked = ~np.isnan(marks.people[samples])
        if (weights := self.weights_of(samples)) is not None:
            is_marked &= weights > 0
        return marks if is_marked.sum() >= LEAST_GROUPS else None

    def change_from(
        self, baseline: Self, metric: Metric, samples: Ints, groups: Ints
    ) -> ChangeTest | None:
        if metric not in self._declared or self._declared[metric]["role"] == "measure":
            return None
        old, new = (card.column(metric.key)[samples] for card in (baseline, self))
        weights = self.weights_of(samples)
        weights = np.ones(len(samples)) if weights is None else weights
        kept = ~np.isnan(old + new) & (weights > 0)
        if not kept.any():
            return None
        old, new, groups, weights = old[kept], new[kept], renumbered(groups[kept]), weights[kept]
        if self.is_corrected(metric):
            theirs, ours = (card._correcting_marks(samples) for card in (baseline, self))
            if theirs is None or ours is None:
                return None
            marks = theirs.people[samples][kept], ours.people[samples][kept]
            return CorrectedChange.of((old, new), marks, groups, weights)
        steps = np.union1d(baseline._steps(metric.key), self._steps(metric.key))
        if self.is_bounded(metric) and baseline.is_bounded(metric):
            steps = np.array([0.0, 1.0])
        elif not 1 < len(steps) <= _MOST_STEPS or (steps % 0.5).any():  # unlike ratings of 1 to 5
            return None
        worst = steps[0] if metric.higher_is_better else steps[-1]
        collapse = float(worst - np.average(new, weights=weights))
        span = float(np.ptp(steps))
        return BoundedChange.of(new - old, groups, weights, span=span, collapse=collapse)

    def _steps(self, key: str) -> Floats:
        """Return the distinct values of a score."""
        if key not in self._distinct:
            values = self._values(key)
            self._distinct[key] = np.unique(values[~np.isnan(values)])
        return self._distinct[key]

    def paired_with(self, baseline: Self, samples: Ints, keys: Collection[str]) -> Pairing:
        """Take each mean over the samples that have a value from both models.

        A score that the candidate lacks blocks a pass, since it may lack just the bad ones.
        """
        before, after, obstacles = copy(baseline), copy(self), []
        after.notes = list(self.notes)
        before._unpaired = after._unpaired = {}
        asked = {key.casefold() for key in keys}
        ruled = {s["key"] for metric, s in self._declared.items() if metric.key.casefold() in asked}
        for key, role in {each["key"]: each["role"] for each in self._declared.values()}.items():
            old, new = (np.isnan(card._mean(key)) for card in (baseline, self))
            if not (one_sided := int((old != new)[samples].sum())):
                continue
            after._unpaired[key] = old | new
            lost = int((new & ~old)[samples].sum())
            if lost and key in ruled:
                obstacles.append(
                    f"The candidate has no {quoted(key)} for {counted(lost, 'sample')} where the "
                    "baseline has, and that blocks a pass."
                )
            elif lost and role == "score":
                after.notes.append(doubts.lacking_score(key, lost))
            else:
                after.notes.append(
                    f"Only one model has {quoted(key)} for {counted(one_sided, 'sample')}, which "
                    "both means leave out."
                )
        if self.is_corrected(self.score):
            obstacles += _why_not_corrected((baseline, self), samples)
        return Pairing(before, after, obstacles)

    def _differs(self, other: pd.Series, name: str) -> Bools:
        """Return whether each sample has a repeat whose hash is not the one that `other` has."""
        ours, theirs = self._rows[name].to_numpy(), other.to_numpy()[self._sample]
        return self._sums((ours != theirs) & (ours != 0) & (theirs != 0)) > 0

    def _hashes(self, name: str) -> pd.Series:
        """Return a hash for each sample, from one of its repeats, or 0."""
        hashes, own = np.zeros(len(self.units), dtype=np.int64), self._rows[name].to_numpy()
        hashes[self._sample[own != 0]] = own[own != 0]
        return pd.Series(hashes)

    def doubts(self, samples: Ints) -> list[Note]:
        values = self._values(self.score.key)
        differs = np.any([self._differs(self.units[name], name) for name in IDENTITY], axis=0)
        found = list(doubts.other_questions(differs, self.units["id"], "the dataset"))
        is_partial = np.zeros(len(self.units), dtype=bool)
        for key in self._scores:
            is_partial |= (self._sums(np.isnan(self._values(key))) > 0) & ~np.isnan(self._mean(key))
        found += doubts.unscored_repeats(int(is_partial[samples].sum()))
        if "answer" in self._rows:
            answers, given = self._rows["answer"], self._values(self._passing["key"])
            passes = self._passes(given, self._passing, self._pass_score)
            found += failed_call_doubts(
                answers[~passes & ~np.isnan(given)], len(answers), answers[passes]
            )
        found += doubts.odd_values(values, self._declared[self.score])
        for key, score in self._scores.items():
            found += doubts.off_scale(self._values(key), score)
        if (marks := self._correcting_marks(samples)) is not None:
            is_marked = ~np.isnan(marks.people)
            found += doubts.marks_not_random(is_marked, marks.judge, "the judge's mean score")
        return found

    @property
    def _scores(self) -> dict[str, Score]:
        """The judge's scores by their keys, without measures and people's marks."""
        return {each["key"]: each for each in self._declared.values() if each["role"] == "score"}

    def doubts_beside(self, other: Self) -> list[Note]:
        ids, key = self.units["id"], self.score.key
        unknown = [other._hashes(name).where(self.units[name] == 0, 0) for name in IDENTITY]
        differs = np.any(list(map(self._differs, unknown, IDENTITY)), axis=0)
        found = [
            *doubts.other_questions(differs, ids, "the other model's file"),
            *doubts.other_judge(self._differs(other._hashes("judge_hash"), "judge_hash"), ids),
            *doubts.uneven_repeats(self._has_fewer_repeats(other), ids),
            *self._doubts_about_directions(other),
        ]
        for name, score in ({key: self._declared[self.score]} | self._scores).items():
            found += doubts.other_scale(self._values(name), other._values(name), score)
        if (marks := self._correcting_marks(np.arange(len(ids)))) is not None:
            gaps, what = np.abs(marks.judge - other._mean(key)), "the gap between the models"
            found += doubts.marks_not_random(~np.isnan(marks.people), gaps, what)
        return found

    def _has_fewer_repeats(self, other: Self) -> Bools:
        """Return which samples lack rows. A row that only lacks its score is another doubt."""
        key = self.score.key
        rows = (card._sums(None) for card in (self, other))
        scored = (card._sums(~np.isnan(card._values(key))) for card in (self, other))
        return doubts.with_fewer_repeats(*rows) & doubts.with_fewer_repeats(*scored)

    def _doubts_about_directions(self, other: Self) -> Iterator[Note]:
        """Doubt a gain in a score of unknown direction, unless it goes with a known one."""
        known = [
            self._mean(each["key"]) * (-1 if each["lower_is_better"] else 1)
            for each in self._declared.values()
            if each["role"] == "score" and not each.get("is_way_guessed")
        ]
        if self._marks is not None:
            known.append(self._marks.people)
        for key, score in self._scores.items():
            sign = -1 if score["lower_is_better"] else 1
            own, theirs = sign * self._mean(key), sign * other._mean(key)
            is_paired = ~np.isnan(own + theirs)
            if not score.get("is_way_guessed") or not is_paired.any():
                continue
            scale = 1 if score["is_share"] else np.abs(theirs[is_paired]).mean()
            least = _GAIN_OF_THE_PRIMARY if key == self.score.key else _GAIN_OF_ANOTHER
            has_gained = (own - theirs)[is_paired].mean() > least * scale
            if has_gained and not any(_run_against(own, -each) for each in known):
                yield doubts.unknown_way(score)

    def knows_answers(self) -> bool:
        """Equal marks do not show equal answers. Equal fractions or timings all but do."""
        if "answer" in self._rows:
            return True
        return any(len(self._steps(s["key"])) > LEAST_GROUPS for s in self._declared.values())

    def grades(self) -> list[Grades]:
        """Return each score that is a rate or an error. A loss in any other has no scale."""
        found = []
        further = (m for m in self.metrics if m.key in self._scores and m != self.score)
        for metric in (self.score, *further):
            values = self._mean(metric.key)
            is_an_error = metric.may_double and not (values < 0).any()
            adds_nothing = metric.key == self._passing["key"] and bool(
                (np.isnan(values) | (values == self.passed)).all()
            )
            if (metric.kind == "rate" or is_an_error) and not adds_nothing:
                found.append(Grades(metric.key, values, stands_alone=metric != self.score))
        return found

    def plots(self, samples: Ints) -> list[Plot]:
        plots: list[Plot] = []
        for metric in (each for each in self.metrics if each.formula is None):
            values = self._mean(metric.key)[samples]
            if len(steps := np.unique(values := values[~np.isnan(values)])) > 2:
                span = (0.0, 1.0) if self.is_bounded(metric) else (steps[0], steps[-1])
                plots.append(histogram(metric.label, metric.label, {"": values}, span, 20))
        return plots

    @cached_property
    def _shown(self) -> Ints:
        """For each sample, the row to show: its first failing repeat, or else its first."""
        is_unscored = np.isnan(self._values(self._passing["key"]))
        order = np.lexsort((self._repeat_passes, is_unscored, self._sample))
        starts = np.searchsorted(self._sample, np.arange(len(self.units)))
        return order[np.minimum(starts, len(order) - 1)]

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        rows = self._shown[units]
        texts = {n: self._rows[n].iloc[rows].array for n in ("answer", "reason") if n in self._rows}
        table = pd.DataFrame(
            {"answer": np.where(self.passed[units], "passes", "fails")}
            | {"score": self._mean(self.score.key)[units]}
        )
        return table.assign(**texts)

    def review(self, units: Ints) -> pd.DataFrame:
        return super().review(units).assign(score=self._mean(self.score.key)[units])

    def objections(self, samples: Ints) -> pd.DataFrame:
        """Return the answers that the judge fails, if their text is known."""
        failed = samples[~self.passed[samples]] if "answer" in self._rows else samples[:0]
        answers = self.describe_answers(failed)["answer"].fillna("").astype("str").str.strip()
        at, answers = failed[answers != ""], answers[answers != ""]
        label, claim = self.describe_truth(at).iloc[:, 0], answers.str.lower()
        return objection_table(at, label=label, answer=answers, strength=np.nan, claim=claim)

    def question(self, sample: int) -> str:
        return str(self.units["question"].iloc[sample])

    def attempts(self, sample: int) -> list[Attempt]:
        rows = range(*np.searchsorted(self._sample, [sample, sample + 1]))
        return [self._attempt(at) for at in sorted(rows, key=lambda at: at != self._shown[sample])]

    def _attempt(self, at: int) -> Attempt:
        row = self._rows.iloc[at]
        prompt, answer, reason = (
            text if isinstance(text := row.get(name), str) else ""
            for name in ("prompt", "answer", "reason")
        )
        means = (each for each in self.metrics if each.formula is None)
        figures = {each: float(row[value_column(each.key)]) for each in means}
        is_scored = not np.isnan(self._values(self._passing["key"])[at])
        return Attempt(
            prompt=_turns(prompt),
            answer=answer,
            reason=reason,
            passed=bool(self._repeat_passes[at]) if is_scored else None,
            figures={metric: value for metric, value in figures.items() if not np.isnan(value)},
        )


def _run_against(people: Floats, judge: Floats) -> bool:
    """Return whether two sets of scores are clearly opposed, where both have a value."""
    is_known = ~np.isnan(people + judge)
    people, judge = people[is_known], judge[is_known]
    if len(people) < LEAST_GROUPS or not (people.std() and judge.std()):
        return False
    return bool(np.corrcoef(people, judge)[0, 1] * np.sqrt(len(people)) < -3)


def _correct_beyond_the_scale(people: Floats, judge: Floats) -> bool:
    """Return whether marks that are plainly not random would correct a share to beyond 0 to 1.

    Random marks can take a nearly perfect model a little beyond by chance, and those stay in use.
    """
    corrected = np.nanmean(judge) + np.nanmean(people - judge)
    is_skewed = any(doubts.marks_not_random(~np.isnan(people), judge, "the judge's mean score"))
    return is_skewed and not -_ROUNDING <= corrected <= 1 + _ROUNDING


def _why_not_corrected(cards: tuple[ScoresCard, ScoresCard], samples: Ints) -> list[str]:
    """Return a sentence on why the marks cannot correct the scores, in a list if there is one."""
    for card in cards:
        if (marks := card.marks()) is not None and marks.unfit:
            return [f"{marks.unfit} They cannot correct them, and that blocks a pass."]
        if card._correcting_marks(samples) is None:
            count = 0 if marks is None else int((~np.isnan(marks.people[samples])).sum())
            return [
                f"Correcting the judge takes people's marks on {LEAST_GROUPS} samples of each "
                f"model, and one has {count:,}."
            ]
    return []


def _turns(prompt: str) -> list[tuple[str, str]]:
    """Return the roles and texts of a conversation in JSON, or any other prompt as it is."""
    with suppress(msgspec.MsgspecError, RecursionError):
        turns = msgspec.json.decode(prompt, type=list[_Turn])
        return [
            (
                t.role,
                t.content
                if isinstance(t.content, str)
                else msgspec.json.encode(t.content).decode(),
            )
            for t in turns
        ]
    return [("", prompt)] if prompt else []
