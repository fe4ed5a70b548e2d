"""`Workspace`, the entry point that the app, the command line and the SDK share."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.reading import File, GivenEmbeddings, ModelFiles, check_files
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.records import BatchRecord, RunRecord, SuiteRecord
from slicewise.core.model.rules import Rules, SliceBy
from slicewise.core.model.settings import Settings
from slicewise.db.kept_connections import connections_kept
from slicewise.db.stamp import was_in_use
from slicewise.workspace.catalog.links import screen_of
from slicewise.workspace.catalog.recipes import Recipes
from slicewise.workspace.ranking import line_up
from slicewise.workspace.resolve import resolve_question
from slicewise.workspace.side_by_side import list_samples

# Reading files and comparing them needs no database, so SQL is imported on first use.
if TYPE_CHECKING:
    from slicewise.workspace.admin.deletion import Deletion
    from slicewise.workspace.admin.tokens import Tokens
    from slicewise.workspace.admin.upkeep import Upkeep
    from slicewise.workspace.batches.shared import Batches
    from slicewise.workspace.catalog.corrections import Correction
    from slicewise.workspace.catalog.datasets import Datasets
    from slicewise.workspace.catalog.flags import Flags
    from slicewise.workspace.catalog.images import ImageSources
    from slicewise.workspace.catalog.jobs import Jobs
    from slicewise.workspace.catalog.matching import DatasetMatch
    from slicewise.workspace.catalog.models import Models
    from slicewise.workspace.catalog.runs import Runs
    from slicewise.workspace.catalog.suites import Suites
    from slicewise.workspace.releases.decisions import Decisions
    from slicewise.workspace.releases.history import History
    from slicewise.workspace.releases.overview import Overview
    from slicewise.workspace.results import Results
    from slicewise.workspace.robustness.plans import Plans
    from slicewise.workspace.sharing.bundles import Bundles
    from slicewise.workspace.storage import Storage

DATABASE_NAME, PORT_FILE = "slicewise.db", "port"


class Workspace:
    """A folder that stores datasets, models, test suites, runs and decisions.

    The folder is created when something first needs it.

    Args:
        path: The folder. By default it is `$SLICEWISE_WORKSPACE`, or else `~/.slicewise`.

    Attributes:
        path: The folder, as an absolute path.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        chosen = path or os.environ.get("SLICEWISE_WORKSPACE") or "~/.slicewise"
        self.path = Path(chosen).expanduser().absolute()

    def __repr__(self) -> str:
        return f"Workspace({str(self.path)!r})"

    @property
    def exists(self) -> bool:
        """Whether the workspace has been created, even if its database has been lost since."""
        database = self.path / DATABASE_NAME
        return database.exists() or was_in_use(database)

    def link(self, shown: RunRecord | BatchRecord) -> str:
        """Return the URL at which the app shows a run or a batch.

        Args:
            shown: The run or the batch. The URL has the port that the app last used for this
                workspace.
        """
        port = "8501"
        with suppress(OSError, ValueError):
            port = str(int((self.path / PORT_FILE).read_text()))
        return f"http://localhost:{port}/{screen_of(shown)}"

    def check(
        self,
        *,
        truth: File | None = None,
        metadata: File | None = None,
        images: File | None = None,
        embeddings: GivenEmbeddings | None = None,
        inferences: ModelFiles | None = None,
        dataset: str | None = None,
        task: str | None = None,
    ) -> ImportCheck:
        """Read and validate input files, without storing anything.

        A file that cannot be used raises nothing here. The result's `error` says what is wrong, and
        any call that takes the result raises it.

        Args:
            truth: The ground truth.
            metadata: A table of further columns for the samples.
            images: A folder or a zip of the samples' images.
            embeddings: A vector for each sample or object, whose clusters discovery searches. It is
                a file, an array in the ground truth's order, a data frame with ids, or a dict of
                vectors by id.
            inferences: Each model's file, or the files of its parts, by the model's name.
            dataset: The name of a stored dataset that the files add to or correct.
            task: The task's name. By default it is the stored dataset's, or is detected.

        Returns:
            What was read from each file, and any problems that were found.

        Raises:
            SlicewiseError: If there is no such dataset.
        """
        version = None if dataset is None else self.datasets.get(dataset).id
        stored = None if version is None else self._storage.dataset(version)
        check = check_files(
            truth=truth,
            metadata=metadata,
            images=images,
            embeddings=embeddings,
            inferences=inferences,
            task=task,
            stored=stored,
            stored_images=None if stored is None else self._storage.images_of(stored),
            stored_truth=lambda: None if version is None else self._storage.truth_file(version),
        )
        if check.imported is None:
            return check
        if stored is not None and embeddings is not None and truth is None and images is None:
            # Adding embeddings must not cost discovery what was measured of the images.
            columns_of(check.imported.dataset).media = columns_of(stored).media
        return replace(check, imported=replace(check.imported, stored_version=version))

    def matching_datasets(
        self,
        inferences: File | None = None,
        *,
        truth: File | None = None,
        images: File | None = None,
    ) -> "list[DatasetMatch]":
        """Find the stored datasets whose samples some files name. Nothing is stored.

        A match is certain if it alone has the files' ground truth. Where the files hold none, it
        is certain if it is the only one, and the ids are more than running numbers.

        Args:
            inferences: One model's file. It may hold the ground truth too.
            truth: The ground truth, if it is in a file of its own.
            images: The images, if the ground truth cannot be read without them.

        Returns:
            The matches, the likeliest first. Files that cannot be opened match nothing.
        """
        from slicewise.workspace.catalog.matching import matching_datasets

        return matching_datasets(self, inferences, truth, images)

    def correction(self, check: ImportCheck) -> "Correction | None":
        """Return what storing checked files would change in their dataset. Nothing is stored.

        Args:
            check: What `check` returned, for files that were checked with `dataset`.

        Returns:
            The changes, or None if the files hold only inferences or are not for a stored dataset.
        """
        from slicewise.workspace.catalog.corrections import Correction

        version = check.accepted().stored_version
        if version is None or all(file.model is not None for file in check.files):
            return None
        return Correction(self, check, version)

    resolve = resolve_question

    def evaluate_files(
        self,
        check: ImportCheck,
        *,
        slice_by: SliceBy = (),
        settings: Settings | None = None,
        configuration: Configuration | None = None,
        rules: Rules | None = None,
        suite: SuiteRecord | str | None = None,
    ) -> Evaluation:
        """Evaluate the one model in checked files, without storing anything.

        Files that were checked against a stored dataset are held to its suite "All samples",
        unless `suite` or `rules` gives others.

        Args:
            check: What `check` returned.
            slice_by: Columns to slice by, in addition to those in the rules.
            settings: Thresholds, and options that override the rules.
            configuration: How to judge the inferences, if not in the default way.
            rules: Rules to apply in place of the suite's.
            suite: One version of a suite, or a name for its newest version.

        Raises:
            SlicewiseError: If the files were refused, or do not hold exactly one model.
        """
        return self.resolve(
            check=check, suite=suite, rules=rules, slice_by=slice_by, settings=settings
        ).evaluation(configuration)

    def compare_files(
        self,
        check: ImportCheck,
        *,
        baseline: RunRecord | int | None = None,
        slice_by: SliceBy = (),
        settings: Settings | None = None,
        configuration: Configuration | None = None,
        rules: Rules | None = None,
        suite: SuiteRecord | str | None = None,
    ) -> Comparison:
        """Compare two models from checked files, without storing anything.

        Files that were checked against a stored dataset are held to its suite "All samples", unless
        `baseline`, `suite` or `rules` gives others.

        Args:
            check: What `check` returned. Its first model is the baseline.
            baseline: A stored run, or its id, to use as the baseline. `check` then holds only the
                candidate, and that run's suite, slices and configuration are the defaults.
            slice_by: Columns to slice by, in addition to those in the rules.
            settings: Thresholds, and options that override the rules.
            configuration: How to judge the inferences, if not in the default way.
            rules: Rules to apply in place of the suite's.
            suite: One version of a suite, or a name for its newest version.

        Raises:
            SlicewiseError: If the files were refused, or there are not exactly two models.
        """
        runs = [] if baseline is None else [baseline]
        return self.resolve(
            runs=runs, check=check, suite=suite, rules=rules, slice_by=slice_by, settings=settings
        ).comparison(configuration)

    @connections_kept()
    def evaluate(
        self,
        run: RunRecord | int,
        *,
        settings: Settings | None = None,
        configuration: Configuration | None = None,
        rules: Rules | None = None,
        suite: SuiteRecord | str | None = None,
    ) -> Evaluation:
        """Return the evaluation of a stored run, by default as it was made.

        With `suite` or `rules`, the run is scored on the newest ground truth. Otherwise it is
        scored on its own versions of the dataset and the suite, and cannot pass if either is out of
        date.

        Args:
            run: The run, or its id.
            settings: Thresholds, and options that override the rules.
            configuration: How to judge the inferences, if not in the default way.
            rules: Rules to apply in place of the suite's.
            suite: One version of a suite, or a name for its newest version.

        Raises:
            SlicewiseError: If the run or the suite is unknown.
        """
        run = self.runs.get(run)
        if suite is not None or rules is not None:
            question = self.resolve(runs=[run], suite=suite, rules=rules, settings=settings)
        else:
            question = self.resolve(runs=[run], settings=settings).as_it_was_made()
        return question.evaluation(configuration)

    @connections_kept()
    def compare(
        self,
        baseline: RunRecord | int,
        candidate: RunRecord | int,
        *,
        settings: Settings | None = None,
        configuration: Configuration | None = None,
        rules: Rules | None = None,
        suite: SuiteRecord | str | None = None,
    ) -> Comparison:
        """Compare two stored runs on the newest ground truth, under their suite's newest rules.

        If the runs are on two suites, the one that has rules applies. If both have rules, `suite`
        must choose.

        Args:
            baseline: The run to compare against, or its id.
            candidate: The run that might replace it, or its id.
            settings: Thresholds, and options that override the rules.
            configuration: How to judge the inferences, if not in the default way.
            rules: Rules to apply in place of the suite's.
            suite: One version of a suite, or a name for its newest version.

        Raises:
            SlicewiseError: If a run is unknown, the runs are on two datasets, or the suite is
                unknown or ambiguous.
        """
        runs = [baseline, candidate]
        question = self.resolve(runs=runs, suite=suite, rules=rules, settings=settings)
        return question.comparison(configuration)

    @connections_kept()
    def rank(
        self,
        runs: Sequence[RunRecord | int] | None = None,
        *,
        suite: SuiteRecord | str | None = None,
        baseline: RunRecord | int | str | None = None,
        metric: str | None = None,
        recipes: Recipes = None,
        settings: Settings | None = None,
        configuration: Configuration | None = None,
        rules: Rules | None = None,
    ) -> Ranking:
        """Rank stored runs on the newest ground truth, each with a verdict against a baseline.

        Args:
            runs: The runs, or their ids. By default, each model's current run on `suite`, with the
                model in production as the baseline.
            suite: One version of a suite. With `runs`, a name gives its newest version.
            baseline: The run that the others get a verdict against, or its id, which is then ranked
                too. Or the name of a model or a recipe in the ranking.
            metric: The key of the primary metric, in place of the settings' or the rules'. The
                models are ranked by it, and the verdicts are on it.
            recipes: Which models are seeds of one recipe, and are ranked as one. It is a key of the
                models' metadata, or a mapping from each recipe to its models' names or to a
                pattern, such as `{"adam": "adam-*"}`.
            settings: Thresholds, and options that override the rules.
            configuration: How to judge the inferences, if not in the default way.
            rules: Rules to apply in place of the suite's.

        Raises:
            SlicewiseError: If there is no run, a name is unknown, the runs are on two datasets, or
                the suite is ambiguous.
        """
        return line_up(
            self,
            runs,
            baseline=baseline,
            recipes=recipes,
            suite=suite,
            rules=rules,
            settings=settings,
        ).ranking(configuration, metric)

    def rank_files(
        self,
        check: ImportCheck,
        *,
        baseline: RunRecord | int | str | None = None,
        metric: str | None = None,
        recipes: Recipes = None,
        slice_by: SliceBy = (),
        settings: Settings | None = None,
        configuration: Configuration | None = None,
        rules: Rules | None = None,
        suite: SuiteRecord | str | None = None,
    ) -> Ranking:
        """Rank the models in checked files, without storing anything.

        Models whose files give them a seed are ranked as their recipe.

        Args:
            check: What `check` returned.
            baseline: The name of the model or the recipe that the others get a verdict against. It
                may also be a stored run, or its id, which is then ranked too.
            metric: The key of the primary metric, in place of the settings' or the rules'.
            recipes: Which models are seeds of one recipe, and are ranked as one. It is a key of the
                models' metadata, or a mapping such as `{"adam": "adam-*"}`.
            slice_by: Columns to slice by, in addition to those in the rules.
            settings: Thresholds, and options that override the rules.
            configuration: How to judge the inferences, if not in the default way.
            rules: Rules to apply in place of the suite's.
            suite: One version of a suite, or a name for its newest version.

        Raises:
            SlicewiseError: If the files were refused or hold no model, or a name is unknown.
        """
        return line_up(
            self,
            check=check,
            baseline=baseline,
            recipes=recipes,
            suite=suite,
            rules=rules,
            slice_by=slice_by,
            settings=settings,
        ).ranking(configuration, metric)

    samples = list_samples

    def all_or_nothing(self) -> AbstractContextManager[None]:
        """Join all that this object stores in a block, from any thread, into one transaction.

        After a failure it may remember rows that were undone, so it must not be used again.
        """
        return self._storage.database.all_or_nothing()

    def lock(self, *names: str) -> AbstractContextManager[object]:
        """Return a lock that makes threads and processes take turns at a change of several steps.

        Args:
            names: What is being changed. Callers that give the same names share one lock.

        Raises:
            SlicewiseError: If the workspace is read-only.
        """
        return self._storage.lock(*names)

    @cached_property
    def models(self) -> "Models":
        """The registered models."""
        from slicewise.workspace.catalog.models import Models

        return Models(self._storage)

    @cached_property
    def datasets(self) -> "Datasets":
        """The stored datasets and their versions."""
        from slicewise.workspace.catalog.datasets import Datasets

        return Datasets(self._storage)

    @cached_property
    def suites(self) -> "Suites":
        """The test cases and test suites."""
        from slicewise.workspace.catalog.suites import Suites

        return Suites(self._storage)

    @cached_property
    def runs(self) -> "Runs":
        """The runs, each of which is one model scored on one suite."""
        from slicewise.workspace.catalog.runs import Runs

        return Runs(self._storage)

    @cached_property
    def decisions(self) -> "Decisions":
        """The release decisions, which determine the model in production."""
        from slicewise.workspace.releases.decisions import Decisions

        return Decisions(self._storage, self.resolve)

    @cached_property
    def history(self) -> "History":
        """The metrics over successive runs, and the pinned milestones."""
        from slicewise.workspace.releases.history import History

        return History(self._storage, self._results, self.decisions, self.resolve)

    @cached_property
    def overview(self) -> "Overview":
        """Each dataset's model in production, its trend, and the candidates that wait."""
        from slicewise.workspace.releases.overview import Overview

        return Overview(self)

    @cached_property
    def batches(self) -> "Batches":
        """The shared results of batches."""
        from slicewise.workspace.batches.shared import Batches

        return Batches(self._storage)

    @cached_property
    def robustness(self) -> "Plans":
        """The robustness tests: metamorphic relations, and models' inferences under them."""
        from slicewise.workspace.robustness.plans import Plans

        return Plans(self._storage)

    @cached_property
    def tokens(self) -> "Tokens":
        """The access tokens of a shared server."""
        from slicewise.workspace.admin.tokens import Tokens

        return Tokens(self._storage)

    @cached_property
    def bundles(self) -> "Bundles":
        """Export to and import from a bundle file."""
        from slicewise.workspace.sharing.bundles import Bundles

        return Bundles(self._storage)

    @cached_property
    def upkeep(self) -> "Upkeep":
        """Backups, integrity checks, and the removal of unused files."""
        from slicewise.workspace.admin.upkeep import Upkeep

        return Upkeep(lambda: self._storage)

    @cached_property
    def deletion(self) -> "Deletion":
        """The deletion of runs, models, datasets, suites and test cases."""
        from slicewise.workspace.admin.deletion import Deletion

        return Deletion(self._storage)

    @cached_property
    def jobs(self) -> "Jobs":
        """The background processes that make runs."""
        from slicewise.workspace.catalog.jobs import Jobs

        return Jobs(self._storage)

    @cached_property
    def flags(self) -> "Flags":
        """The labels that someone has flagged as wrong."""
        from slicewise.workspace.catalog.flags import Flags

        return Flags(self._storage)

    @cached_property
    def images(self) -> "ImageSources":
        """The places where samples' images are looked up."""
        from slicewise.workspace.catalog.images import ImageSources

        return ImageSources(self._storage)

    @cached_property
    def _results(self) -> "Results":
        from slicewise.workspace.results import Results

        return Results(self._storage)

    @cached_property
    def _storage(self) -> "Storage":
        from slicewise.workspace.storage import Storage

        return Storage(self.path / DATABASE_NAME)
