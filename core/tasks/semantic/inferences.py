"""Reads a model's masks and any maps of its confidence, and joins them to the ground truth's."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints, ids_left_out
from slicewise.core.errors import Problem, file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.model.packed_cells import Spool, Spooled
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.files.file_names import match_despite_endings
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.masks.decoding import read_confidence
from slicewise.core.readers.masks.legend import Legend, known_legend, value_in, value_text
from slicewise.core.readers.masks.mask_files import MaskFiles, mask_files
from slicewise.core.readers.masks.reading import PackedMask, read_each, read_masks, total_areas
from slicewise.core.readers.masks.runs import COLOUR, Runs
from slicewise.core.tasks.semantic.classes import (
    VOID,
    WHITE,
    Layout,
    ModelClasses,
    as_legend_has_it,
    is_void_name,
    true_classes,
    truth_info,
)
from slicewise.core.tasks.semantic.confidence import CONFIDENCE, packed_counts
from slicewise.core.tasks.semantic.mask_table import (
    MASK,
    by_sample,
    check_colours,
    legend_of,
    mask_table,
    show_preview,
)

_MOST_FOR_TWO_CLASSES = 8  # further values, beyond which a mask holds probabilities


def read_inferences(upload: Upload, dataset: Dataset, findings: Findings) -> Inferences:
    """Return the inferences in a folder of masks. An image with no mask is a missing inference.

    Raises:
        InputError: If no name matches, or a mask cannot be read or has another size than the truth.
    """
    files = upload.source.parsed(mask_files)
    places = _join(files, dataset, findings)
    kept = np.flatnonzero(places >= 0)
    kept = kept[np.argsort(places[kept])]
    members, samples = [files.masks[at] for at in kept], places[kept]
    legend = legend_of(upload, files, findings)
    masks = read_masks(files.folder, members, findings)
    show_preview(members, masks, findings)
    truth = by_sample(dataset.truth).loc[samples]
    _check_sizes([files.folder.name_of(each) for each in members], masks, truth, findings)

    areas = total_areas(masks)
    if not legend and not upload.class_shift:
        legend = _train_ids_of_cityscapes(dataset, areas, findings)
    layout = Layout(legend=list(legend.items()), shift=upload.class_shift)
    _report_classes(dataset, layout, areas, findings)

    rows = mask_table(masks)
    cells = np.full(len(rows), None, dtype=object)
    digests = np.zeros((2, len(rows)), dtype=np.int64)
    firsts = np.flatnonzero(rows[MASK].notna())
    for at, (cell, digest) in _confidences(files, members, masks, truth, findings).items():
        cells[firsts[at]], digests[:, firsts[at]] = cell, (digest, truth["digest"].iloc[at])
    rows[CONFIDENCE], rows["confidence_digest"], rows["counted_on"] = cells, *digests
    return Inferences(
        ids=dataset.ids[samples],
        failed=np.zeros(len(samples), dtype=bool),
        rows=rows,
        info={"layout": layout},
    )


def _join(files: MaskFiles, dataset: Dataset, findings: Findings) -> Ints:
    """Return the position in the dataset of each mask's image, or -1."""
    places, endings = match_despite_endings(files.masks, dataset.ids.tolist())
    if (places < 0).all():
        raise file_error(
            findings.file,
            f"None of its masks, such as {examples(files.masks, 3)}, is named like just one of the "
            f"ground truth's, such as {examples(dataset.ids, 3)}. Give each image one mask, with "
            "the same name. All may have one ending more, such as '_pred'.",
        )
    if any(endings):
        findings.note(f"matched the names without the ending {examples(filter(None, endings))}.")
    if files.remark:
        findings.note(files.remark)
    findings.unknown = [name for name, at in zip(files.names, places, strict=True) if at < 0]
    findings.missing = ids_left_out(dataset.ids, places)
    return places


def _check_sizes(
    names: Sequence[str], masks: Sequence[PackedMask], truth: pd.DataFrame, findings: Findings
) -> None:
    sizes = zip(truth["mask_width"], truth["mask_height"], strict=True)
    for name, mask, size in zip(names, masks, sizes, strict=True):
        if mask.size != size:
            remedy = (
                "It is {} by {} pixels, and its ground truth is {} by {}. Resize the model's masks "
                "to the ground truth's size, by nearest neighbour."
            )
            findings.add(Problem(file=name, remedy=remedy.format(*mask.size, *size)))
    findings.stop_if_flagged()


