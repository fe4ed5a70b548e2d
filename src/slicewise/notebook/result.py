"""What `slicewise.compare` returns: a comparison that a notebook can show, store and open."""

from dataclasses import replace
from html import escape
from urllib.parse import quote, urlencode

import pandas as pd

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.wording import verdict_headline
from slicewise.core.analysis.verdict.checks import Check, checks_as_table
from slicewise.core.analysis.verdict.doubts import Doubt
from slicewise.core.analysis.verdict.outcome import Verdict
from slicewise.core.model.notes import Note
from slicewise.core.model.records import RunRecord
from slicewise.core.model.rules import overridden
from slicewise.core.model.settings import COSTS, Settings
from slicewise.core.parallel import cached_property
from slicewise.core.tasks import task_for
from slicewise.notebook.keywords import note_with_keywords, with_keywords
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.links import screen_of
from slicewise.workspace.catalog.names import numbered
from slicewise.workspace.resolve import Question

_SUITE = "Notebook"


class Link(str):
    """A URL, which a notebook shows as a link."""

    def _repr_html_(self) -> str:
        return f'<a href="{escape(self)}" target="_blank" rel="noopener">{escape(self)}</a>'


class NotebookComparison(Comparison):
    """A `Comparison` that shows itself in a notebook, and can be stored or opened in the app."""

    def __init__(self, question: Question) -> None:
        (old, new), scope = question.from_files(question.configurations[0], ())
        super().__init__(old, new, scope, question.settings)
        self._question = question

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the candidate may replace the baseline, as an `outcome` and its `reason`."""
        verdict = super().verdict
        return replace(verdict, reason=with_keywords(verdict.reason))

    @cached_property
    def notes(self) -> list[Note]:
        """The doubts, and what was guessed, derived or left out."""
        return list(map(note_with_keywords, super().notes))

    @cached_property
    def doubts(self) -> list[Doubt]:
        """The reasons to distrust the ground truth or either model's outputs."""
        return [replace(each, note=note_with_keywords(each.note)) for each in super().doubts]

    @cached_property
    def checks(self) -> pd.DataFrame:
        """A table of every rule's check on every slice, the gravest first."""
        return _as_table(self.all_checks)

    @cached_property
    def blocking(self) -> pd.DataFrame:
        """The rows of `checks` that fail or are undecided."""
        return _as_table(self.blocking_checks)

    def __repr__(self) -> str:
        verdict, task = self.verdict, task_for(self.configuration)
        headline = verdict_headline(
            verdict.outcome, self.baseline.model, self.candidate.model, task
        )
        return f"{headline}. {verdict.reason}"

    def _repr_html_(self) -> str:
        from slicewise.notebook.card import as_card

        assert self._question.check is not None
        return as_card(self, self._question.check.accepted().dataset)

    def save(self, dataset: str | None = None) -> tuple[RunRecord, RunRecord]:
        """Store the data in the workspace, and return the baseline's run and the candidate's.

        Nothing that is stored is replaced. A name that other data has gets a number, and the rules
        go into a suite of their own, called "Notebook". Saving the same again adds nothing.

        Args:
            dataset: The name for the dataset. By default it is "truth", or that of its file.

        Raises:
            SlicewiseError: If the workspace cannot be written to, or the name cannot be used.
        """
        from slicewise.workspace.saving import StoredFiles, run_stored_files

        # An object that has undone a transaction must not be used again, so this has its own.
        workspace = Workspace(self._question.workspace.path)
        question = replace(self._question, workspace=workspace)
        assert question.check is not None
        rules = overridden(question.applied_rules, question.settings)
        rules = replace(rules, samples=rules.samples or "all")
        with workspace.all_or_nothing():
            stored = workspace.datasets.store(question.check, dataset, renumber=True)
            taken = {each.name: each.rules for each in workspace.suites.all(stored.dataset.name)}
            name = next(each for each in numbered(_SUITE) if taken.get(each, rules) == rules)
            files = StoredFiles(
                models=stored.models,
                mixed=stored.mixed,
                suite=workspace.suites.save(stored.dataset.name, name, rules=rules),
                slice_by=(),
                changes=(),
                notes=(),
            )
            thresholds = self._thresholds(workspace, stored.models)
            old, new = run_stored_files(question, files, thresholds).runs
        return old, new

    def open(self, dataset: str | None = None, *, browser: bool = True) -> Link:
        """Store the data as `save` does, show the comparison in the app, and return its URL.

        The app runs in the background, on this machine's loopback address, until Python exits.

        Args:
            dataset: The name for the dataset.
            browser: Whether to open the URL in a browser.

        Raises:
            SlicewiseError: If the data cannot be stored, or the app does not start.
        """
        from slicewise.notebook.background_app import address_of_app, open_in_browser

        old, new = self.save(dataset)
        settings = self._question.settings
        query: dict[str, object] = {"baseline": old.id}
        for side, run in (("baseline", old), ("candidate", new)):
            if run.threshold is not None:
                query[f"{side}_threshold"] = run.threshold
        query |= {name: cost for name in COSTS if (cost := getattr(settings, name)) is not None}
        for name in ("resamples", "seed"):
            if (chosen := getattr(settings, name)) != getattr(Settings(), name):
                query[name] = chosen
        if settings.discover_by:
            query["discover_by"] = ",".join(quote(each, safe="") for each in settings.discover_by)
        address = address_of_app(self._question.workspace.path)
        link = Link(f"{address}/{screen_of(new)}&{urlencode(query)}")
        if browser:
            open_in_browser(link)
        return link

    def _thresholds(self, workspace: Workspace, models: tuple[str, ...]) -> list[float | None]:
        """Return the threshold to run each stored model at, or None for the default.

        A stored model of the same name may be deployed with a threshold that was not used here.
        """
        chosen = []
        for name, model in zip(models, (self.baseline, self.candidate), strict=True):
            used, is_deployed = model.threshold, workspace.models.get(name).threshold is not None
            chosen.append(used.value if used and (used.origin == "given" or is_deployed) else None)
        return chosen


def _as_table(checks: list[Check]) -> pd.DataFrame:
    return checks_as_table([replace(each, finding=with_keywords(each.finding)) for each in checks])
