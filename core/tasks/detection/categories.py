"""Matching the classes in a file of detections to the ground truth's classes."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.errors import Problem
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.rows import ONLY_CLASS
from slicewise.core.readers.columns.labels import (
    Classes,
    as_spelt_in,
    class_map_hint,
    doubt_class_names,
    label_key,
    label_number,
    translated,
)
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks.detection.info import truth_info

_LEAST_FOR_A_SHIFT, _LEAST_FOR_ANY_ORDER = 5, 20
_ASK_FOR_NAMES = (
    "Say which is which, or give the file that lists its class names"
    + option_hint("--class-map")
    + "."
)


_LEAST_TO_SWITCH = 5  # boxes on an object
_UNUSED_BY_COCO = (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
_COCO_IDS = np.delete(np.arange(91), _UNUSED_BY_COCO).tolist()


def counted_from_zero(
    boxes: BoxFile, dataset: Dataset, on_objects: tuple[Ints, Ints], findings: Findings
) -> list[str] | None:
    """Return the file's class numbers counted from 0, if they only fit as counted another way.

    Args:
        boxes: The file of detections.
        dataset: The ground truth.
        on_objects: Some detections' places among the class numbers, and the true class under each.
        findings: Receives the note, or a doubt if the numbering is unclear.

    Returns:
        A new number for each of the file's classes, or None to keep them as written.
    """
    known: dict[str, int] = truth_info(dataset)["category_ids"]
    numbers = [label_number(each) or 0 for each in boxes.category.values]
    is_yolo_truth = truth_info(dataset)["ids_name_files"] and "0" in known
    if not is_yolo_truth or not boxes.is_coco_results or min(numbers, default=0) < 1:
        return None
    readings = {"from 0": numbers, "from 1": [number - 1 for number in numbers]}
    if len(known) == len(_COCO_IDS) and set(numbers) <= set(_COCO_IDS):
        readings["as COCO's category ids"] = [_COCO_IDS.index(number) for number in numbers]
    written, under = on_objects
    codes = {how: np.array([known.get(str(n), -1) for n in each]) for how, each in readings.items()}
    hits = {how: int(np.sum(each[written] == under)) for how, each in codes.items()}
    is_possible = {
        how: each.min() >= 0 or not truth_info(dataset)["lists_classes"]
        for how, each in codes.items()
    }
    others = [how for how in list(readings)[1:] if is_possible[how]]
    best = max(others, key=hits.__getitem__, default=None)
    if best is None or hits[best] < hits["from 0"]:
        return None
    is_clear = hits[best] >= _LEAST_TO_SWITCH and hits[best] > 2 * hits["from 0"]
    if is_clear or not is_possible["from 0"]:
        findings.note(f"its class numbers fit only when counted {best}, and were read so.")
        return list(map(str, readings[best]))
    if hits[best]:
        findings.doubt(
            "class-numbers",
            f"Its class numbers were counted from 0, and fit as well or better counted {best}.",
            "If they count from 1, say so" + option_hint("--class-shift", "-1") + ".",
        )
    return None


class ClassBinding:
    """Finds the true class that each class in a file of detections stands for.

    Names win over numbers where both files have them.

    Args:
        boxes: The file.
        dataset: The ground truth.
        upload: Holds any class map or class shift that the user gave.
        on_objects: The rows of some detections, and the true class of the object under each.
    """

    def __init__(
        self, boxes: BoxFile, dataset: Dataset, upload: Upload, on_objects: tuple[Ints, Ints]
    ) -> None:
        self._boxes, self._dataset, self._upload = boxes, dataset, upload
        self._classes = Classes(truth_info(dataset)["classes"])
        self._by_id = {
            label_key(each): code for each, code in truth_info(dataset)["category_ids"].items()
        }
        self._own_names = {each: name for each, name in boxes.categories if name != each}
        self._written, self._true_class_under = boxes.category.codes[on_objects[0]], on_objects[1]
        self._meant = [
            translated(self._own_names.get(each, each), upload, also_called=each)
            for each in boxes.category.values
        ]
        self._named = np.array([self._is_named(at) for at in range(len(self._meant))], dtype=bool)

    def labels(self, findings: Findings) -> tuple[Ints, list[str]]:
        """Return each detection's class and the classes' names, or flag why there are none."""
        values, names = self._boxes.category.values, self._classes.names
        if not self._upload.class_map and not self._upload.class_shift:
            on_objects = self._written, self._true_class_under
            if renumbered := counted_from_zero(self._boxes, self._dataset, on_objects, findings):
                self._meant = renumbered
        self._meant = as_spelt_in(names, self._meant, findings)
        codes = np.array([self._find(at) for at in range(len(values))], dtype=np.int32)
        findings.classes = {
            self._shown(each): names[code] if code >= 0 else None
            for each, code in zip(values, codes, strict=True)
        }
        unknown = (codes < 0) & np.array([bool(each) for each in values], dtype=bool)
        # Ground truth that lists no classes may simply have no object of one.
        may_be_new = self._named | (not truth_info(self._dataset)["lists_classes"])
        refused = unknown & ~may_be_new if (codes >= 0).any() or not names else unknown
        if refused.any():
            self._flag_unknown(refused, findings)
        elif findings.is_whole:
            self._check_numbering(codes, findings)
        if new := [self._meant[at] for at in np.flatnonzero(unknown & ~refused)]:
            codes[unknown & ~refused] = self._classes.codes(new)
            findings.note(
                f"kept classes that the ground truth lacks, as false alarms: {examples(new)}."
            )
            present = self._dataset.truth["label"].cat.codes.unique()
            unused = [names[code] for code in np.setdiff1d(present, codes)]
            if findings.is_whole and unused:
                doubt_class_names(new, unused, findings)
        return codes[self._boxes.category.codes], names

    def _is_named(self, at: int) -> bool:
        """Return whether one of the file's classes is given by a name, and not only by an id."""
        written, meant = self._boxes.category.values[at], self._meant[at]
        is_id = label_number(meant) is not None or label_key(meant) in self._by_id
        return written in self._own_names or meant in self._upload.class_map.values() or not is_id

    def _find(self, at: int) -> int:
        """Return the true class for one of the file's classes, or -1."""
        meant = self._meant[at]
        if len(self._classes) == 1 and ONLY_CLASS in (meant, *self._classes.names):
            return 0
        found = [self._classes.find(meant), self._by_id.get(label_key(meant))]
        ordered = found if self._named[at] else found[::-1]
        return next((code for code in ordered if code is not None), -1)

    def _shown(self, written: str) -> str:
        name = self._own_names.get(written)
        return written if name is None else f"{written}: {name}"

    def _shifted(self, shift: int) -> Ints:
        """Return the true class for each of the file's class numbers plus `shift`, or -1."""
        numbers = map(label_number, self._meant)
        return np.array([-1 if n is None else self._by_id.get(str(n + shift), -1) for n in numbers])

    def _agreement(self, codes: Ints) -> float:
        """Return the share of the detections on an object to which `codes` gives its class."""
        return (
            float(np.mean(codes[self._written] == self._true_class_under))
            if len(self._true_class_under)
            else 1.0
        )

    def _shift_remedy(self, shift: int) -> str:
        return (
            f"moved by {shift:+d}"
            + option_hint("--class-shift", str(self._upload.class_shift + shift))
            + "."
        )

    def _flag_unknown(self, refused: np.ndarray, findings: Findings) -> None:
        names, ids = truth_info(self._dataset)["classes"], truth_info(self._dataset)["category_ids"]
        listed = [
            each if each == names[code] else f"{each}: {names[code]}" for each, code in ids.items()
        ]
        advice = _ASK_FOR_NAMES
        if all(label_number(name) is not None for name in names) and self._named.any():
            advice = (
                "Give the file that lists the ground truth's names"
                + option_hint("--truth-class-map")
                + "."
            )
        for shift in (1, -1):
            if (codes := self._shifted(shift)).min() >= 0 and self._agreement(codes) >= 0.5:
                advice = "All fit when " + self._shift_remedy(shift)
        remedy = f"The ground truth has no such class; it has {examples(listed, 3)}. " + advice
        if self._meant == [ONLY_CLASS]:
            commonest = next(iter(self._dataset.truth["label"].mode()), "NAME")
            remedy = (
                "No column holds the class, and the ground truth has several: "
                f"{examples(listed, 3)}. Choose a column"
                + option_hint("--column", "prediction=NAME")
                + ", or say which class all its boxes have"
                + class_map_hint(ONLY_CLASS, commonest)
                + "."
            )
            findings.add(Problem(file=findings.file, remedy=remedy))
            return
        category = self._boxes.category
        marked = category.firsts(refused[category.codes])
        if refused.all():
            marked[np.argmax(marked) + 1 :] = False  # one cause, so one problem
        self._boxes.flag(findings, marked, "class", lambda at: self._shown(category.at(at)), remedy)

    def _check_numbering(self, codes: Ints, findings: Findings) -> None:
        """Flag or doubt class numbers that mostly lie on objects of another class.

        Numbers that all exist in the ground truth may still stand for other classes.
        """
        agreement, count = self._agreement(codes), len(self._true_class_under)
        if count < _LEAST_FOR_A_SHIFT or self._named[self._written].all():
            return
        pairs = pd.DataFrame(
            {"written": self._written, "under": self._true_class_under}
        ).value_counts()
        likeliest = pairs.reset_index().drop_duplicates("written")
        best = likeliest["count"].sum() / count
        shifts = [s for s in (1, -1) if self._agreement(self._shifted(s)) >= 0.9 * best]
        if best < max(0.75, agreement + 0.3) or (count < _LEAST_FOR_ANY_ORDER and not shifts):
            return
        wrong = likeliest[codes[likeliest["written"]] != likeliest["under"]].iloc[0]
        finding = (
            f"class numbers seem to count other classes: only {percent_text(agreement, 0)} of the "
            "confident boxes on an object have its class, and "
            f"{quoted(self._meant[wrong['written']])} lies mostly on "
            f"{quoted(self._classes.names[wrong['under']])}."
        )
        if self._upload.class_map or self._upload.class_shift:
            is_insisted_on = any(old == new for old, new in self._upload.class_map.items())
            remedy = "Check the class map and the class shift."
            findings.doubt("class-numbers", f"Its {finding}", remedy, stated=is_insisted_on)
            return
        advice = "They fit when " + self._shift_remedy(shifts[0]) if shifts else _ASK_FOR_NAMES
        same = self._meant[wrong["written"]]
        insist = f"If the model really is that wrong, map a class to itself ({same}={same})."
        column = self._boxes.columns["class"]
        findings.add(
            Problem(
                file=findings.file, column=column, remedy=f"Its {finding} " + advice + f" {insist}"
            )
        )
