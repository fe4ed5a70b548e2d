"""The table in which masks are kept, which has a row for each value that each mask holds."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.packed_cells import PACKED
from slicewise.core.percentages import percent_text
from slicewise.core.phrases import counted, examples
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.masks.legend import Legend, legend_in, legend_within, value_text
from slicewise.core.readers.masks.mask_files import MaskFiles
from slicewise.core.readers.masks.reading import PackedMask

MASK = f"{PACKED}mask"
_STRAY_SHARE = 0.01  # of the pixels
_PREVIEWED = 5


def mask_table(masks: Sequence[PackedMask]) -> pd.DataFrame:
    """Return each `sample`'s values with their `area`. Only its first row holds the mask itself."""
    counts = [len(mask.values) for mask in masks]
    cells = np.full(sum(counts), None, dtype=object)
    cells[np.cumsum(counts) - counts] = [mask.cell for mask in masks]
    return pd.DataFrame(
        {
            "sample": np.repeat(np.arange(len(masks), dtype=np.int32), counts),
            "value": np.concatenate([mask.values for mask in masks]),
            "area": np.concatenate([mask.areas for mask in masks]),
            "mask_width": np.repeat([mask.size[0] for mask in masks], counts),
            "mask_height": np.repeat([mask.size[1] for mask in masks], counts),
            "digest": np.repeat([mask.digest for mask in masks], counts),
            MASK: cells,
        }
    )


def by_sample(table: pd.DataFrame) -> pd.DataFrame:
    """Return the row of such a table that holds each sample's mask, indexed by the sample."""
    return table[table[MASK].notna()].set_index("sample").sort_index()


def legend_of(upload: Upload, files: MaskFiles, findings: Findings) -> Legend:
    """Return the legend that is given with some masks, or else that in their folder, or none."""
    if upload.class_map:
        return legend_in(findings.file, upload.class_map)
    if found := legend_within(files.folder):
        findings.note(f"took the classes from its {found[0]}.")
        return found[1]
    return {}


def show_preview(files: Sequence[str], masks: Sequence[PackedMask], findings: Findings) -> None:
    """Record the first few masks, for the import check to show."""
    findings.layout = ["label masks"]
    rows = [
        (file, *mask.size, "  ".join(map(value_text, mask.values.tolist())))
        for file, mask in zip(files[:_PREVIEWED], masks, strict=False)
    ]
    findings.preview = pd.DataFrame(rows, columns=["file", "width", "height", "values"])


def check_colours(
    unknown: Sequence[int], areas: Mapping[int, int], findings: Findings, *, option: str, fate: str
) -> None:
    """Refuse masks with colours that no legend lists, or only warn if those are stray pixels.

    Args:
        unknown: Those colours.
        areas: The number of pixels of every value.
        findings: Where the warning is recorded.
        option: The shell's option that gives the legend.
        fate: What becomes of stray pixels, as the end of a sentence.
    """
    if not unknown:
        return
    pixels = sum(areas[value] for value in unknown)
    share = pixels / sum(areas.values())
    commonest = examples(map(value_text, sorted(unknown, key=lambda value: -areas[value])), 3)
    # Stray pixels have many colours or are few. One colour that recurs is a class, however rare.
    if share > _STRAY_SHARE or max(areas[v] for v in unknown) > _STRAY_SHARE * pixels + 1000:
        raise file_error(
            findings.file,
            f"Its masks are in colour, and no legend names {commonest} ({percent_text(share)} of "
            "the pixels). Give one with lines such as '128,64,128 = road'"
            + option_hint(option, "FILE")
            + ", or put it in the folder as legend.txt.",
        )
    findings.warn(f"No legend names the colours of {counted(pixels, 'pixel')}: {commonest}. {fate}")
