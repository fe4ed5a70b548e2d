"""Reading a detector's inferences."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.errors import Problem, file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import BOX_COLUMNS, Dataset, Inferences
from slicewise.core.model.shapes import Shape
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.boxes import read_boxes
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.coco import id_text
from slicewise.core.readers.columns import scores
from slicewise.core.readers.columns.metadata import sizes_in
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks.detection.box_format_checks import (
    Probe,
    checked_boxes,
    in_fractions,
    warn_of_better_format,
)
from slicewise.core.tasks.detection.categories import ClassBinding
from slicewise.core.tasks.detection.file_name_joins import StemReading, by_row_names, note_text_ids
from slicewise.core.tasks.detection.images import samples_of, shifted_samples
from slicewise.core.tasks.detection.info import DetectorInfo, truth_info
from slicewise.core.tasks.detection.mask_doubts import doubt_masks_astray
from slicewise.core.tasks.detection.pixels import lacking_size
from slicewise.core.tasks.detection.shape_reading import Shaped, shaped
from slicewise.core.tasks.detection.text_box_format import format_of_inferences, may_be_corners
from slicewise.core.tasks.detection.truth import box_preview

_LEAST_FOR_A_SHIFT = 10  # boxes that then fit


def read_inferences(upload: Upload, dataset: Dataset, findings: Findings) -> Inferences:
    """Read a file of detections, and join its images and classes to the ground truth's.

    Args:
        upload: The file, and the options for reading it.
        dataset: The ground truth.
        findings: Receives notes, doubts and problems.

    Returns:
        Inferences with a row for each detection.

    Raises:
        InputError: If the file cannot be read, or does not fit the ground truth.
    """
    counts = [skeleton["count"] for skeleton in truth_info(dataset).get("skeletons", {}).values()]
    boxes = read_boxes(upload, findings, "prediction", keypoints=max(counts, default=0))
    boxes = by_row_names(boxes, dataset, findings)
    sample, named, stems = _samples(boxes, dataset, upload, findings)
    sizes = _image_sizes(boxes, named, dataset, findings)
    shape = _shape_to_keep(boxes, dataset, findings)
    found = None
    if shape or boxes.shapes:
        findings.stop_if_flagged()  # shapes can only be read once their images are known
        of_rows = _mask_sizes(dataset, sizes)[sample]
        found = shaped(
            boxes, upload, findings, keep=shape, sizes=of_rows, dataset=dataset, left_out=sample < 0
        )
        boxes = found.boxes
    boxes, probe = _better_reading(boxes, sample, dataset, upload, sizes, findings)
    if upload.box_format is None and may_be_corners(boxes):
        boxes = replace(boxes, box_format=format_of_inferences(probe, dataset, findings))
    box_format = upload.box_format or boxes.box_format
    binding = ClassBinding(boxes, dataset, upload, probe.on_objects(box_format))
    label, names = binding.labels(findings)
    box = checked_boxes(boxes, box_format, findings, "--box-format")
    score = _scores(boxes, upload, findings)
    fractions = in_fractions(box_format) if len(sample) else truth_info(dataset)["fractions"]
    if fractions != truth_info(dataset)["fractions"]:
        relative = sample[sample >= 0] if fractions else dataset.truth["sample"].to_numpy()
        refusal = lacking_size(dataset, relative)
        if refusal and not np.isnan(sizes[sample[sample >= 0]]).any():
            # Only this file knows the sizes, so its boxes go over to the ground truth's units.
            factors = sizes[sample] ** (1 if fractions else -1)
            box = tuple(side * factors[:, at % 2] for at, side in enumerate(box))
            fractions = not fractions
        elif refusal:
            findings.add(Problem(file=findings.file, remedy=refusal))
    findings.stop_if_flagged()
    rows = pd.DataFrame(
        {
            "sample": sample,
            "label": pd.Categorical.from_codes(label, pd.Index(names, dtype="str")),
            "score": score,
            **dict(zip(BOX_COLUMNS, box, strict=True)),
            **({} if found is None else _shape_columns(found)),
        },
        copy=False,
    )
    if stems is not None:
        stems.doubt_if_closer(boxes, box_format, findings)
    _warn_of_poor_fit(boxes, probe, dataset, upload, findings)
    info = DetectorInfo(
        layout={"score_type": upload.score_type, "fractions": fractions, "shape": shape}
    )
    inferences = Inferences(
        ids=dataset.ids,
        failed=np.zeros(len(dataset), dtype=bool),
        rows=rows[sample >= 0].reset_index(drop=True) if findings.unknown else rows,
        info=dict(info),
    )
    if shape == "masks" and not fractions:
        doubt_masks_astray(inferences.rows, dataset, findings)
    if findings.preview is None:
        findings.preview = box_preview(inferences.rows, dataset.ids)
    return _with_empty_images(inferences, named, upload, findings)


def _shape_to_keep(boxes: BoxFile, dataset: Dataset, findings: Findings) -> Shape | None:
    shape: Shape | None = truth_info(dataset)["shape"]
    if shape is None or shape in boxes.shapes or not len(boxes.score):
        return shape
    findings.warn(
        f"It has no {shape}, so only its boxes can be scored"
        + option_hint("--task", "detection")
        + "."
    )
    return None


def _mask_sizes(dataset: Dataset, sizes: Floats) -> Floats:
    """Return each sample's size, taken from its true masks where it has any."""
    if "mask" not in dataset.truth:
        return sizes
    known = sizes.copy()
    known[dataset.truth["sample"]] = dataset.truth[["mask_width", "mask_height"]]
    return known


