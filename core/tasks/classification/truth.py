"""Reading a classifier's ground truth."""

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, DatasetInfo
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.labels import (
    Classes,
    distinct,
    in_natural_order,
    label_key,
    translated,
)
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    REFERENCE_NAMES,
    TRUTH_NAMES,
    choose_column,
    listing,
)
from slicewise.core.readers.columns.samples import read_samples
from slicewise.core.readers.columns.unlabelled_rows import without_unlabelled
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload

_OPPOSITES = {"1": "0", "yes": "no", "positive": "negative", "pos": "neg", "y": "n", "t": "f"}
_NEGATIONS = ("not", "non", "no")


def read_truth(upload: Upload, findings: Findings) -> Dataset:
    """Read each sample's true label from a table, leaving out the rows that have none.

    Args:
        upload: The file, and the options for reading it.
        findings: Receives notes and problems.

    Raises:
        InputError: If no column holds labels, or the chosen positive class does not fit them.
    """
    table, ids = read_samples(upload, findings)
    column = choose_column(
        table, upload, findings, "truth", (*TRUTH_NAMES, *LABEL_NAMES, REFERENCE_NAMES)
    )
    if column is None:
        raise file_error(
            table.file,
            "No column holds the ground truth. Give a file that does"
            + option_hint("--truth")
            + ", or choose the column"
            + option_hint("--column", "truth=NAME")
            + f". {listing(table)}",
        )
    spellings, cells = distinct(table.text(column))
    spellings = _with_gaps_emptied(spellings)
    if not findings.truth_from_inferences:  # there, the mapping is meant for the predictions
        spellings = [translated(label, upload) for label in spellings]
    seen = Classes()
    codes = seen.codes(spellings, findings)[cells]
    is_unlabelled = codes < 0
    if len(seen) < 2:  # beside one label, an empty cell may well mean the other class
        remedy = "Give the sample its true label, or remove the row."
        table.flag(findings, is_unlabelled, column, remedy)
    if not seen.names:
        findings.stop_if_flagged()
    codes = np.maximum(codes, 0)  # a stand-in, until those rows are left out

    names = in_natural_order(_with_opposite(seen.names))
    labels = pd.Categorical.from_codes(Classes(names).codes(seen.names)[codes], pd.Index(names))
    info = DatasetInfo(
        id_column=findings.roles.get("id"),
        truth_columns=[column],  # kept among the metadata, to slice by
        classes=names,
        positive=chosen_positive(upload, names) or obvious_positive(names),
    )
    dataset = Dataset(
        task="classification",
        ids=ids,
        metadata=pd.DataFrame({column: pd.array(names, dtype="str").take(labels.codes)}),
        truth=pd.DataFrame({"sample": np.arange(len(ids), dtype=np.int32), "label": labels}),
        info=dict(info),
    )
    if findings.faults:
        return dataset
    return without_unlabelled(dataset, is_unlabelled, column, findings)


def _with_gaps_emptied(spellings: list[str]) -> list[str]:
    """Blank out marks such as `NA` among two or more class numbers, but not among words."""
    read = parse_numbers(pa.array(spellings, pa.large_string()))
    is_gap = np.isnan(read.values)
    if read.bad.any() or (~is_gap).sum() < 2:
        return spellings
    return ["" if gap else label for label, gap in zip(spellings, is_gap, strict=True)]


def _with_opposite(names: list[str]) -> list[str]:
    """Add the opposite of a lone class such as 1 or yes, so that the task is still binary."""
    both_ways = _OPPOSITES | {no: yes for yes, no in _OPPOSITES.items()}
    opposite = both_ways.get(label_key(names[0])) if len(names) == 1 else None
    return names if opposite is None else [*names, opposite]


def chosen_positive(upload: Upload, names: list[str]) -> str | None:
    """Return the positive class that the user chose, as spelt in `names`, or None.

    Raises:
        InputError: If it is not one of exactly two classes.
    """
    if upload.positive is None:
        return None
    code = Classes(names).find(upload.positive)
    if code is None or len(names) != 2:
        raise file_error(
            upload.source.name,
            f"{quoted(upload.positive)} cannot be the positive class. It must be one of exactly "
            f"two classes, and the ground truth has {examples(names)}.",
        )
    return names[code]


def obvious_positive(names: list[str]) -> str | None:
    """Return the positive one of two classes if their names make it obvious, or else None."""
    if len(names) != 2:
        return None
    for name, other in (names, names[::-1]):
        key, other_key = label_key(name), label_key(other)
        negated = {f"{word}{gap}{key}" for word in _NEGATIONS for gap in ("", " ", "_", "-")}
        if other_key in {_OPPOSITES.get(key), *negated} or (key, other_key) == ("1", "-1"):
            return name
    return None
