"""The options that `evaluate`, `compare` and `rank` share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from typer import Option

from slicewise.cli.options import (
    ConfirmOption,
    FalsePositiveCostOption,
    JsonOption,
    MissCostOption,
    RulesOption,
    WorkspaceOption,
    value_option,
)
from slicewise.core.model.settings import DEFAULT_BINS, THRESHOLDS


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How `evaluate` and `compare` read files, score them, and store and show the results."""

    truths: Annotated[
        list[Path] | None,
        Option(
            "--truth",
            metavar="PATH",
            show_default=False,
            help="Ground truth, unless the inference file holds it. Repeat it for more references.",
        ),
    ] = None
    metadata: Annotated[
        Path | None, value_option("PATH", "More columns per sample, joined by id.")
    ] = None
    images: Annotated[Path | None, value_option("PATH", "A folder or zip of the images.")] = None
    embeddings: Annotated[
        Path | None,
        value_option(
            "PATH", "A vector per sample or object: a table with ids, or .npy in the truth's order."
        ),
    ] = None
    column: Annotated[
        list[str] | None,
        value_option(
            "ROLE=NAME",
            "Override a guess for id, truth, prediction, score, box, model or seed. "
            "weight=NAME weights the samples by a column.",
        ),
    ] = None
    score_type: Annotated[str, value_option("T", "probability, logit, raw or distance.")] = (
        "probability"
    )
    positive: Annotated[str | None, value_option("CLASS", "The positive one of two classes.")] = (
        None
    )
    class_map: Annotated[
        list[str] | None,
        value_option(
            "FROM=TO|FILE", "Rename a class of the inferences, or give their list of names."
        ),
    ] = None
    truth_class_map: Annotated[
        list[str] | None, value_option("FROM=TO|FILE", "The same for the ground truth.")
    ] = None
    class_shift: Annotated[int, value_option("N", "Add this to the inferences' class numbers.")] = 0
    id_shift: Annotated[int, value_option("N", "Add this to the detections' image numbers.")] = 0
    separator: Annotated[
        str | None, value_option("MARK", "Between cells: one mark, or tab, space or none.")
    ] = None
    encoding: Annotated[
        str | None, value_option("NAME", "Of the files that are not Unicode, such as cp1251.")
    ] = None
    box_format: Annotated[
        str | None,
        value_option(
            "F", "Of the inferences: xywh, xyxy, cxcywh or yxyx; -fraction if not in pixels."
        ),
    ] = None
    truth_box_format: Annotated[str | None, value_option("F", "The same for the ground truth.")] = (
        None
    )
    count_difficult: Annotated[
        bool, Option("--count-difficult", help="Score the objects that VOC marks as difficult.")
    ] = False
    ignore_as_crowd: Annotated[
        bool, Option("--ignore-as-crowd", help="Excuse every detection inside an ignored object.")
    ] = False
    void: Annotated[
        str | None, value_option("N[,N]", "The values of true masks that are not scored, or none.")
    ] = None
    skip_unknown: Annotated[
        bool, Option("--skip-unknown", help="Leave out detections on images that the truth lacks.")
    ] = False
    partial: Annotated[
        bool, Option("--partial", help="An image that the file does not name was never run.")
    ] = False
    also: Annotated[
        list[str] | None,
        value_option(
            '"KEY=VALUE ..."', 'A further configuration, such as "task=boundary ious=0.75".'
        ),
    ] = None
    threshold: Annotated[
        str | None, value_option("X", f"Instead of each model's own threshold: {THRESHOLDS}.")
    ] = None
    false_positive_cost: FalsePositiveCostOption = None
    miss_cost: MissCostOption = None
    slice_by: Annotated[
        list[str] | None,
        value_option("COL[,COL]", "One slice per value, or per combination. Repeatable."),
    ] = None
    group_by: Annotated[
        str | None, value_option("COL", "Samples that fail together: a video, a patient.")
    ] = None
    error_types: Annotated[
        bool, Option("--error-types", help="Add the errors on objects by type, and their cost.")
    ] = False
    bins: Annotated[int, value_option("N", "Calibration bins.")] = DEFAULT_BINS
    binning: Annotated[str, value_option("B", "quantile or equal-width.")] = "quantile"
    resamples: Annotated[int, value_option("N", "Bootstrap size, when comparing.")] = 1000
    metric: Annotated[
        str | None, value_option("KEY", "The primary metric, which the verdict and a rank are on.")
    ] = None
    margin: Annotated[
        float | None, value_option("X", "Tolerated loss, when comparing. Default: 0.01.")
    ] = None
    gate: Annotated[
        bool, Option("--gate", help="Exit with 0 on pass, 1 on fail, 3 if undecided.")
    ] = False
    confirm: ConfirmOption = None
    rules: RulesOption = None
    suite: Annotated[
        str | None,
        value_option(
            "NAME", "The stored suite whose rules apply, or that --save makes of --rules."
        ),
    ] = None
    discover: Annotated[
        bool, Option("--discover", help="Search for weak slices. compare searches unasked.")
    ] = False
    discover_by: Annotated[
        str | None, value_option("COL[,COL]", "Search among these attributes alone.")
    ] = None
    heat_map: Annotated[
        str | None,
        value_option("COL,COL[,METRIC]", "Add a metric, or its change, over two attributes."),
    ] = None
    gap: Annotated[
        list[str] | None,
        value_option("COL[,METRIC]", "Add a metric's gaps between a column's values. Repeatable."),
    ] = None
    over_time: Annotated[
        str | None,
        value_option("COL[,METRIC]", "Add a metric by date: COL, or COL.day, .week or .month."),
    ] = None
    slice_metric: Annotated[
        str | None, value_option("KEY", "Test the slices on this metric too, outside the verdict.")
    ] = None
    outcome_rates: Annotated[
        str | None, value_option("COL", "Add the outcome rate by score, for each of its values.")
    ] = None
    recalibrate: Annotated[
        bool, Option("--recalibrate", help="Add what a temperature and an isotonic fit would do.")
    ] = False
    wrong_labels: Annotated[
        bool,
        Option("--wrong-labels", help="List the labels that are likely wrong. None is dropped."),
    ] = False
    report: Annotated[Path | None, value_option("FILE", "Write the HTML report.")] = None
    save: Annotated[bool, Option("--save", help="Store the files and runs in the workspace.")] = (
        False
    )
    dataset: Annotated[
        str | None, value_option("NAME", "The stored dataset to use, or the name for a new one.")
    ] = None
    replace: Annotated[
        bool, Option("--replace", help="With --save: replace earlier inferences or ground truth.")
    ] = False
    deploy: Annotated[
        bool, Option("--deploy", help="Keep the given thresholds as the stored models' own.")
    ] = False
    as_json: JsonOption = False
    workspace: WorkspaceOption = None
    # These have no `Annotated` option here, since the tasks declare them.
    task: str | None = field(default=None, repr=False)
    configuration: Mapping[str, str | None] = field(default_factory=dict, repr=False)

    @property
    def truth(self) -> Path | None:
        """The file of ground truth, or the first of several."""
        return self.truths[0] if self.truths else None
