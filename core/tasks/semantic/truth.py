"""Reads the ground truth's masks, names their classes, and settles which pixels are void."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, DatasetInfo
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import examples, listed, quoted
from slicewise.core.readers.columns.ids import as_index
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.masks.legend import Legend, known_legend, value_in, value_text
from slicewise.core.readers.masks.mask_files import mask_files
from slicewise.core.readers.masks.reading import read_masks, total_areas
from slicewise.core.readers.masks.runs import COLOUR
from slicewise.core.spelling import spelling_key
from slicewise.core.tasks.semantic.classes import (
    VOID,
    WHITE,
    TruthInfo,
    as_legend_has_it,
    by_position,
    is_void_name,
    looked_up,
    truth_info,
)
from slicewise.core.tasks.semantic.mask_table import (
    check_colours,
    legend_of,
    mask_table,
    show_preview,
)

_WHITE_IN_16_BITS = 2**16 - 1
_MOST_SHADES, _MOST_LISTED = 8, 8


def read_truth(upload: Upload, findings: Findings, task: str) -> Dataset:
    """Return the dataset of a folder of masks. A correction keeps the stored legend and void.

    Raises:
        InputError: If a mask cannot be read, a colour has no name, or no pixel is left to score.
    """
    files = upload.source.parsed(mask_files)
    if findings.truth_from_inferences:
        raise file_error(
            findings.file,
            "A model's masks hold no ground truth. Give the folder of true masks"
            + option_hint("--truth")
            + ".",
        )
    given, stated_void = legend_of(upload, files, findings), upload.void
    if (stored := findings.companions.stored) is not None:
        given = given or dict(truth_info(stored)["legend"])
        stated_void = stated_void or truth_info(stored)["stated_void"]
    if given == known_legend("cityscapes") and files.masks[0].endswith("_labelTrainIds.png"):
        given = known_legend("cityscapes-train")
    _check_names_differ(files.masks, findings)
    masks = read_masks(files.folder, files.masks, findings)
    show_preview(files.masks, masks, findings)
    if files.remark:
        findings.note(files.remark)

    written = total_areas(masks)
    plain = {value: as_legend_has_it(value, given) for value in written}
    areas = dict.fromkeys(sorted(plain.values()), 0)
    for value, area in written.items():
        areas[plain[value]] += area
    legend = _fitted(given, areas, stated_void, findings)
    void = _void_values(stated_void, legend, areas, findings)
    unknown = [value for value in areas if value >= COLOUR and value not in {*legend, *void}]
    check_colours(unknown, areas, findings, option="--truth-class-map", fate="They are void.")
    void |= set(unknown)
    names = legend | {value: value_text(value) for value in areas if value not in legend}
    classes = list(dict.fromkeys(names[v] for v in names if v in areas and v not in void))
    _report_classes(classes, legend, void, areas, findings)
    findings.classes = {value_text(v): None if v in void else names[v] for v in areas}
    if not legend and stated_void is None and files.masks[0].endswith("_labelIds.png"):
        findings.warn(
            "These are Cityscapes's label ids, and all of them are scored. Its benchmark scores 19 "
            "classes" + option_hint("--truth-class-map", "cityscapes") + "."
        )

    table = mask_table(masks)
    numbers = {v: VOID if p in void else classes.index(names[p]) for v, p in plain.items()}
    codes = looked_up(table["value"].to_numpy(), numbers)
    table["label"] = pd.Categorical.from_codes(codes, pd.Index(classes, dtype="str"))
    own = TruthInfo(
        legend=list(given.items()),
        stated_void=stated_void,
        names=list(names.items()),
        void=sorted(void),
    )
    return Dataset(
        task=task,
        ids=as_index(files.names),
        metadata=pd.DataFrame(index=pd.RangeIndex(len(masks))),
        truth=table,
        info={**DatasetInfo(id_column="id", ids_name_files=True), **own},
    )


def _check_names_differ(members: list[str], findings: Findings) -> None:
    stems = pd.Index([member.rpartition(".")[0] for member in members])
    if twins := [members[at] for at in np.flatnonzero(stems.duplicated(keep=False))]:
        raise file_error(findings.file, f"It has two masks of one image: {examples(twins, 2)}.")


def _fitted(
    legend: Legend, areas: Mapping[int, int], stated_void: str | None, findings: Findings
) -> Legend:
    """Return the legend with the values that the masks have, where a list of names has others."""
    if list(legend) == [0, 1] and set(areas) == {0, WHITE}:
        return {0: legend[0], WHITE: legend[1]}
    is_list = bool(legend) and list(legend) == list(range(len(legend)))
    if is_list and len(legend) in areas and (stated_void == "0" or 0 not in areas):
        findings.note(f"its list of classes begins at 1, which is {quoted(legend[0])}.")
        return {value + 1: name for value, name in legend.items()}
    greys = {value: COLOUR + value * 0x010101 for value in areas if value <= WHITE}
    if greys and all(colour in legend for colour in greys.values()) and max(greys) >= len(legend):
        return legend | {value: legend[colour] for value, colour in greys.items()}
    return by_position(legend)


def _void_values(
    stated: str | None, legend: Legend, areas: Mapping[int, int], findings: Findings
) -> set[int]:
    """Return the values that are not scored: those that are named void, and those stated."""
    named = {value for value, name in legend.items() if is_void_name(name)}
    if stated is not None:
        return named | _stated_values(stated, legend, findings)
    if set(areas) <= {0, WHITE}:
        findings.note("its masks hold only 0 and 255, so both are classes and nothing is void.")
        return named
    if any(WHITE < value < COLOUR for value in areas):
        return named | ({_WHITE_IN_16_BITS} - legend.keys())
    if WHITE in legend:
        return named
    if WHITE in areas and _may_be_a_class(areas):
        findings.doubt(
            "void-or-class",
            f"255 is taken as void and is not scored, but among {examples(areas, _MOST_SHADES)} it "
            "may be a class.",
            "Say which values are void"
            + option_hint("--void", "255", "none")
            + ". If the edges of a mask were blurred, make it black and white first.",
        )
    return named | {WHITE}


def _may_be_a_class(areas: Mapping[int, int]) -> bool:
    """Return whether 255 is the last of a few evenly spread shades, or a blurred mask's white."""
    steps = np.diff(list(areas))
    is_spread = 1 < len(steps) < _MOST_SHADES and steps.min() > WHITE / len(steps) / 2
    greys = [value for value in areas if 0 < value < WHITE]
    is_mostly_white = 2 * sum(areas[value] for value in greys) < areas[WHITE]
    return bool(is_spread) or (is_mostly_white and max(greys, default=0) > WHITE / 2)


