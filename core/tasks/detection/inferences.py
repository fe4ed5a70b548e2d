"""Reading a detector's inferences from COCO JSON."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.data import Dataset, Inferences
from slicewise.core.errors import file_error
from slicewise.core.phrases import counted, examples
from slicewise.core.readers import scores
from slicewise.core.readers.coco import CocoFile, id_text, read_coco
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.ids import as_index, match_ids
from slicewise.core.readers.source import Upload
from slicewise.core.tasks.detection.box_formats import image_sizes, warn_of_better_format
from slicewise.core.tasks.detection.boxes import BOX_COLUMNS, to_xywh
from slicewise.core.tasks.detection.categories import detection_labels
from slicewise.core.tasks.detection.truth import flag_impossible_boxes


def read_inferences(upload: Upload, dataset: Dataset, findings: Findings) -> Inferences:
    coco = read_coco(upload.source)
    sample = _samples(coco, dataset, upload, findings)
    label, names = detection_labels(coco, dataset, upload, findings)
    score = _scores(coco, upload, findings)
    sizes = image_sizes(dataset)
    fractions = upload.box_format.endswith("-fraction")
    if fractions and sizes is None:
        raise file_error(
            findings.file,
            "Boxes in fractions need every image's width and height. Add them to the ground truth.",
        )
    with np.errstate(all="ignore"):
        box = to_xywh(
            coco.box, upload.box_format, sizes[sample] if fractions and sizes is not None else None
        )
    flag_impossible_boxes(coco.box, box, findings, "bbox")
    findings.stop_if_flagged()

    rows = pd.DataFrame(
        {
            "sample": sample.astype(np.int32),
            "label": pd.Categorical.from_codes(label, pd.Index(names, dtype="str")),
            "score": score,
            **dict(zip(BOX_COLUMNS, box, strict=True)),
        },
        copy=False,
    )
    warn_of_better_format(coco.box, sample, score, dataset, upload.box_format, findings)
    inferences = Inferences(
        ids=dataset.ids,
        failed=np.zeros(len(dataset), dtype=bool),
        rows=rows[sample >= 0].reset_index(drop=True) if findings.unknown else rows,
        info={"layout": {"score_type": upload.score_type}},
    )
    findings.preview = inferences.rows.head().drop(columns="sample")
    findings.preview.insert(0, "image", dataset.ids[inferences.rows["sample"].head().to_numpy()])
    return _with_silent_images(inferences, upload, findings)


def _samples(coco: CocoFile, dataset: Dataset, upload: Upload, findings: Findings) -> Ints:
    written, known = as_index(coco.image.values), dataset.ids
    own_names = {id_text(image["id"]): image.get("file_name") for image in coco.images}
    names = dataset.metadata.get("file_name")
    named = [own_names.get(each) for each in coco.image.values]
    if named and all(named) and names is not None and names.is_unique:
        written = as_index([id_text(name) for name in named])
        known = as_index([id_text(name) for name in names])
        findings.note("it lists images of its own, which were joined by file name.")
    places = match_ids(written, known, findings)
    findings.unknown = written[places < 0].tolist()
    sample = places[coco.image.codes]
    if not upload.skip_unknown or (len(places) and (places < 0).all()):
        findings.flag(
            sample < 0,
            column="image_id",
            value=lambda at: written[coco.image.codes[at]],
            remedy=f"The ground truth has no such image; it has {examples(known, 3)}. Check the "
            "files, or leave such rows out (--skip-unknown).",
        )
    elif findings.unknown:
        findings.note(
            f"left out {counted(int((sample < 0).sum()), 'detection')} on unknown images."
        )
    return sample


def _scores(coco: CocoFile, upload: Upload, findings: Findings) -> Floats:
    score = coco.score
    if upload.score_type == "distance":
        raise file_error(
            findings.file,
            "A detection's score must rise with confidence. Choose probability, logit or raw.",
        )
    if len(score) and np.isnan(score).all():
        raise file_error(
            findings.file, "Its boxes have no scores, so it looks like ground truth. Give results."
        )
    finite = np.isfinite(score)
    findings.flag(
        ~finite,
        column="score",
        value=lambda at: float(score[at]),
        remedy="Give each detection a score, such as 0.87.",
    )
    if upload.score_type != "probability":
        return score
    findings.flag(
        scores.beyond_probability(score) & finite,
        column="score",
        value=lambda at: float(score[at]),
        remedy=scores.NO_PROBABILITY,
    )
    return scores.clipped_to_probability(score, findings)


def _with_silent_images(inferences: Inferences, upload: Upload, findings: Findings) -> Inferences:
    """Settle what it means that an image has no detection."""
    sample = inferences.rows["sample"].to_numpy()
    silent = inferences.ids[np.bincount(sample, minlength=len(inferences.ids)) == 0]
    if upload.partial:
        findings.missing = silent.tolist()
        return inferences.without(silent)
    if not len(sample):
        findings.warn("it holds no detections at all. Did the run finish?")
    elif len(silent):
        findings.note(
            f"no detection on {counted(len(silent), 'image')}, read as 'found nothing'. If the "
            "model never ran on them, say so (--partial)."
        )
    return inferences