def _train_ids_of_cityscapes(
    dataset: Dataset, areas: Mapping[int, int], findings: Findings
) -> Legend:
    """Return the legend of Cityscapes's train ids, if the masks have those and the truth not."""
    labels, train = known_legend("cityscapes"), known_legend("cityscapes-train")
    are_train_ids = set(areas) <= {*train, WHITE} and any(0 < value < 7 for value in areas)
    if not are_train_ids or dict(truth_info(dataset)["legend"]) != labels:
        return {}
    findings.note("its values end at 18, so they were read as Cityscapes's train ids.")
    return train


def _report_classes(
    dataset: Dataset, layout: Layout, areas: Mapping[int, int], findings: Findings
) -> None:
    """Record what each value is read as, and refuse masks whose values cannot be classes."""
    info, classes = truth_info(dataset), ModelClasses(dataset, layout, areas)
    listed = {*dict(layout["legend"]), *dict(info["names"])}
    unknown = [v for v in areas if as_legend_has_it(v, listed) >= COLOUR and v not in listed]
    check_colours(unknown, areas, findings, option="--class-map", fate="They count as wrong.")
    known = {*true_classes(dataset), *dict(info["names"]).values()}
    further = [name for name in classes.names if name not in known]
    if len(true_classes(dataset)) <= 2 and len(further) > _MOST_FOR_TWO_CLASSES:
        raise file_error(
            findings.file,
            f"Its masks have {len(areas):,} different values, and the ground truth has two classes "
            "at most. If they are probabilities, apply the model's threshold. Kept beside the "
            "masks as NAME_confidence.png, they also give its calibration.",
        )
    findings.classes = {
        value_text(value): None if number == VOID else classes.names[number]
        for value, number in classes.numbers.items()
    }
    true, given = true_classes(dataset), set(findings.classes.values())
    has_void = dataset.truth["label"].hasnans
    for name in (true[0], true[-1]) if len(true) > 2 and not has_void else ():
        if name not in given:
            findings.note(
                f"it gives no pixel to {quoted(name)}. If that marks pixels with no label, make it "
                "void" + option_hint("--void", name) + "."
            )
    if classes.stands_in:
        findings.note("its {} was read as the ground truth's {}.".format(*classes.stands_in))
    names = [n for _, n in layout["legend"] if value_in(n) is None and not is_void_name(n)]
    if names and not info["legend"]:
        findings.warn(
            f"It names classes such as {quoted(names[0])}, and the ground truth names none, so "
            "they are paired by number. Give the ground truth its names"
            + option_hint("--truth-class-map", "FILE")
            + "."
        )


def _confidences(
    files: MaskFiles,
    members: Sequence[str],
    masks: Sequence[PackedMask],
    truth: pd.DataFrame,
    findings: Findings,
) -> dict[int, tuple[Spooled, int]]:
    """Return the counts by confidence and their digest, by the position of each mask with a map."""
    if not files.confidences:
        return {}
    places, _ = match_despite_endings(members, files.names_of_confidences)
    having, spool, true_cells = np.flatnonzero(places >= 0).tolist(), Spool(), truth[MASK].tolist()

    def counted_pixels(at: int) -> tuple[Spooled, int]:
        member = files.confidences[places[at]]
        confidence = read_confidence(files.folder, member)
        if confidence.shape[::-1] != masks[at].size:
            sizes = *confidence.shape[::-1], *masks[at].size
            raise file_error(
                files.folder.name_of(member),
                "It is {} by {} pixels, and its mask is {} by {}. Resize it.".format(*sizes),
            )
        both = Runs.unpacked(true_cells[at]), Runs.unpacked(masks[at].cell)
        data, digest = packed_counts(*both, confidence)
        return spool.add(data), digest

    if lacking := [members[at] for at in np.flatnonzero(places < 0).tolist()]:
        findings.warn(
            f"It has no map of confidence for {counted(len(lacking), 'mask')}, such as "
            f"{examples(lacking, 3)}. Calibration leaves them out."
        )
    else:
        findings.note("it has a map of confidence for each mask.")
    return dict(zip(having, read_each(counted_pixels, having, findings), strict=True))