def _shape_columns(found: Shaped) -> dict[str, Any]:
    """Return the columns that hold the detections' shapes and areas.

    As in pycocotools, a detection takes its mask's area only if it came with no box.
    """
    boxless = found.boxes.boxless
    area = np.where(False if boxless is None else boxless, found.area, np.nan)
    return {"area": area, **found.columns}


def _samples(
    boxes: BoxFile, dataset: Dataset, upload: Upload, findings: Findings
) -> tuple[Ints, dict[str, int], StemReading | None]:
    """Return each box's sample and each named image's, -1 if unknown, and any other reading."""
    ids = list(dict.fromkeys([*boxes.image.values, *(id_text(i["id"]) for i in boxes.images)]))
    stems = None
    if upload.id_shift and boxes.image is not boxes.row_names:
        places = shifted_samples(ids, upload.id_shift, dataset)
    else:
        stems = StemReading(ids, samples_of(ids, boxes, dataset, findings), boxes, dataset)
        places = stems.chosen(boxes, upload.box_format or boxes.box_format, findings)
        note_text_ids(boxes, dataset, findings)
    findings.unknown = [ids[at] for at in np.flatnonzero(places < 0)]
    sample = places.astype(np.int32)[boxes.image.codes]
    if findings.unknown and (not upload.skip_unknown or (places < 0).all()):
        remedy = (
            f"The ground truth has no such image; it has {examples(dataset.ids, 3)}. Check the "
            "files, or leave such rows out" + option_hint("--skip-unknown") + "."
        )
        if truth_info(dataset)["omits_empty_images"]:
            remedy += (
                " If it has no object, the ground truth needs it all the same: give the images"
                + option_hint("--images")
                + ", an empty label file, or a row with no box."
            )
        if not upload.id_shift:
            for shift in (1, -1):
                if shifted_samples(ids, shift, dataset).min() >= 0:
                    remedy += " Or it counts from another start: all fit when " + _moved_by(shift)
        boxes.flag(findings, boxes.image.firsts(sample < 0), "id", boxes.image.at, remedy)
    elif left_out := int((sample < 0).sum()):
        findings.note(f"left out {counted(left_out, 'detection')} on unknown images.")
    return sample, dict(zip(ids, places.tolist(), strict=True)), stems


def _moved_by(shift: int) -> str:
    return (
        f"its image numbers are moved by {shift:+d}" + option_hint("--id-shift", str(shift)) + "."
    )


