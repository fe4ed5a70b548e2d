"""What `--wrong-labels` adds to the output of `evaluate` and `compare`."""

from typing import Any

import pandas as pd

from slicewise.cli.printing import print_table, say
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.labels.wrong_labels import BY_DUPLICATE, BY_MODELS
from slicewise.core.phrases import shortened

_MOST_ROWS, _LONGEST_TEXT = 10, 50


def as_json(result: Evaluation | Comparison) -> dict[str, Any]:
    """Return every suspect label, and what the verdict would be without their samples."""
    found = result.wrong_labels
    return found.to_dict() | {"what_if": result.what_if_without(found.ids).to_dict()}


def show(result: Evaluation | Comparison) -> None:
    """Print the likeliest wrong labels of each kind, and whether the verdict rests on them."""
    found = result.wrong_labels
    say("Likely wrong labels", "bold")
    say(found.on_models)
    _print_first(found.table[found.table["evidence"] == BY_MODELS], {"suggested": "Answer"})
    say(found.on_duplicates)
    duplicates = found.table[found.table["evidence"] == BY_DUPLICATE]
    _print_first(duplicates, {"duplicate": "Duplicate", "suggested": "Its label"})
    if found.ids:
        say(f"What if they were left out? {result.what_if_without(found.ids).sentence}")


def _print_first(rows: pd.DataFrame, further_columns: dict[str, str]) -> None:
    headers = {"id": "Sample", "label": "Label", **further_columns}
    cells = rows[list(headers)].head(_MOST_ROWS).map(shortened, most=_LONGEST_TEXT)
    print_table(list(headers.values()), cells.to_numpy().tolist(), words=len(headers))
    if len(rows) > _MOST_ROWS:
        say(f"These are the first {_MOST_ROWS}. With --json, all are listed.")
