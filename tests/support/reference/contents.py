"""What each page of the reference holds. A name that is not listed here is internal."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Public:
    """A function, a class that users make, or a module with all of its public names.

    Attributes:
        path: Where it is, under `slicewise`.
        members: The attributes and methods of a class to show, in order. By default, all. For a
            module, the names that come first.
        name: Its heading. By default, the last part of `path`.
    """

    path: str
    members: str | None = None
    name: str | None = None


class Returned(Public):
    """A class that users only get from a call, so that its constructor is not shown."""


@dataclass(frozen=True)
class Page:
    file: str
    title: str
    summary: str
    introduction: str
    entries: list[Public]


def part(name, path, members=None):
    return Returned(f"workspace.{path}", members, f"workspace.{name}")


def record(name, members=None):
    return Returned(f"core.model.records.{name}", members)


def analysis(path, members=None):
    return Returned(f"core.analysis.{path}", members)


# Signatures spell out every alias of a type except these, which the index explains.
NAMED_TYPES = {
    "Condition": "Any of the [conditions](rules.md), such as `OneOf` or `AllOf`.",
    "File": "A path, a [`Source`](slicewise.md#source) or an [`Upload`](slicewise.md#upload).",
    "ModelFiles": "A mapping from each model's name to its `File`, or to a list of its parts.",
    "Plot": "A `CurvePlot`, a `Histogram`, a `BarPlot` or a `ConfusionMatrix`.",
    "SliceBy": "A list of columns, with a slice for each value. An entry that is itself a list of "
    "columns makes a slice for each combination of their values.",
    "GivenEmbeddings": "Embeddings, as a `File`, an array, a data frame with ids, or a dict by id.",
}

OF_BOTH_RESULTS = """task configuration rules settings primary samples missing weighting verdict
    checks doubts notes metrics slices slice_names reported figures date_columns ruled_gaps map
    wrong_labels"""
ANALYSES_OF_BOTH = "attributes discover heat_map coverage gaps over_time what_if_without to_dict"

TOP_LEVEL = [
    Public("compare"),
    Returned("notebook.result.NotebookComparison", "save open"),
    Public("Report"),
    Public("Settings"),
    Public("CalibrationSettings"),
    Public("Configuration", "to_dict"),
    Public("Source", "of_files"),
    Public("Upload", ""),
    Returned("ImportCheck", "task files error weight_choices slice_columns"),
    Returned("core.intake.check.FileCheck"),
    Public("BackgroundEvaluator"),
    Public("use_workspace"),
    Public("initialize"),
    Returned("SlicewiseError", ""),
    Returned("InputError", "problems count"),
    Returned("core.errors.Problem", "file row column value remedy"),
]

WORKSPACE = Public(
    "Workspace",
    """path exists models datasets suites runs decisions history overview jobs flags images
    robustness batches bundles upkeep deletion tokens check evaluate_files compare_files rank_files
    evaluate compare rank samples matching_datasets correction link""",
)

PARTS = [
    part("models", "catalog.models.Models", "register edit archive get all uploads"),
    part(
        "datasets",
        "catalog.datasets.Datasets",
        "store effects corrects remembered get all versions rename metadata objects slice_columns",
    ),
    part(
        "suites",
        "catalog.suites.Suites",
        """save_case save_cases_by count count_objects cases save edit add accept get all metrics
        reported_metrics slice_names""",
    ),
    part(
        "runs",
        "catalog.runs.Runs",
        "run repeat rescore deploy confirm answer outdated staleness get all leaderboard",
    ),
    part(
        "decisions",
        "releases.decisions.Decisions",
        "record verdict production production_run all comparison report",
    ),
    part("history", "releases.history.History"),
    part("overview", "releases.overview.Overview", "datasets status verdict run_again"),
    part("jobs", "catalog.jobs.Jobs", "start repeat cancel again get recent"),
    part("flags", "catalog.flags.Flags"),
    part("images", "catalog.images.ImageSources"),
    part("robustness", "robustness.plans.Plans", "prepare zip check store all"),
    part(
        "batches",
        "batches.shared.Batches",
        "all sharings of_run load reference compare milestones path_of",
    ),
    part("bundles", "sharing.bundles.Bundles", "export load"),
    part("upkeep", "admin.upkeep.Upkeep", "backup check clear"),
    part("deletion", "admin.deletion.Deletion"),
    part("tokens", "admin.tokens.Tokens", "add revoke all"),
]

RECORDS = [
    record("ModelRecord"),
    record("DatasetRecord"),
    record("CaseRecord"),
    record("SuiteRecord"),
    record(
        "RunRecord",
        """id model dataset dataset_version suite suite_version revision task slice_by threshold
        samples missing metrics configuration configurations created_at to_dict""",
    ),
    *map(record, ["DecisionRecord", "MilestoneRecord", "JobRecord", "FlagRecord"]),
    *map(record, ["MirrorRecord", "BatchRecord", "TokenRecord"]),
    Returned("workspace.catalog.imports.Stored"),
    Returned("core.intake.inference_parts.Effect"),
    Returned("workspace.catalog.matching.DatasetMatch"),
    Returned("workspace.catalog.corrections.Correction"),
    Returned("core.intake.dataset_changes.DatasetChanges", "added dropped relabelled sentences"),
    Returned("workspace.catalog.corrections.CaseChange"),
    Returned("workspace.catalog.corrections.VerdictChange"),
    Returned("workspace.catalog.staleness.Staleness"),
    Returned("workspace.releases.overview.ReleaseStatus"),
    Returned("workspace.releases.overview.Standing"),
    Returned("workspace.sharing.arrival.Merged"),
    Returned("workspace.admin.upkeep.Health"),
    Returned("workspace.admin.deletion.Dependents"),
]

RESULTS = [
    Returned(
        "Comparison",
        f"""baseline candidate {OF_BOTH_RESULTS} blocking losses change flips false_alarm_flips
        must_pass outlook judge slices_by slices_on broken fixed flaky new_false_alarms
        removed_false_alarms per_class error_types {ANALYSES_OF_BOTH}""",
    ),
    Returned(
        "Evaluation",
        f"""model {OF_BOTH_RESULTS} values threshold thresholds pass_iou expected_cost flaky
        judge_agreement robustness slices_by slices_on metrics_by_slice condition_of failures
        per_class confusion plots error_types precision_recall calibration outcome_rates
        {ANALYSES_OF_BOTH}""",
    ),
    Returned(
        "Ranking",
        """task configuration rules settings primary metric samples baseline models best tied
        verdicts numbers notes verdict_of comparison value doubts by matrix trade_off to_dict""",
    ),
    analysis("verdict.outcome.Verdict", "outcome reason"),
    analysis("verdict.checks.Check"),
    analysis("verdict.doubts.Doubt"),
    Returned("core.model.notes.Note", "level finding remedy key file"),
    analysis("scoring.evidence.Change", "metric baseline candidate value low high"),
    analysis("scoring.flips.Flips"),
    Returned("core.tasks.metrics.Metric", "key label meaning higher_is_better directed kind"),
    analysis("scoring.weighting.Weighting", "column effective_samples weightless_samples"),
]

ANALYSES = [
    analysis("slices.discovery.Discovery", "findings summary table searched attributes"),
    analysis(
        "slices.discovery.Finding",
        """name condition sentence what kind figure whole explanation here elsewhere change flips
        metrics z p_value samples total_samples alike to_dict""",
    ),
    analysis("slices.discovery.WholeSlice"),
    analysis("slices.explanation.Explanation"),
    analysis("slices.explanation.Typical", "id text"),
    Returned("core.model.texts.telling_words.TellingWord"),
    analysis("slices.explanation.Trait"),
    Returned(
        "Calibration",
        """ece mce noise_floor count min_score iou settings table per_class table_for histogram
        worst recalibrate to_arrow to_dict""",
    ),
    analysis("calibration.recalibration.Recalibration"),
    analysis(
        "scoring.thresholds.Thresholds",
        """current table best_f1 for_precision for_recall for_false_alarms for_fpr for_top
        for_top_share cheapest""",
    ),
    analysis("scoring.thresholds.OperatingPoint"),
    analysis("scoring.pricing.ExpectedCost"),
    analysis(
        "breakdown.gaps.Gaps",
        "column metric values left_out groups pairs widest condition_of to_dict",
    ),
    analysis("breakdown.timeline.Timeline"),
    analysis("slices.sample_map.SampleMap", "points lacking within nearest counts condition"),
    analysis("slices.sample_map.Counts"),
    analysis("labels.wrong_labels.WrongLabels", "table ids to_dict"),
    analysis("labels.what_if.WhatIf"),
    analysis("scoring.small_sets.Outlook"),
    analysis(
        "scoring.judge_trust.JudgeCheck",
        "metric baseline candidate judged corrected is_used summary",
    ),
    analysis("scoring.judge_trust.Agreement"),
]

RULES = [
    *(Public(name, "") for name in ["OneOf", "Between", "Contains", "Listed", "AllOf", "AnyOf"]),
    Returned("Region", "name samples objects"),
    Public("Rules", "load to_toml to_dict accepting"),
    *(Public(name, "") for name in ["Margin", "Limit", "GapLimit", "AcceptedLoss", "Domain"]),
]

READY_MADE = "test TestRun TestImage TestCase TestSuite InferenceModel Model"
EDITORS = [Returned("sdk.cases.CaseEditor"), Returned("sdk.suites.SuiteEditor")]
WORKFLOW_MODULES = "annotation asset metrics classification visualization log object_detection"
# Members that are left out even where all are shown, since only Slicewise uses them.
INTERNAL_MEMBERS = {"workflow", "series", "among", "design_effect"}
# Classes among a module's names that users only get from a call.
RETURNED_NAMES = {
    *("InferenceMatches", "MulticlassInferenceMatches", "Result", "TestCases"),
    *("ClassMetricsPerTestCase", "TestCaseMetrics", "TestCaseMetricsSingleClass"),
    *("TestSampleMetrics", "TestSuiteMetrics"),
}
_EDITING = (
    "Test cases and suites have the same [editors](workflow.md#caseeditor) as any workflow's."
)

PAGES = [
    Page(
        "slicewise",
        "Top-level names",
        "Comparing in one call, reports, settings, files and errors",
        "These are the names in `slicewise`, with the types that they return. "
        "[`Workspace`](workspace.md), the [results](results.md), and the "
        "[conditions and rules](rules.md) have pages of their own.",
        TOP_LEVEL,
    ),
    Page(
        "workspace",
        "Workspace",
        "Reading files, and evaluating, comparing and ranking models",
        "Import it from `slicewise`. [Python](../python.md) shows it at work.",
        [WORKSPACE],
    ),
    Page(
        "workspace-parts",
        "The parts of a workspace",
        "Storing and listing datasets, models, suites, runs and decisions",
        "Each part is an attribute of a [`Workspace`](workspace.md). Most of their methods return "
        "[records](records.md).",
        PARTS,
    ),
    Page(
        "records",
        "Records",
        "What the parts of a workspace return",
        "The [parts of a workspace](workspace-parts.md) return these. A record stays as it was "
        "read, so ask again to see a later change.",
        RECORDS,
    ),
    Page(
        "results",
        "Results",
        "Comparisons, evaluations and rankings, with their verdicts",
        "A [`Workspace`](workspace.md) returns these. Tables are pandas data frames.",
        RESULTS,
    ),
    Page(
        "analyses",
        "Analyses",
        "Discovered slices, calibration, thresholds, gaps, the map and wrong labels",
        "The [results](results.md) return these. Tables are pandas data frames.",
        ANALYSES,
    ),
    Page(
        "rules",
        "Conditions and rules",
        "Choosing samples, and saying what a candidate must meet",
        "Import these from `slicewise`. A condition picks samples or objects, for a test case or "
        "for the argument `on`. [Releases](../releases.md) explains how the rules make a verdict.",
        RULES,
    ),
    Page(
        "workflow",
        "slicewise.workflow",
        "Testing any live model, with your own types and evaluator",
        "[Testing from Python](../sdk.md#your-own-workflow) shows these at work. Use the "
        "`TestCase`, `TestSuite` and `Model` that `define_workflow` returns. Annotations, assets "
        "and helpers for evaluators are in [further modules](workflow-modules.md).",
        [
            Public("workflow", "define_workflow test TestRun TestCase TestSuite Model Evaluator"),
            *EDITORS,
        ],
    ),
    Page(
        "workflow-modules",
        "The modules in slicewise.workflow",
        "Annotations, assets, and helpers for an evaluator",
        "Import each module from [`slicewise.workflow`](workflow.md).",
        [Public(f"workflow.{name}", name=name) for name in WORKFLOW_MODULES.split()],
    ),
    Page(
        "classification",
        "slicewise.classification",
        "Testing a live image classifier",
        f"[Testing from Python](../sdk.md#the-simple-way) shows these at work. {_EDITING}",
        [Public("classification", READY_MADE)],
    ),
    Page(
        "detection",
        "slicewise.detection",
        "Testing a live detector",
        f"[Testing from Python](../sdk.md#the-detailed-way) shows these at work. {_EDITING}",
        [
            Public("detection", READY_MADE),
            Public("detection.ground_truth", name="ground_truth"),
            Public("detection.inference", name="inference"),
        ],
    ),
    Page(
        "fr",
        "slicewise.fr",
        "Testing a live face verifier",
        f"[Testing from Python](../sdk.md#face-verification) shows these at work. {_EDITING}",
        [
            Public("fr", "test TestRun TestCase TestSuite InferenceModel Model"),
            Returned("fr.test_images.Registrar"),
            Public("fr.datatypes", name="datatypes"),
        ],
    ),
    Page(
        "metamorphic",
        "slicewise.metamorphic",
        "Checking a model without labels, by changing its inputs",
        "[Robustness](../robustness.md) shows these at work, and says what the tolerance means for "
        "each task. A list of strengths makes a sweep, with one step for each. Every relation "
        "raises `SlicewiseError` for a strength that is out of range, or a negative tolerance.",
        [
            Public("metamorphic", "check Result test Relation"),
            Returned("core.robustness.relations.rates.Violations"),
            Returned("sdk.robustness.streaming.Violation"),
            Returned("sdk.robustness.streaming.LeftOut"),
            Returned(
                "core.robustness.analysis.violations.Robustness",
                "relations left_out wrong_both_times of slices_by",
            ),
        ],
    ),
]