def _warn_of_poor_fit(
    boxes: BoxFile, probe: Probe, dataset: Dataset, upload: Upload, findings: Findings
) -> None:
    """Doubt the image numbers or the box format, if few confident boxes lie on an object.

    Neighbouring frames of a video are alike, so a file whose numbers are off by one still fits a
    little.
    """
    box_format, sizes = upload.box_format or boxes.box_format, sizes_in(dataset.metadata)
    if not probe.fits_poorly(as_read := probe.fit(box_format)):
        return
    shifts_to_try = () if upload.id_shift else (1, -1)
    for shift in shifts_to_try:
        sample = shifted_samples(boxes.image.values, shift, dataset)[boxes.image.codes]
        fit = Probe(boxes, sample, dataset, sizes).fit(box_format)
        if fit >= _LEAST_FOR_A_SHIFT and probe.fits_far_better(fit, as_read):
            findings.doubt(
                "image-numbers",
                f"Only {as_read} of its {len(probe.rows)} most confident boxes lie on an object, "
                f"and {fit} do when its image numbers are moved by {shift:+d}.",
                "If they count from another start, say so"
                + option_hint("--id-shift", str(shift))
                + ".",
            )
            return
    # One option reads both models' files. So a format that was stated for the sake of the other
    # file settles nothing here: only one that insists on this file's usual format does.
    warn_of_better_format(probe, box_format, findings, stated=upload.box_format == boxes.box_format)


def _image_sizes(
    boxes: BoxFile, named: dict[str, int], dataset: Dataset, findings: Findings
) -> Floats:
    """Return each sample's size as the dataset has it, or else as this file does."""
    sizes, stated = sizes_in(dataset.metadata), sizes_in(pd.DataFrame(boxes.images))
    samples = np.array([named[id_text(image["id"])] for image in boxes.images], dtype=int)
    differs = (np.abs(stated - sizes[samples]) > 1).any(axis=1) & (samples >= 0)
    if differs.any() and not in_fractions(boxes.box_format):
        at = int(np.argmax(differs))
        ours, theirs = (f"{w:g} x {h:g}" for w, h in (stated[at], sizes[samples[at]]))
        findings.doubt(
            "image-sizes",
            f"It gives {counted(int(differs.sum()), 'image')} another size than the ground truth "
            f"does: {ours} against {theirs} for {quoted(dataset.ids[samples[at]])}.",
            "Its boxes must be in the ground truth's pixels.",
        )
    lacking = (samples >= 0) & np.isnan(sizes[samples, 0])
    sizes[samples[lacking]] = stated[lacking]
    return sizes


def _better_reading(
    boxes: BoxFile,
    sample: Ints,
    dataset: Dataset,
    upload: Upload,
    sizes: Floats,
    findings: Findings,
) -> tuple[BoxFile, Probe]:
    """Return the file as read, or its rival reading if that fits far better, with its probe."""
    probe, rival = Probe(boxes, sample, dataset, sizes), boxes.rival
    if rival is not None:
        other = Probe(rival, sample, dataset, sizes)
        fit = other.fit(upload.box_format or rival.box_format)
        if other.fits_far_better(fit, probe.fit(upload.box_format or boxes.box_format)):
            findings.roles["score"] = rival.columns["score"]
            return rival, other
    return boxes, probe


def _scores(boxes: BoxFile, upload: Upload, findings: Findings) -> Floats:
    score = boxes.score
    if upload.score_type == "distance":
        raise file_error(
            findings.file,
            "A detection's score must rise with confidence. Choose probability, logit or raw.",
        )
    if len(score) and np.isnan(score).all() and findings.is_whole:
        raise file_error(
            findings.file,
            "Its boxes have no scores, so it looks like ground truth. Give results that have them, "
            "or choose their column"
            + option_hint("--column", "score=NAME")
            + ". Ultralytics writes them with save_conf=True.",
        )

    def value(at: int) -> float:
        return float(score[at])

    finite = np.isfinite(score)
    boxes.flag(findings, ~finite, "score", value, "Give each detection a score, such as 0.87.")
    if upload.score_type != "probability":
        return score
    beyond = scores.beyond_probability(score) & finite
    boxes.flag(findings, beyond, "score", value, scores.NO_PROBABILITY)
    return score if beyond.any() else scores.clipped_to_probability(score, findings)


def _with_empty_images(
    inferences: Inferences, named: dict[str, int], upload: Upload, findings: Findings
) -> Inferences:
    """Record the images that have no detection, and drop those that a partial run left out.

    An image that the file names without a box has no detections. One that it does not name has none
    either, unless the user says that the run was partial.
    """
    ids = inferences.ids
    if upload.partial:
        never_ran = ids.delete([sample for sample in named.values() if sample >= 0])
        findings.missing = never_ran.tolist()
        inferences = inferences.without(never_ran)
    findings.empty = inferences.ids.difference(inferences.answered, sort=False).tolist()
    if inferences.rows.empty:
        findings.doubt("empty", "It holds no detections at all.", "Did the run finish?")
    return inferences
