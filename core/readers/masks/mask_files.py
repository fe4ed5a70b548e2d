"""Finds the label masks in a folder, among any photos and maps of confidence, and names them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from slicewise.core.errors import InputError, file_error
from slicewise.core.phrases import counted, examples
from slicewise.core.readers.boxes import kind_of
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES, common_endings, short_names
from slicewise.core.readers.files.folders import Folder
from slicewise.core.readers.files.source import DATA_SUFFIXES, Source
from slicewise.core.readers.masks.decoding import read_mask
from slicewise.core.readers.masks.legend import is_legend_file
from slicewise.core.readers.masks.runs import COLOUR

_LOSSLESS = (".png", ".bmp", ".tif", ".tiff", ".gif")
_CONFIDENCE = r"(conf|confidences?|probs?|probability|probabilities)"
_CONFIDENCE_FOLDER = re.compile(rf"(^|/){_CONFIDENCE}/", re.I)
_CONFIDENCE_ENDING = re.compile(rf"[_.-]{_CONFIDENCE}$", re.I)
_PHOTOS = re.compile(r"(^|[/ _-])(images?|imgs?|photos|frames|jpegimages|leftimg8bit)/", re.I)
# What datasets keep beside their label masks, in the order in which it is set aside.
_OTHER_PICTURES = (
    _PHOTOS,
    re.compile(r"(^|/)SegmentationObject/|_(color|instanceIds|instanceTrainIds)\.png$"),
    re.compile(r"_labelIds\.png$"),  # Cityscapes's, where its labelTrainIds are there too
)
_USUAL_ENDING = re.compile(
    r"([_.-](masks?|labels?|gt|seg|segmentation|pred|prediction|L|manual1|"
    r"gtFine|gtCoarse|labelIds|labelTrainIds|color|leftImg8bit))+",
    re.I,
)
_PROBED, _FEW_VALUES, _LONG_RUN = 3, 40, 10


@dataclass(frozen=True, slots=True, kw_only=True)
class MaskFiles:
    """The label masks in a folder.

    Attributes:
        folder: The folder.
        masks: Their paths within it.
        confidences: The paths of any maps of confidence.
        others: The paths of the images that are neither, such as photos.
    """

    folder: Folder
    masks: list[str]
    confidences: list[str]
    others: list[str]

    @property
    def names(self) -> list[str]:
        """Each mask's name: its path, shortened, and without an ending such as "_mask"."""
        names = short_names(self.masks)
        usual = [ending for ending in common_endings(names) if _USUAL_ENDING.fullmatch(ending)]
        return [name.removesuffix(usual[-1]) for name in names] if usual else names

    @property
    def names_of_confidences(self) -> list[str]:
        """The path of each map of confidence, without what marks it as one."""
        paths = (_CONFIDENCE_FOLDER.sub(r"\1", _stem(each)) for each in self.confidences)
        return [_CONFIDENCE_ENDING.sub("", each) for each in paths]

    @property
    def remark(self) -> str:
        """A note on the images that are left out. It is empty if there are none."""
        if not self.others:
            return ""
        count = counted(len(self.others), "other image")
        return f"left out {count} beside the masks, such as {examples(self.others, 3)}."


def mask_files(source: Source) -> MaskFiles:
    """Return the label masks in a folder or a zip.

    Raises:
        InputError: If it is neither, or holds no image that could be one.
    """
    folder = source.folder
    if folder is None:
        raise file_error(
            source.name,
            "It is no table, and no folder or zip. For label masks, give one that holds them all.",
        )
    confidences = list(filter(_is_confidence, folder.having(*_LOSSLESS, ".npy")))
    masks = _without(folder.having(*_LOSSLESS), confidences)
    for pattern in _OTHER_PICTURES:
        masks = [member for member in masks if not pattern.search(member)] or masks
    stems = set(map(_stem, masks))
    masks = [member for member in masks if f"{_stem(member)}_mask" not in stems]
    others = _without(folder.having(*IMAGE_SUFFIXES), [*masks, *confidences])
    if not masks:
        why = " JPEG and WebP blur the classes, so save the masks as PNG." if others else ""
        raise file_error(source.name, f"It holds no PNG mask.{why}")
    return MaskFiles(folder=folder, masks=masks, confidences=confidences, others=others)


def holds_masks(source: Source) -> bool:
    """Return whether a source is a folder of label masks, and not one of photos or of boxes."""
    with suppress(InputError):
        return source.folder is not None and source.parsed(_holds_masks)
    return False


def is_named_like_photos(source: Source) -> bool:
    """Return whether a folder has a name such as "images"."""
    return bool(_PHOTOS.search(f"{source.stem}/"))


def _holds_masks(source: Source) -> bool:
    files = source.parsed(mask_files)
    labels = [
        member
        for member in files.folder.having(*DATA_SUFFIXES, ".txt", ".xml")
        if not is_legend_file(member) and not member.endswith("_polygons.json")
    ]
    votes = []
    for member in files.masks[:: len(files.masks) // _PROBED + 1]:
        with suppress(InputError):  # a damaged mask is for the full reading to report
            runs, _ = read_mask(files.folder, member)
            is_flat = len(runs.lengths) * _LONG_RUN <= runs.width * runs.height
            has_few_values = len(runs.values) <= _FEW_VALUES
            # Drawn pictures that come with files of labels are flat too, but they are in colour.
            is_in_colour = runs.values[0] >= COLOUR
            votes.append((is_flat or has_few_values) and not (labels and is_in_colour))
    has_a_label_for_each = 2 * len(labels) > len(files.masks)
    if not votes or not all(votes) or has_a_label_for_each:
        return False
    with suppress(InputError):
        return not (labels and kind_of(source) in ("coco", "label studio"))
    return True


def _is_confidence(member: str) -> bool:
    return bool(_CONFIDENCE_FOLDER.search(member) or _CONFIDENCE_ENDING.search(_stem(member)))


def _stem(member: str) -> str:
    return member.removesuffix(PurePosixPath(member).suffix)


def _without(members: Sequence[str], unwanted: Sequence[str]) -> list[str]:
    left_out = set(unwanted)
    return [member for member in members if member not in left_out]
