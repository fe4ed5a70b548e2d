"""Random sequences of uploads, corrections, runs, decisions and pushes, beside a plain model.

The model is a few dictionaries that say what must be true. It shares no code with Slicewise. The
suite is exact and has no safeguards, so that its verdict follows from counting.
"""

import copy
import random
from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd
import pytest

from making import source
from slicewise import OneOf, Rules, Settings, SlicewiseError, Workspace

SITES = ("north", "south", "east")


@dataclass(frozen=True)
class Run:
    model: str
    scores: tuple  # each id with its score
    threshold: float | None


@dataclass
class Facts:
    """What a workspace must hold."""

    labels: dict
    metadata: dict  # by column, then by id. An id with no value is absent
    margin: float = 0.031
    scores: dict = field(default_factory=dict)  # by model, then by id
    runs: dict = field(default_factory=dict)  # by id
    releases: list = field(default_factory=list)  # the last is in production

    @property
    def production(self):
        return self.releases[-1] if self.releases else None

    def is_replaced(self, run):
        return not set(run.scores) <= set(self.scores[run.model].items())

    def is_released(self, run):
        return self.production is not None and continues(self.production, run)

    def accuracy(self, run, ids):
        scores, threshold = dict(run.scores), run.threshold or 0.5
        return sum((scores[i] >= threshold) == self.labels[i] for i in ids) / len(ids)

    def verdict(self, old, new):
        """By the figures alone, on today's labels, metadata and rules."""
        shared = self.labels.keys() & dict(old.scores) & dict(new.scores).keys()
        north = {i for i in self.labels if self.metadata["site"].get(i) == "north"}
        for ids in filter(None, (shared, shared & north)):
            if self.accuracy(old, ids) - self.accuracy(new, ids) > self.margin:
                return "fail"
        return "pass" if north and len(shared) == len(self.labels) else "undecided"


def continues(earlier, later):
    return earlier.model == later.model and set(earlier.scores) <= set(later.scores)


def rules(margin):
    cases = {"North": OneOf("site", ["north"])}
    return Rules(margin=margin, exact=True, safeguards=False, cases=cases)


