"""Finding the columns of text in models' files that hold their answers, and not their inputs."""

from collections.abc import Sequence

import pandas as pd

from slicewise.core.intake.file_reading import FileReading
from slicewise.core.model.texts.inputs import could_be_an_answer
from slicewise.core.readers.columns.metadata import metadata_frame

_ROWS_PROBED = 200
_LEAST_DIFFERING = 0.05  # of the samples; fewer may be corrections to the inputs


def answer_texts(metadata: pd.DataFrame, readings: Sequence[FileReading]) -> list[str]:
    """Return the columns that look like input texts, and that differ between the models' files.

    The words of an answer tell whether it is right. A search of them would find a regression
    between any two models that make different mistakes.

    Args:
        metadata: The samples' metadata, with the columns that the models' files added.
        readings: All the files. A column that is also in a file of no model is never returned.
    """
    of_models = [each for each in readings if each.model is not None]
    if len({each.model for each in of_models}) < 2:
        return []
    others = (each.findings.table for each in readings if not each.findings.of_model)
    declared = {name for table in others if table is not None for name in table.columns}
    return [
        name
        for name in map(str, metadata.columns)
        if name not in declared
        and could_be_an_answer(metadata[name])
        and any(_differs(metadata[name], each) for each in of_models)
    ]


def _differs(known: pd.Series, reading: FileReading) -> bool:
    """Return whether a file has other texts in a column, beyond case, punctuation and a cut end."""
    name, table, places = str(known.name), reading.findings.table, reading.findings.places
    if table is None or places is None or name not in table.columns:
        return False
    own = metadata_frame(table, [name], places, len(known), as_text=[name])[name]
    both = pd.DataFrame({"known": known, "own": own}).dropna()
    probed = both.iloc[:: len(both) // _ROWS_PROBED + 1].map(_letters).to_numpy()
    differing = sum(not (a.startswith(b) or b.startswith(a)) for a, b in probed)
    return differing > _LEAST_DIFFERING * len(probed)


def _letters(text: object) -> str:
    return "".join(filter(str.isalnum, str(text).casefold()))
