"""Evidence that two runs were judged by the same evaluator, when that is a user's own code.

Only a test in Python has that code. So a test also judges other models' stored inferences, and its
runs keep the results. A comparison then scores both runs by that one evaluator.
"""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct

from slicewise.core.arrays import Bools, is_among
from slicewise.core.model.data import Dataset, Inferences
from slicewise.core.model.notes import Note

Slices = dict[str, dict[str, Any]]  # as `Reported.slices`

ANSWER_COLUMNS = ["inference", "before", "after"]  # what the model said, or its hash
TRUTH_COLUMN = "truth"  # the hash of the ground truth that a result was judged against
_SHOWN_COLUMNS = ["answer", "picture"]
_ROUNDING = 1e-6  # relative; another machine may round single precision otherwise


class Rejudged(Struct, kw_only=True, omit_defaults=True):
    """What an evaluator made of one model's stored inferences.

    Attributes:
        ids: The samples whose results are not the stored ones.
        results: Their new results, by column.
        reported: The figures of the test cases and the suite, in each configuration.
        changed: How many samples got another result though their ground truth is the same.
        changed_elsewhere: The same for a further model, which was once judged like this one.
        is_retested: Whether the model has a later run that has the new results.
    """

    ids: list[str] = []
    results: dict[str, list[Any]] = {}
    reported: list[Slices] = []
    changed: int = 0
    changed_elsewhere: int = 0
    is_retested: bool = False

    @property
    def shows_no_change(self) -> bool:
        """Whether nothing suggests that the evaluator has changed."""
        return not (self.changed or self.changed_elsewhere)

    def applied_to(self, table: pd.DataFrame, among: pd.Index) -> pd.DataFrame:
        """Return a model's table of results, with the new ones for the samples `among`."""
        ids = pd.Index(self.ids, dtype="str")
        kinds = {
            name: table.dtypes.get(name, "str" if isinstance(values[0], str) else np.float64)
            for name, values in self.results.items()
        }
        new = table.loc[ids].assign(
            **{name: pd.Series(self.results[name], ids, kind) for name, kind in kinds.items()}
        )
        new = new[is_among(ids, among)]
        return pd.concat([table.drop(index=new.index), new])


class Evidence(Struct, kw_only=True):
    """What one test's evaluator made of other models, on the samples that it was testing.

    Attributes:
        covered: A bit for each row of the tested model's results, as hexadecimal digits.
        samples: The `samples_digest` of those that are covered.
        unsteady: The metrics that came out differently when the same was judged twice.
        models: By the `results_digest` that each had on the covered samples.
    """

    covered: str
    samples: str
    unsteady: list[str]
    models: dict[str, Rejudged]

    def covered_ids(self, own: pd.DataFrame) -> pd.Index:
        """Return the covered samples' ids, given the results of the run with this evidence."""
        bits = np.frombuffer(bytes.fromhex(self.covered), np.uint8)
        return own.index[np.unpackbits(bits, count=len(own)).astype(bool)]


def is_about_evaluator(doubt: Note) -> bool:
    """Whether a doubt concerns how a user's code judged a run, and not how a file was read."""
    return doubt.key.split("-")[0] == "evaluator"


def coverage(own: pd.DataFrame, ids: pd.Index) -> str:
    """Return `Evidence.covered` for some of the samples in a table of results."""
    return np.packbits(is_among(own.index, ids)).tobytes().hex()


def results_table(inferences: Inferences) -> pd.DataFrame:
    """Return each answered sample's inference and results, by its id."""
    rows = inferences.rows
    return rows.drop(columns="sample").set_axis(inferences.ids[rows["sample"].to_numpy()])


def results_in(table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of a results table that come from judging, without the model's answers."""
    return table.drop(columns=[*ANSWER_COLUMNS, *_SHOWN_COLUMNS], errors="ignore")


def results_digest(table: pd.DataFrame, ids: pd.Index) -> str:
    """Hash a model's inferences and results on some samples. It is the same in any workspace."""
    return _digest(table.drop(columns=_SHOWN_COLUMNS, errors="ignore"), ids)


def answers_digest(table: pd.DataFrame, ids: pd.Index) -> str:
    """Hash a model's inferences on some samples, however they were judged."""
    return _digest(table.filter(ANSWER_COLUMNS), ids)


def samples_digest(dataset: Dataset, ids: pd.Index) -> str:
    """Hash some samples with their metadata, which an evaluator is given and may go by."""
    if dataset.records is None:
        return ""
    return _digest(dataset.records[["sample"]].set_axis(dataset.ids), ids)


def _digest(table: pd.DataFrame, ids: pd.Index) -> str:
    names = sorted(table.columns)
    rows = pd.util.hash_pandas_object(table.loc[is_among(table.index, ids), names])
    return hashlib.sha256(f"{names} {int(rows.to_numpy().sum())}".encode()).hexdigest()[:16]


def differences(old: pd.DataFrame, new: pd.DataFrame, *, exact: bool = False) -> pd.DataFrame:
    """Mark the results in `new` that are not those in `old`, in the columns that both have.

    >>> old, new = pd.DataFrame({"error": [1, 2, None]}), pd.DataFrame({"error": [1, 3, None]})
    >>> differences(old, new)["error"].tolist()
    [False, True, False]
    """
    old = old.loc[new.index]
    shared = (name for name in results_in(new).columns if name in old)
    marks = {name: _differs(old[name], new[name], 0 if exact else _ROUNDING) for name in shared}
    return pd.DataFrame(marks, index=new.index)


def _differs(old: pd.Series, new: pd.Series, rounding: float) -> Bools:
    if pd.api.types.is_float_dtype(new):
        return ~np.isclose(old, new, rtol=rounding, atol=rounding**2, equal_nan=True)
    return ((old != new) & (old.notna() | new.notna())).to_numpy(dtype=bool)


def count_changed(old: pd.DataFrame, new: pd.DataFrame, unsteady: Collection[str] = ()) -> int:
    """Count the samples whose results differ between two tables.

    Samples whose ground truth was corrected are ignored, and so are the `unsteady` metrics, which
    vary by chance.
    """
    marks = differences(old, new).drop(columns=list(unsteady), errors="ignore")
    if TRUTH_COLUMN in marks:
        marks = marks[~marks[TRUTH_COLUMN]]
    return int(marks.any(axis=1).sum())


def changed_figures(old: Mapping[str, Any], new: Mapping[str, Any]) -> set[str]:
    """Name the metrics that were reported twice for the same samples, with different values."""
    return {
        key
        for name in old.keys() & new.keys()
        if old[name]["of"] == new[name]["of"]
        for key in old[name]["values"].keys() & new[name]["values"].keys()
        if not _is_same_figure(old[name]["values"][key], new[name]["values"][key])
    }


def _is_same_figure(old: Any, new: Any) -> bool:
    if isinstance(old, float) and isinstance(new, float):
        return bool(np.isclose(old, new, rtol=_ROUNDING, atol=_ROUNDING**2))
    return bool(old == new)