class Walk:
    """A workspace and its facts, which each step changes alike."""

    def __init__(self, seed, folder):
        self.random, self.folder, self.steps = random.Random(seed), folder, []
        self.workspace, self.copy = Workspace(folder / "team"), None
        ids = [f"s{at}" for at in range(80)]
        metadata = {
            "site": {i: SITES[at % 3] for at, i in enumerate(ids)},
            "speed": {i: float(at) for at, i in enumerate(ids)},
        }
        self.facts = Facts({i: at % 2 for at, i in enumerate(ids)}, metadata)
        table = pd.DataFrame({"label": self.facts.labels, **metadata}).rename_axis("id")
        self.workspace.datasets.store(self.workspace.check(truth=source(table.reset_index())), "d")
        self.workspace.suites.save("d", "All samples", rules=rules(self.facts.margin))
        for model in "ab":
            self.upload(model)

    def take(self, count):
        kinds = [self.upload, self.correct_truth, self.correct_metadata, self.edit_rules]
        kinds += [self.run, self.deploy, self.copy_out, self.push, self.decide, self.decide]
        for _ in range(count):
            step = self.random.choice(kinds)
            self.steps.append(step.__name__)
            step()
            self.check_what_is_stored()
            self.check_a_verdict()

    def _some(self, ids, most):
        return self.random.sample(sorted(ids), self.random.randint(1, min(most, len(ids))))

    def _scores(self, ids):
        def score(label):
            strength = self.random.choices([0.9, 0.6, 0.4], [20, 3, 1])[0]
            return round((strength if label else 1 - strength) + self.random.random() / 20, 4)

        return {i: score(self.facts.labels[i]) for i in ids}

    def _store(self, workspace, model, scores):
        file = source(pd.DataFrame({"id": list(scores), "score": list(scores.values())}))
        workspace.datasets.store(
            workspace.check(dataset="d", inferences={model: file}), replace=True
        )
        return workspace.runs.run(model, workspace.suites.get("d"))

    def _remember(self, made):
        scores = tuple(self.facts.scores[made.model].items())
        self.facts.runs.setdefault(made.id, Run(made.model, scores, made.threshold))

    def upload(self, model=None):
        """All of a model's inferences, those that it lacks, or a few anew."""
        model, ids = model or self.random.choice("abc"), self.facts.labels
        known = self.facts.scores.setdefault(model, {})
        lacking = [i for i in ids if i not in known]
        scores = self._scores(lacking or self.random.choice([ids, self._some(ids, 5)]))
        known |= scores
        self._remember(self._store(self.workspace, model, scores))

    def run(self):
        model = self.random.choice(sorted(self.facts.scores))
        threshold = self.random.choice([None, 0.3, 0.7])
        suite = self.workspace.suites.get("d")
        self._remember(self.workspace.runs.run(model, suite, threshold=threshold))

    def correct_truth(self):
        """Flip a few labels, perhaps under another column name, and perhaps add a sample."""
        facts, files = self.facts, {}
        facts.labels |= {i: 1 - facts.labels[i] for i in self._some(facts.labels, 3)}
        if self.random.random() < 0.3:
            facts.labels[added := f"s{len(facts.labels)}"] = 1
            facts.metadata["site"][added] = "south"
            files["metadata"] = source(f"id,site\n{added},south\n")
        name = self.random.choice(["label", "y_true"])
        files["truth"] = source(
            pd.DataFrame({"id": list(facts.labels), name: facts.labels.values()})
        )
        self.workspace.datasets.store(self.workspace.check(dataset="d", **files))

    def correct_metadata(self):
        """Change or clear some values of one column. Now and then, empty the test case."""
        column = self.random.choice(["site", "speed"])
        values = self.facts.metadata[column]
        options = [*SITES, ""] if column == "site" else [3.5, 999.0, "", "unknown"]
        cells = {i: self.random.choice(options) for i in self._some(self.facts.labels, 8)}
        if column == "site" and self.random.random() < 0.3:
            cells = {i: "west" for i, site in values.items() if site == "north"} or cells
        for i, cell in cells.items():
            values.pop(i, None)
            if cell not in ("", "unknown"):
                values[i] = cell
        file = source(pd.DataFrame({"id": list(cells), column: cells.values()}))
        self.workspace.datasets.store(self.workspace.check(dataset="d", metadata=file))

    def edit_rules(self):
        self.facts.margin = self.random.choice([0.031, 0.071, 0.151])
        suite = self.workspace.suites.get("d")
        self.workspace.suites.edit(suite, rules(self.facts.margin))

    def deploy(self):
        run_id = self.random.choice(sorted(self.facts.runs))
        run, threshold = self.facts.runs[run_id], self.random.choice([0.3, 0.7])
        production = self.facts.production
        if production and production.model == run.model and production.threshold != threshold:
            with pytest.raises(SlicewiseError, match="only by a decision"):
                self.workspace.runs.deploy(self.workspace.runs.get(run_id), threshold)
        else:
            made = self.workspace.runs.deploy(self.workspace.runs.get(run_id), threshold)
            self.facts.runs.setdefault(made.id, Run(run.model, run.scores, threshold))

    def decide(self):
        """Whatever is recorded must have been allowed. What is refused changes nothing."""
        facts, decisions = self.facts, self.workspace.decisions
        new_id = self.random.choice(sorted(facts.runs)[-4:])
        baseline = decisions.usual_baseline(self.workspace.runs.get(new_id))
        tried = self.random.choice([None, None, 0.7])
        new = facts.runs[new_id]
        new = Run(new.model, new.scores, tried or new.threshold)
        old = facts.runs[baseline.id] if baseline else None
        figures = facts.verdict(old or new, new)
        action = self.random.choice(["approve", "approve", "waive", "reject"])
        settings = Settings(candidate_threshold=tried)
        try:
            made = decisions.record(action, baseline, new_id, reason="r", settings=settings)
        except SlicewiseError:
            assert action != "reject", self.steps
            return
        self.steps[-1] += f" {action}"
        facts.runs.setdefault(made.candidate.id, new)
        assert made.dataset_version == self.workspace.datasets.get("d").version, self.steps
        if action == "reject":
            self._withdraw(old, new)
            return
        assert action == "waive" or figures == "pass", self.steps
        assert not facts.is_replaced(new) or facts.is_released(new), self.steps
        facts.releases.append(new)

    def _withdraw(self, old, new):
        facts = self.facts
        is_of_a_threshold = (old and continues(old, new)) or (
            facts.is_released(new) and new.threshold not in (None, facts.production.threshold)
        )
        facts.releases = [
            each
            for each in facts.releases
            if not continues(each, new) or (is_of_a_threshold and each.threshold != new.threshold)
        ]

    def copy_out(self):
        """A colleague takes a copy, which is not refreshed, and works in it."""
        name = f"copy-{len(self.steps)}"
        self.workspace.bundles.export(self.folder / f"{name}.zip")
        theirs = Workspace(self.folder / name)
        theirs.bundles.load(self.folder / f"{name}.zip")
        scores = self._scores(self.facts.labels)
        self._store(theirs, name, scores)
        labels = None
        if self.random.random() < 0.5:
            labels = (
                self.facts.labels | dict.fromkeys(self._some(self.facts.labels, 3), 0) | {"s1": 0}
            )
            file = source(pd.DataFrame({"id": list(labels), "label": labels.values()}))
            theirs.datasets.store(theirs.check(dataset="d", truth=file))
        self.copy = theirs, name, scores, labels, copy.deepcopy(self.facts)

    def push(self):
        """Their model arrives, and their correction unless that would undo one made since."""
        if self.copy is None:
            return self.copy_out()
        (theirs, name, scores, labels, then), self.copy = self.copy, None
        theirs.bundles.export(bundle := self.folder / f"{name}-back.zip")
        facts, is_correction = self.facts, labels not in (None, then.labels)
        has_moved_on = (facts.labels, facts.metadata) != (then.labels, then.metadata)
        if is_correction and has_moved_on:
            with suppress(SlicewiseError):
                self.workspace.bundles.load(bundle)
                raise AssertionError(f"a correction was undone: {self.steps}")
            return None
        self.workspace.bundles.load(bundle)
        facts.scores[name] = scores
        facts.labels = labels if is_correction else facts.labels
        self._remember(next(run for run in self.workspace.runs.all() if run.model == name))
        return None

    def check_what_is_stored(self):
        facts, workspace = self.facts, self.workspace
        stored = workspace.datasets.metadata("d")
        assert stored.pop("label").astype(int).to_dict() == facts.labels, self.steps
        assert {n: c.dropna().to_dict() for n, c in stored.items()} == facts.metadata, self.steps
        assert workspace.suites.get("d").rules == rules(facts.margin), self.steps
        production = workspace.decisions.production_run("d")
        assert (production is None) == (facts.production is None), self.steps
        if production is not None:
            run = facts.runs[production.id]
            assert facts.is_released(run) and run.threshold == facts.production.threshold, (
                self.steps
            )
        known = [run for run in workspace.runs.all() if run.id in facts.runs]
        for run_id, staleness in workspace.runs.staleness(known).items():
            assert staleness.inferences == facts.is_replaced(facts.runs[run_id]), self.steps

    def check_a_verdict(self):
        """A fail is the figures' own. A pass is too, and is of inferences that still stand."""
        facts, ids = self.facts, self.random.sample(sorted(self.facts.runs), 2)
        old, new = (facts.runs[each] for each in ids)
        comparison = self.workspace.compare(*ids)
        expected = facts.verdict(old, new)
        if expected == "pass" and facts.is_replaced(new) and not facts.is_released(new):
            expected = "undecided"
        keys = {doubt.note.key for doubt in comparison.doubts}
        if expected == "pass" and keys and keys <= {"threshold", "replaced", "old-inferences"}:
            deployed = [self.workspace.models.get(run.model).threshold for run in (old, new)]
            is_moved = any(
                at not in (None, r.threshold) for at, r in zip(deployed, (old, new), strict=True)
            )
            assert is_moved or facts.is_replaced(old) or facts.is_replaced(new), self.steps
            expected = "undecided"
        assert comparison.verdict.outcome == expected, (comparison.verdict.reason, self.steps)
