"""Finding the test cases that do not check what they were written to check, as after a typo."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

import pandas as pd

from slicewise.core.arrays import is_among
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import (
    AllOf,
    AnyOf,
    Between,
    Condition,
    Contains,
    Listed,
    OneOf,
    Region,
    atoms,
    numbers_in,
)
from slicewise.core.model.data import Dataset
from slicewise.core.model.dataset_columns import DatasetColumns, Rows, columns_of
from slicewise.core.model.notes import CASE_DOUBT, doubt
from slicewise.core.phrases import counted, examples, quoted

_MOST_VALUES_CHECKED = 50


def notes_on_cases(dataset: Dataset, cases: Mapping[str, Condition]) -> Iterator[str]:
    """Yield a note for each test case that does not check what it was written to check."""
    for name, condition in cases.items():
        if finding := fault_of_case(dataset, name, condition):
            remedy = "Correct the data or the test case, or take that out of the rules."
            yield doubt(f"{CASE_DOUBT}{name}", finding, remedy)
        elif lost := _lost_objects(columns_of(dataset), condition):
            yield (
                f"The test case {quoted(name)} lists {counted(lost, 'item')} that the ground truth "
                "has since lost or corrected, and no longer checks them."
            )


def fault_of_case(dataset: Dataset, name: str, condition: Condition) -> str | None:
    """Return a sentence on why a test case cannot be relied on in a dataset, if it cannot."""
    facts, case = columns_of(dataset), f"test case {quoted(name)}"
    try:
        is_met = bool(len(facts.meeting(condition)))
    except SlicewiseError as error:
        return f"The {case} cannot be applied. " + error.message
    if unknown := unknown_samples(facts, condition):
        return f"The {case} lists samples that the dataset lacks: {examples(unknown)}."
    if not is_met:
        return f"Nothing meets the {case}: {condition}."
    if ranges := _words_in_ranges(facts, condition):
        column, words = next(iter(ranges.items()))
        return f"The {case} takes a range of {quoted(column)}, which has {examples(words)}."
    for region in (atom for atom in atoms(condition) if isinstance(atom, Region)):
        if facts.clusters.taken_in(region) is None:
            now = "there are none here" if facts.embeddings is None else "these are another model's"
            return (
                f"The {case} takes in new samples by their embeddings, and {now}, so it holds only "
                "the members that it was saved with."
            )
    if _is_compound(condition) and (values := _unknown_values(facts, condition)):
        return f"The {case} names what nothing has: {examples(map(str, values))}."
    return None


def _is_compound(condition: Condition) -> bool:
    """Return whether a condition can still be met if one of its values is misspelt."""
    if isinstance(condition, AllOf):
        return any(map(_is_compound, condition.parts))
    if isinstance(condition, OneOf):
        return condition.negate or len(condition.values) > 1
    if isinstance(condition, Contains):
        return len(condition.words) > 1 and not condition.negate
    return isinstance(condition, AnyOf)


def unknown_samples(facts: DatasetColumns, condition: Condition) -> list[str]:
    """Return the sample ids that a condition lists and this dataset lacks."""
    lists = (a for a in atoms(condition) if isinstance(a, Listed) and a.objects is None)
    listed = pd.Index([each for atom in lists for each in atom.samples], dtype="str")
    if listed.empty:  # looking among the ids would first hash them all
        return []
    return list(listed[~is_among(listed, facts.ids)].unique())


def _lost_objects(facts: DatasetColumns, condition: Condition) -> int:
    """Return the number of objects that a condition lists and this dataset lacks."""
    lists = (a.objects for a in atoms(condition) if isinstance(a, Listed) and a.objects)
    return sum(len(set(objects) - set(facts.object_keys)) for objects in lists)


def _words_in_ranges(facts: DatasetColumns, condition: Condition) -> dict[str, list[str]]:
    """Return the values that are not numbers, for each column that has a range condition."""
    found = {}
    for atom in atoms(condition):
        if not isinstance(atom, Between) or atom.is_of_dates:
            continue
        table = facts.objects.table if facts.objects else None
        rows = Rows(facts, table if facts.is_of_objects(atom.column) else None)
        cells = rows.column(atom.column)
        if cells is not None and not pd.api.types.is_numeric_dtype(cells):
            words = cells[numbers_in(cells).isna()].dropna().unique()
            found[atom.column] = list(map(str, words))
    return {column: words for column, words in found.items() if words}


def _unknown_values(facts: DatasetColumns, condition: Condition) -> list[OneOf | Contains]:
    """Return a condition for each value or word that a condition names and nothing has.

    Such a value may be a typo. Only the first 50 values are checked.
    """
    lists = (atom for atom in atoms(condition) if isinstance(atom, OneOf))
    named = (OneOf(atom.column, [value]) for atom in lists for value in atom.values)
    texts = (atom for atom in atoms(condition) if isinstance(atom, Contains))
    words = (Contains(atom.column, [word]) for atom in texts for word in atom.words)
    every: Iterable[OneOf | Contains] = chain(named, words)
    return [each for each in islice(every, _MOST_VALUES_CHECKED) if not len(facts.meeting(each))]
