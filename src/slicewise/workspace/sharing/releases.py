"""Adding a bundle's decisions. One that was made in ignorance of what is here is refused."""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import copy
from datetime import timedelta
from functools import partial
from typing import Any, cast

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import DecisionRecord
from slicewise.core.phrases import quoted
from slicewise.db import bulk, datasets, decisions, models, suites
from slicewise.db import tables as t
from slicewise.workspace.catalog.staleness import continues
from slicewise.workspace.releases.production import standing_release
from slicewise.workspace.sharing.arrival import Arrival
from slicewise.workspace.sharing.ground_truth import Versions
from slicewise.workspace.sharing.keeping_rules import loosenings_between
from slicewise.workspace.sharing.suites import SuiteMerger
from slicewise.workspace.storage import Storage

_CLOCK_SLACK = timedelta(minutes=5)
_REMEDY = (
    "Withdraw it by rejecting that model where it was released. Then bring in what is here "
    "(export and import), and decide again."
)


class DecisionMerger:
    """Adds the decisions on one dataset, after its ground truth, suites and runs."""

    def __init__(
        self, arrival: Arrival, storage: Storage, truth: Versions, rules: SuiteMerger
    ) -> None:
        self._arrival, self._session = arrival, arrival.session
        self._truth, self._rules = truth, rules
        # What is in production must be worked out from rows that are not committed yet.
        self._storage = copy(storage)
        self._storage.reading = cast(Any, partial(nullcontext, arrival.session))

    def merge(self, runs: Sequence[int]) -> None:
        """Add those that are new. `runs` has the id here of each run in the bundle.

        Raises:
            SlicewiseError: If one would change production, and was made against another production
                model, older ground truth or older rules than are here. No choice overrules that.
        """
        arrival, home = self._arrival, self._arrival.home
        if not arrival.given.decisions:
            return
        ours = decisions.every(self._session, home.id)
        known = {(each.created_at, each.action) for each in ours}
        for given in arrival.given.decisions:
            if (given.created_at, given.action) not in known:
                known.add((given.created_at, given.action))
                arrival.add(
                    t.DecisionRow,
                    given,
                    "action reason verdict frozen made_by",
                    baseline_id=None if given.baseline is None else runs[given.baseline],
                    candidate_id=runs[given.candidate],
                )
        every, earlier = decisions.every(self._session, home.id), {each.id for each in ours}
        if len(every) == len(ours):
            return
        seen = {(each.created_at, each.action) for each in arrival.given.decisions}
        unseen = [each for each in ours if (each.created_at, each.action) not in seen]
        before, after = self._production(ours), self._production(every)
        for at, decision in enumerate(every):
            if decision.id not in earlier:
                self._check(decision, every[:at], every[at + 1 :], unseen)
        arrival.changes.append("It has more decisions.")
        if (before and before.id) != (after and after.id):
            self._announce(after)

    def _check(
        self,
        decision: DecisionRecord,
        earlier: list[DecisionRecord],
        later: list[DecisionRecord],
        unseen: list[DecisionRecord],
    ) -> None:
        """`unseen` has the decisions here that the sender does not know of."""
        what = f"{quoted(decision.candidate.model)} on {quoted(self._arrival.home.name)}"
        is_restored = self._arrival.is_new and not self._arrival.choices.is_push
        if decision.created_at > t.now() + _CLOCK_SLACK and not is_restored:
            raise SlicewiseError(
                f"The decision on {what} is dated {decision.created_at:%F %R} UTC, so it would "
                "overrule all that is decided until then. Check the clocks of both machines."
            )
        if self._arrival.is_new:
            return
        if decision.action == "reject":
            hit = self._production(earlier)
            if hit and hit in unseen and not self._stands(hit, [decision]):
                raise SlicewiseError(
                    f"{what} was rejected by someone who did not know that {hit.made_by} has put "
                    "it into production here. Bring in what is here (export and import), and if "
                    "the rejection still holds, send it again."
                )
        elif self._stands(decision, later):
            is_last = not any(self._stands(each, later[at:]) for at, each in enumerate(later))
            cause = (
                self._unseen_rejection(decision, earlier, unseen)
                or self._other_production(decision, earlier, later, unseen)
                or self._older_truth(decision, is_last)
                or self._older_rules(decision, is_last)
            )
            if cause:
                raise SlicewiseError(f"The release of {what} cannot be added: {cause}. {_REMEDY}")

    def _unseen_rejection(
        self, release: DecisionRecord, earlier: list[DecisionRecord], unseen: list[DecisionRecord]
    ) -> str | None:
        for each in reversed(earlier):
            if each in unseen and each.action == "reject" and not self._stands(release, [each]):
                return f"it was made without knowing that {each.made_by} has rejected it here"
        return None

    def _other_production(
        self,
        release: DecisionRecord,
        earlier: list[DecisionRecord],
        later: list[DecisionRecord],
        unseen: list[DecisionRecord],
    ) -> str | None:
        rejections = [each for each in later if each.action == "reject"]
        # It may have replaced a model that was in production that day, and was withdrawn later.
        held = [self._production(earlier), self._production([*earlier, *rejections])]
        rivals = [] if any(e is None or self._was_judged(e, release) for e in held) else held[-1:]
        rivals += [
            each
            for at, each in enumerate(later)
            if each in unseen and self._stands(each, later[at:])
            if not self._was_judged(release, each)
        ]
        if not rivals or (rival := rivals[-1]) is None:
            return None
        return (
            f"{rival.made_by} has put {quoted(rival.candidate.model)} into production here, and "
            "it was not compared with that model as it is released"
        )

    def _was_judged(self, release: DecisionRecord, other: DecisionRecord) -> bool:
        """Whether another decision was made on the released inferences, at their threshold."""
        released = release.candidate
        return any(
            run and run.threshold == released.threshold and continues(self._storage, released, run)
            for run in (other.baseline, other.candidate)
        )

    def _older_truth(self, release: DecisionRecord, is_last: bool) -> str | None:
        """A release that a later one has replaced answers only for what there was on its day."""
        before, runs = self._truth.before, filter(None, (release.baseline, release.candidate))
        if before is None or not (is_last or before.created_at < release.created_at):
            return None
        versions = datasets.versions(self._session, self._arrival.home.id)
        used = (versions[run.dataset_version - 1].bulk_id for run in runs)
        if any(bulk.digest_of(self._session, each) in self._truth.up_to_date for each in used):
            return None
        return f"it was made without the ground truth that is version {before.version} here"

    def _older_rules(self, release: DecisionRecord, is_last: bool) -> str | None:
        used = self._session.get_one(t.SuiteRow, release.candidate.suite_id)
        before = self._rules.before.get(used.name)
        if before is None or not (is_last or before.created_at < release.created_at):
            return None
        newest = suites.newest(self._session, t.SuiteRow, self._arrival.home.id)[used.name]
        rules = [suites.suite_record(self._session, e).rules for e in (used, before, newest)]
        if rules[0] in rules[1:]:
            return None
        if used.id not in self._rules.later:
            return (
                f"it was made without the rules that are {quoted(used.name)} v{before.version} here"
            )
        # The sender may have loosened the rules for this release, and put them back since.
        if self._arrival.choices.keeps_rules and (
            found := loosenings_between(self._arrival, self._truth, before, used)
        ):
            return f"it was made under looser rules than {quoted(used.name)} has here ({found[0]})"
        return None

    def _production(self, made: Sequence[DecisionRecord]) -> DecisionRecord | None:
        return standing_release(self._storage, made)

    def _stands(self, decision: DecisionRecord, later: Sequence[DecisionRecord]) -> bool:
        """Whether it is a release that none of some later decisions withdraws."""
        rejections = [each for each in later if each.action == "reject"]
        return self._production([decision, *rejections]) is not None

    def _announce(self, release: DecisionRecord | None) -> None:
        """Say what is in production now, and give that model the threshold that was decided on."""
        session, home = self._session, self._arrival.home
        if release is None:
            self._arrival.changes.append(f"No model is in production on {quoted(home.name)} now.")
            return
        run = release.candidate
        self._arrival.changes.append(f"{quoted(run.model)} is now in production on it.")
        others = (row.dataset_id for row in datasets.latest(session) if row.dataset_id != home.id)
        elsewhere = (self._production(decisions.every(session, each)) for each in others)
        if not self._arrival.is_new and not any(
            each and each.candidate.model == run.model for each in elsewhere
        ):
            models.named(session, run.model).threshold = run.threshold
