"""The options that `evaluate`, `compare` and `rank` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from slicewise.cli.options import (
    AS_JSON,
    CONFIRM,
    FALSE_POSITIVE_COST,
    MISS_COST,
    PATH,
    REPORT,
    RULES,
    WORKSPACE,
    flag,
    option,
    single_option,
)
from slicewise.core.model.settings import DEFAULT_BINS, THRESHOLDS


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How `evaluate` and `compare` read files, score them, and store and show the results."""

    truths: Annotated[
        Sequence[Path],
        option(
            "--truth",
            "PATH",
            "Ground truth, unless the inference file holds it. Repeat it for more references.",
            name="truths",
            type=PATH,
            multiple=True,
        ),
    ]
    metadata: Annotated[
        Path | None,
        single_option("--metadata", "PATH", "More columns per sample, joined by id.", type=PATH),
    ]
    images: Annotated[
        Path | None, single_option("--images", "PATH", "A folder or zip of the images.", type=PATH)
    ]
    embeddings: Annotated[
        Path | None,
        single_option(
            "--embeddings",
            "PATH",
            "A vector per sample or object: a table with ids, or .npy in the truth's order.",
            type=PATH,
        ),
    ]
    column: Annotated[
        Sequence[str],
        option(
            "--column",
            "ROLE=NAME",
            "Override a guess for id, truth, prediction, score, box, model or seed. "
            "weight=NAME weights the samples by a column.",
            multiple=True,
        ),
    ]
    score_type: Annotated[
        str,
        option("--score-type", "T", "probability, logit, raw or distance.", default="probability"),
    ]
    positive: Annotated[
        str | None, option("--positive", "CLASS", "The positive one of two classes.")
    ]
    class_map: Annotated[
        Sequence[str],
        option(
            "--class-map",
            "FROM=TO|FILE",
            "Rename a class of the inferences, or give their list of names.",
            multiple=True,
        ),
    ]
    truth_class_map: Annotated[
        Sequence[str],
        option(
            "--truth-class-map", "FROM=TO|FILE", "The same for the ground truth.", multiple=True
        ),
    ]
    class_shift: Annotated[
        int,
        option(
            "--class-shift", "N", "Add this to the inferences' class numbers.", type=int, default=0
        ),
    ]
    id_shift: Annotated[
        int,
        option(
            "--id-shift", "N", "Add this to the detections' image numbers.", type=int, default=0
        ),
    ]
    separator: Annotated[
        str | None, option("--separator", "MARK", "Between cells: one mark, or tab, space or none.")
    ]
    encoding: Annotated[
        str | None,
        option("--encoding", "NAME", "Of the files that are not Unicode, such as cp1251."),
    ]
    box_format: Annotated[
        str | None,
        option(
            "--box-format",
            "F",
            "Of the inferences: xywh, xyxy, cxcywh or yxyx; -fraction if not in pixels.",
        ),
    ]
    truth_box_format: Annotated[
        str | None, option("--truth-box-format", "F", "The same for the ground truth.")
    ]
    count_difficult: Annotated[
        bool, flag("--count-difficult", "Score the objects that VOC marks as difficult.")
    ]
    ignore_as_crowd: Annotated[
        bool, flag("--ignore-as-crowd", "Excuse every detection inside an ignored object.")
    ]
    void: Annotated[
        str | None,
        option("--void", "N[,N]", "The values of true masks that are not scored, or none."),
    ]
    skip_unknown: Annotated[
        bool, flag("--skip-unknown", "Leave out detections on images that the truth lacks.")
    ]
    partial: Annotated[
        bool, flag("--partial", "An image that the file does not name was never run.")
    ]
    also: Annotated[
        Sequence[str],
        option(
            "--also",
            '"KEY=VALUE ..."',
            'A further configuration, such as "task=boundary ious=0.75".',
            multiple=True,
        ),
    ]
    threshold: Annotated[
        str | None,
        option("--threshold", "X", f"Instead of each model's own threshold: {THRESHOLDS}."),
    ]
    false_positive_cost: Annotated[str | None, FALSE_POSITIVE_COST]
    miss_cost: Annotated[str | None, MISS_COST]
    slice_by: Annotated[
        Sequence[str],
        option(
            "--slice-by",
            "COL[,COL]",
            "One slice per value, or per combination. Repeatable.",
            multiple=True,
        ),
    ]
    group_by: Annotated[
        str | None,
        single_option("--group-by", "COL", "Samples that fail together: a video, a patient."),
    ]
    error_types: Annotated[
        bool, flag("--error-types", "Add the errors on objects by type, and their cost.")
    ]
    bins: Annotated[int, option("--bins", "N", "Calibration bins.", type=int, default=DEFAULT_BINS)]
    binning: Annotated[
        str, option("--binning", "B", "quantile or equal-width.", default="quantile")
    ]
    resamples: Annotated[
        int, option("--resamples", "N", "Bootstrap size, when comparing.", type=int, default=1000)
    ]
    metric: Annotated[
        str | None,
        option("--metric", "KEY", "The primary metric, which the verdict and a rank are on."),
    ]
    margin: Annotated[
        float | None,
        option("--margin", "X", "Tolerated loss, when comparing. Default: 0.01.", type=float),
    ]
    gate: Annotated[bool, flag("--gate", "Exit with 0 on pass, 1 on fail, 3 if undecided.")]
    confirm: Annotated[Sequence[str], CONFIRM]
    rules: Annotated[Path | None, RULES]
    suite: Annotated[
        str | None,
        option(
            "--suite",
            "NAME",
            "The stored suite whose rules apply, or that --save makes of --rules.",
        ),
    ]
    discover: Annotated[
        bool, flag("--discover", "Search for weak slices. compare searches unasked.")
    ]
    discover_by: Annotated[
        str | None, option("--discover-by", "COL[,COL]", "Search among these attributes alone.")
    ]
    heat_map: Annotated[
        str | None,
        option(
            "--heat-map", "COL,COL[,METRIC]", "Add a metric, or its change, over two attributes."
        ),
    ]
    gap: Annotated[
        Sequence[str],
        option(
            "--gap",
            "COL[,METRIC]",
            "Add a metric's gaps between a column's values. Repeatable.",
            multiple=True,
        ),
    ]
    over_time: Annotated[
        str | None,
        option(
            "--over-time", "COL[,METRIC]", "Add a metric by date: COL, or COL.day, .week or .month."
        ),
    ]
    slice_metric: Annotated[
        str | None,
        option("--slice-metric", "KEY", "Test the slices on this metric too, outside the verdict."),
    ]
    outcome_rates: Annotated[
        str | None,
        option("--outcome-rates", "COL", "Add the outcome rate by score, for each of its values."),
    ]
    recalibrate: Annotated[
        bool, flag("--recalibrate", "Add what a temperature and an isotonic fit would do.")
    ]
    wrong_labels: Annotated[
        bool, flag("--wrong-labels", "List the labels that are likely wrong. None is dropped.")
    ]
    report: Annotated[Path | None, REPORT]
    save: Annotated[bool, flag("--save", "Store the files and runs in the workspace.")]
    dataset: Annotated[
        str | None,
        option("--dataset", "NAME", "The stored dataset to use, or the name for a new one."),
    ]
    replace: Annotated[
        bool, flag("--replace", "With --save: replace earlier inferences or ground truth.")
    ]
    deploy: Annotated[
        bool, flag("--deploy", "Keep the given thresholds as the stored models' own.")
    ]
    as_json: Annotated[bool, AS_JSON]
    workspace: Annotated[Path | None, WORKSPACE]
    # These have no `Annotated` option here, since the tasks declare them.
    task: str | None
    configuration: Mapping[str, str | None]

    @property
    def truth(self) -> Path | None:
        """The file of ground truth, or the first of several."""
        return self.truths[0] if self.truths else None