def _stated_values(stated: str, legend: Legend, findings: Findings) -> set[int]:
    """Parse a list of numbers, ranges such as 0-6, colours as #RRGGBB and names, or "none"."""
    values: set[int] = set()
    if stated.strip().casefold() == "none":
        return values
    for word in filter(None, map(str.strip, re.split("[,;]", stated))):
        span, value = re.fullmatch(r"(\d{1,5})-(\d{1,5})", word), value_in(word)
        named = [v for v, name in legend.items() if spelling_key(name) == spelling_key(word)]
        if span:
            values.update(range(int(span[1]), int(span[2]) + 1))
        elif value is not None:
            values.add(as_legend_has_it(value, legend))
        elif named:
            values.update(named)
        else:
            raise file_error(
                findings.file,
                f"{quoted(word)} cannot be void. Give numbers such as 0,255, colours as #RRGGBB, "
                "the names of classes, or none" + option_hint("--void") + ".",
            )
    # A class of a legend of colours goes by its line's number too.
    lines = list(legend)
    if any(value >= COLOUR for value in lines):
        names = {legend[value] for value in values if value in legend}
        values.update(value for value in lines if legend[value] in names)
    return values


def _report_classes(
    classes: list[str], legend: Legend, void: set[int], areas: Mapping[int, int], findings: Findings
) -> None:
    """Note what is void and what has no name, and refuse masks that leave nothing to score."""
    if not classes:
        raise file_error(
            findings.file, "Every pixel is void. Say which values are" + option_hint("--void") + "."
        )
    if len(classes) == 1:
        findings.doubt(
            "one-class",
            f"Every pixel that is scored has the class {quoted(classes[0])}.",
            "Check that these are the masks, and which values are void"
            + option_hint("--void")
            + ".",
        )
    if voided := [value for value in areas if value in void]:
        share = percent_text(sum(areas[value] for value in voided) / sum(areas.values()))
        shown = list(map(value_text, voided[:_MOST_LISTED]))
        values = listed([*shown, "more"] if len(voided) > _MOST_LISTED else shown)
        findings.note(f"pixels of {values} are void, and are not scored: {share} of all.")
    if legend and (unnamed := [v for v in areas if v not in legend and v not in void]):
        findings.warn(
            f"Its classes have no name for {examples(unnamed)}, which keep their numbers."
        )
