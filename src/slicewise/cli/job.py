"""From the options of `evaluate` and `compare` to calls on the workspace."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from slicewise.cli import analyses, display
from slicewise.cli.configurations import configurations_in
from slicewise.cli.options import FileOptions
from slicewise.cli.outputs import Outputs, storing
from slicewise.cli.stand_in import Place
from slicewise.cli.thresholds import chosen_thresholds
from slicewise.cli.uploads import ModelFile, Uploads, as_options
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.configuration import Configuration
from slicewise.core.errors import SlicewiseError
from slicewise.core.facts import facts_of
from slicewise.core.intake.check import ImportCheck
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.source import stem_of
from slicewise.core.records import RunRecord
from slicewise.core.rules import Rules
from slicewise.core.settings import Binning, CalibrationSettings, Settings
from slicewise.remote import Pull, Remote
from slicewise.report import Report
from slicewise.workspace.names import fitted_name
from slicewise.workspace.naming import find_runs, names_a_run
from slicewise.workspace.resolve import Question

_OF_FILES = ("truth", "metadata", "images", "column", "save", "replace")


class Job:
    """The first models may be stored runs, and the others are files."""

    def __init__(self, options: FileOptions, folder: Path | None, models: list[ModelFile]) -> None:
        self._place, self._models = Place(folder), models
        self._workspace = self._place.workspace
        self._calibration = CalibrationSettings(
            bins=options.bins, binning=cast(Binning, options.binning)
        )
        settings = Settings(
            margin=options.margin,
            group_by=options.group_by,
            resamples=options.resamples,
            confirm=options.confirm or (),
            discover_by=analyses.named_attributes(options),
        )
        rules = Rules.load(options.rules) if options.rules else None
        named = [str(model.path) for model in models if names_a_run(str(model.path))]
        named = self._pulled(named, options)
        runs = find_runs(self._workspace, named, options.dataset, options.suite)
        self._files = models[len(named) :]
        self._options = replace(options, dataset=runs[0].dataset) if named else options
        self._check_usage()
        configurations = configurations_in(options)
        check = self._checked() if self._files else None
        columns = facts_of(check.accepted().dataset).metadata.columns if check else ()
        self._question = self._workspace.resolve(
            runs=runs,
            check=check,
            suite=options.suite,
            rules=rules,
            slice_by=[[by] if by in columns else by.split(",") for by in options.slice_by or []],
            settings=settings,
            configurations=[] if configurations == [Configuration()] else configurations,
        )
        asks_anew = options.gate or options.deploy or options.suite or options.rules
        if len(runs) == len(models) == 1 and not asks_anew:
            self._question = self._question.as_it_was_made()

    def run(self, wanted: Mapping[str, Path | None]) -> list[Any]:
        """Print the result in each configuration, write the files wanted, and return them."""
        options, question = self._options, self._question
        inputs = [*(m.path for m in self._files), options.truth, options.metadata, options.rules]
        outputs = Outputs({"html": options.report, **wanted}, inputs)
        thresholds = chosen_thresholds(
            [model.threshold or options.threshold for model in self._models], self._models_at
        )
        question, saved = question.at_thresholds(thresholds), dict[str, Any]()
        if options.deploy:
            self._check_deployable(question, thresholds)
        results = question.results()
        for each in results if options.save or options.deploy else ():
            analyses.check_usage(each, self._calibration, options)  # bad usage must store nothing
        runs: Sequence[RunRecord] = question.runs
        stores, remote = options.save or options.deploy, self._place.remote
        with storing(remote or self._workspace, outputs) if stores else nullcontext():
            if options.save:
                question, runs, saved = self._save(question, thresholds[len(question.runs) :])
                results = question.results()
            if options.deploy:
                saved["deployed"] = self._deploy(runs, thresholds)
            outputs.write(self._report(question, results))
            if options.save and remote:
                saved |= self._push(remote, runs)
        display.report(results, self._calibration, saved, options)
        return results

    def _models_at(self, thresholds: list[float | None]) -> list[Evaluation]:
        question = self._question.at_thresholds(thresholds)
        if len(self._models) == 1:
            return [question.evaluation()]
        comparison = question.comparison()
        return [comparison.baseline, comparison.candidate]

    def _pulled(self, named: list[str], options: FileOptions) -> list[str]:
        """Fetch what the server has of this, and return its names for the runs."""
        if (remote := self._place.remote) is None or not (named or options.dataset or options.save):
            return named
        if options.deploy:
            raise SlicewiseError("--deploy cannot reach a server. Use Thresholds, in its app.")
        files = self._models[len(named) :]
        usual = None if named else fitted_name(stem_of(options.truth or files[0].path))
        asked = Pull(
            dataset=options.dataset or usual,
            suite=options.suite,
            runs=named,
            inferences_of=[each.name or stem_of(each.path) for each in files if options.save],
            every_model=True,
        )
        return [f"run:{each}" for each in remote.pull(self._workspace, asked)]

    def _check_usage(self) -> None:
        options = self._options
        if any(names_a_run(str(model.path)) for model in self._files):
            raise SlicewiseError("Only the baseline can be a stored run where the other is a file.")
        for name in (each for each in _OF_FILES if not self._files and getattr(options, each)):
            raise SlicewiseError(f"--{name} is for files. Leave it out with stored runs.")
        given = options.threshold or any(model.threshold for model in self._models)
        if options.deploy and not (given and (options.save or not self._files)):
            raise SlicewiseError("--deploy takes a threshold (--threshold), and runs or --save.")
        if options.rules and options.suite and not options.save:
            raise SlicewiseError("Give either --rules or --suite. Both together need --save.")

    def _save(
        self, question: Question, thresholds: list[float | None]
    ) -> tuple[Question, Sequence[RunRecord], dict[str, Any]]:
        """Store the files, the rules and the runs.

        Returns:
            The question to answer, every model's run, and what was stored as plain JSON.
        """
        from slicewise.workspace import saving

        options, workspace, remote = self._options, self._workspace, self._place.remote
        stored = saving.store_files(
            question,
            dataset=options.dataset,
            suite=options.suite,
            has_own_rules=options.rules is not None,
            replace_earlier=options.replace,
            renumber=self._may_renumber(),
        )
        baselines, on_runs = question.runs, saving.run_stored_files(question, stored, thresholds)
        made, dataset = on_runs.runs[len(baselines) :], stored.suite.dataset
        asked = saving.files_alone(question, stored) if stored.mixed and options.gate else on_runs
        corrected = {"corrected": list(stored.changes)} if stored.changes else {}
        if remote:
            workspace.datasets.keep_image_measures(dataset)
            return asked, on_runs.runs, corrected
        for baseline in baselines:
            saving.put_on_suite(workspace, baseline, stored.suite)
        return (
            asked,
            on_runs.runs,
            {
                **corrected,
                "saved": [
                    {"id": run.id, "model": run.model, "dataset": run.dataset} for run in made
                ],
                "rescored": saving.rescore_outdated(workspace, dataset),
            },
        )

    def _push(self, remote: Remote, runs: Sequence[RunRecord]) -> dict[str, Any]:
        """Send the runs that were made of the files, and return their ids on the server."""
        options, made = self._options, runs[-len(self._files) :]
        # A baseline that came from the server goes back only to record a confirmed doubt.
        ids = [run.id for run in (runs if options.confirm else made)]
        sent = remote.push_runs(
            self._workspace, ids, replace=options.replace, renumber=self._may_renumber()
        )
        keys = ("id", "model", "dataset", "link")
        saved = [{key: each[key] for key in keys} for each in sent[-len(made) :]]
        return {"saved": saved, "rescored": []}

    def _may_renumber(self) -> bool:
        is_named = any(model.name for model in self._files)
        return not (is_named or self._options.dataset or self._options.replace)

    def _check_deployable(self, question: Question, thresholds: Sequence[float | None]) -> None:
        """Refuse a threshold for a model in production now, so that nothing is stored first."""
        names = [run.model for run in question.runs]
        if question.check is not None and question.dataset is not None:
            names += question.check.accepted().inferences
        for name, threshold in zip(names, thresholds, strict=False):
            if threshold is not None:
                self._workspace.models.check_threshold(name, threshold)

    def _deploy(
        self, runs: Sequence[RunRecord], thresholds: Sequence[float | None]
    ) -> list[dict[str, Any]]:
        deploy = self._workspace.runs.deploy
        return [
            {"model": run.model, "threshold": threshold, "id": deploy(run, threshold).id}
            for run, threshold in zip(runs, thresholds, strict=True)
            if threshold is not None
        ]

    def _report(self, question: Question, results: list[Any]) -> Report:
        options, suite = self._options, question.suite
        truth = options.dataset or (options.truth.name if options.truth else "")
        rules = f"{suite.name} v{suite.version}" if suite else ""
        rules = options.rules.name if options.rules else rules
        return Report(
            results if len(self._models) == 2 else results[0],
            discover=analyses.named_attributes(options) or analyses.searches(results[0], options),
            subtitle=" · ".join(filter(None, (truth, rules))),
            calibration=self._calibration,
        )

    def _checked(self) -> ImportCheck:
        options, workspace = self._options, self._workspace
        uploads = Uploads(options, self._files)
        stored = workspace.datasets.all() if options.dataset and workspace.exists else []
        names = [each.name for each in stored]
        if options.dataset and not options.save and options.dataset not in names:
            # Going on without it would gate on other rules than the user means.
            raise SlicewiseError(
                f"There is no dataset {quoted(options.dataset)}"
                + (f"; there are {examples(names)}. " if names else " in this workspace. ")
                + "Check the name and the workspace, or store the files under it (--save)."
            )
        check = workspace.check(
            truth=uploads.truth,
            metadata=uploads.metadata,
            images=options.images,
            inferences=uploads.inferences,
            task=options.task,
            dataset=options.dataset if options.dataset in names else None,
        )
        if check.error is None or not workspace.exists:
            return check
        offers = [
            f"A file like {file.upload.source.name} was last stored with: "
            + as_options(offer, file.part)
            for file in check.files
            if file.samples is None and (offer := workspace.datasets.remembered(file))
        ]
        raise SlicewiseError("\n".join([str(check.error), *offers]))
