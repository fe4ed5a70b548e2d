"""The options that several commands share."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

WorkspaceOption = Annotated[
    Path | None,
    Option(metavar="DIR", help="Default: $SLICEWISE_WORKSPACE, else ~/.slicewise."),
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON alone on standard output.")]
RulesOption = Annotated[Path | None, Option(metavar="FILE", help="Test cases and rules, as TOML.")]
DatasetOption = Annotated[str | None, Option(metavar="NAME", help="Needed if there are several.")]
ConfirmOption = Annotated[
    list[str] | None,
    Option(metavar="DOUBT", help="Settle a doubt, such as baseline:chance. Repeatable."),
]
GATE_CODES = {"fail": 1, "undecided": 3, "pass": 0}  # the gravest first
THRESHOLDS = "a number, best-f1, precision=X, recall=X or equal-false-alarms"
STORED = "A stored run is run:ID, run:MODEL, run:production or run:milestone."


def _text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    port: Annotated[
        int | None, Option(min=1, max=65535, metavar="N", help="Default: the first free from 8501.")
    ] = None
    host: Annotated[
        str, _text("ADDRESS", "Where to listen. Beyond loopback, everyone must sign in.")
    ] = "127.0.0.1"
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open a browser.")] = False
    sign_in: Annotated[
        bool, Option("--sign-in", help="Ask for a token on loopback too, as behind a proxy.")
    ] = False
    allow_host: Annotated[
        list[str] | None, _text("NAME", "A name that a shared server is reached by. Repeatable.")
    ] = None
    allow_folder: Annotated[
        list[Path] | None, _text("DIR", "Where a shared server may read paths. Repeatable.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    truth: Annotated[
        Path | None, _text("PATH", "Ground truth, unless the inference file holds it.")
    ] = None
    metadata: Annotated[Path | None, _text("PATH", "More columns per sample, joined by id.")] = None
    images: Annotated[
        Path | None, _text("PATH", "A folder or zip of the images, for their sizes.")
    ] = None
    column: Annotated[
        list[str] | None,
        _text("ROLE=NAME", "Override a guess for id, truth, prediction, score, box or model."),
    ] = None
    score_type: Annotated[str, _text("T", "probability, logit, raw or distance.")] = "probability"
    positive: Annotated[str | None, _text("CLASS", "The positive one of two classes.")] = None
    class_map: Annotated[
        list[str] | None,
        _text("FROM=TO|FILE", "Rename a class of the inferences, or give their list of names."),
    ] = None
    truth_class_map: Annotated[
        list[str] | None, _text("FROM=TO|FILE", "The same for the ground truth.")
    ] = None
    class_shift: Annotated[int, _text("N", "Add this to the inferences' class numbers.")] = 0
    id_shift: Annotated[int, _text("N", "Add this to the detections' image numbers.")] = 0
    separator: Annotated[
        str | None, _text("MARK", "Between cells: one mark, or tab, space or none.")
    ] = None
    encoding: Annotated[
        str | None, _text("NAME", "Of the files that are not Unicode, such as cp1251.")
    ] = None
    box_format: Annotated[
        str | None,
        _text("F", "Of the inferences: xywh, xyxy, cxcywh or yxyx; -fraction if not in pixels."),
    ] = None
    truth_box_format: Annotated[str | None, _text("F", "The same for the ground truth.")] = None
    count_difficult: Annotated[
        bool, Option("--count-difficult", help="Score the objects that VOC marks as difficult.")
    ] = False
    ignore_as_crowd: Annotated[
        bool, Option("--ignore-as-crowd", help="Excuse every detection inside an ignored object.")
    ] = False
    skip_unknown: Annotated[
        bool, Option("--skip-unknown", help="Leave out detections on images that the truth lacks.")
    ] = False
    partial: Annotated[
        bool, Option("--partial", help="An image that the file does not name was never run.")
    ] = False
    also: Annotated[
        list[str] | None,
        _text('"KEY=VALUE ..."', 'A further configuration, such as "task=boundary ious=0.75".'),
    ] = None
    threshold: Annotated[
        str | None, _text("X", f"Instead of each model's own threshold: {THRESHOLDS}.")
    ] = None
    slice_by: Annotated[
        list[str] | None,
        _text("COL[,COL]", "One slice per value, or per combination. Repeatable."),
    ] = None
    group_by: Annotated[
        str | None, _text("COL", "Samples that fail together: a video, a patient.")
    ] = None
    error_types: Annotated[
        bool, Option("--error-types", help="Add a detector's errors by type, and their cost in AP.")
    ] = False
    bins: Annotated[int, _text("N", "Calibration bins.")] = 15
    binning: Annotated[str, _text("B", "quantile or equal-width.")] = "quantile"
    resamples: Annotated[int, _text("N", "Bootstrap size, when comparing.")] = 1000
    margin: Annotated[
        float | None, _text("X", "Tolerated loss, when comparing. Default: 0.01.")
    ] = None
    gate: Annotated[
        bool, Option("--gate", help="Exit with 0 on pass, 1 on fail, 3 if undecided.")
    ] = False
    confirm: ConfirmOption = None
    rules: RulesOption = None
    suite: Annotated[
        str | None,
        _text("NAME", "The stored suite whose rules apply, or that --save makes of --rules."),
    ] = None
    discover: Annotated[
        bool, Option("--discover", help="Search for weak slices. compare searches unasked.")
    ] = False
    discover_by: Annotated[
        str | None, _text("COL[,COL]", "Search among these attributes alone.")
    ] = None
    heat_map: Annotated[
        str | None, _text("COL,COL[,METRIC]", "Add a metric, or its change, over two attributes.")
    ] = None
    recalibrate: Annotated[
        bool, Option("--recalibrate", help="Add what a temperature and an isotonic fit would do.")
    ] = False
    report: Annotated[Path | None, _text("FILE", "Write the HTML report.")] = None
    save: Annotated[bool, Option("--save", help="Store the files and runs in the workspace.")] = (
        False
    )
    dataset: Annotated[
        str | None, _text("NAME", "The stored dataset to use, or the name for a new one.")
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


def with_options(kind: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Show Typer each field of a dataclass where the command has one `options` parameter."""
    return partial(_spread, kind)


def _spread(kind: type, command: Callable[..., None]) -> Callable[..., None]:
    shown = {each.name for each in fields(kind) if each.repr}
    shared = {n: each for n, each in inspect.signature(kind).parameters.items() if n in shown}
    for each in (each for each in fields(kind) if each.metadata):
        described = {key: value for key, value in each.metadata.items() if key != "names"}
        option = Option(*each.metadata.get("names", ()), **described)
        shared[each.name] = shared[each.name].replace(annotation=Annotated[each.type, option])

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        options = kind(**{name: arguments.pop(name) for name in shared})
        command(**arguments, options=options)

    parameters = [
        parameter
        for name, own in inspect.signature(command).parameters.items()
        for parameter in (shared.values() if name == "options" else [own])
    ]
    set_parameters(gathered, parameters)
    return gathered


def set_parameters(command: Callable[..., None], parameters: Iterable[inspect.Parameter]) -> None:
    """Make a function show these parameters to Typer, whatever it really takes."""
    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    command.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in keywords}
