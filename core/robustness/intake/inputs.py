"""Loading a dataset's samples as a model takes them, and making a plan's changed inputs."""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from slicewise.core.errors import InputError, SlicewiseError
from slicewise.core.model.conditions import unknown_column
from slicewise.core.model.data import Dataset
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.parallel import cached_property
from slicewise.core.readers.columns.metadata import sizes_in
from slicewise.core.readers.images.image_files import as_saved
from slicewise.core.robustness.relations.change_table import Medium
from slicewise.core.robustness.relations.plan import Plan
from slicewise.core.robustness.relations.relation import Step, columns_for
from slicewise.core.robustness.relations.row_changes import Column


class Inputs:
    """Loads a stored dataset's samples by position, as Pillow images, texts or rows (dicts).

    Args:
        source: The dataset.
        medium: The kind of input to load.
        column: For texts, the column of metadata that holds them. By default it is guessed.

    Raises:
        SlicewiseError: If the dataset has no inputs of that kind, or no such column.
    """

    def __init__(self, source: Dataset, medium: Medium, column: str | None = None) -> None:
        self.source, self.medium, self._facts = source, medium, columns_of(source)
        self.column = (column or self._facts.text_column) if medium == "text" else None
        self._locators = self._facts.locators if medium == "image" else None
        if medium not in media_of(source) and not self.column:
            raise SlicewiseError(_LACKING[medium])
        if self.column is not None and self.column not in source.metadata:
            raise unknown_column(self.column, list(source.metadata.columns))

    @classmethod
    def of(cls, plan: Plan) -> "Inputs":
        """Return the loader of a plan's original inputs."""
        source = columns_of(plan.dataset).source
        assert source is not None
        return cls(source, plan.medium, plan.info["column"])

    def load(self, place: int) -> Any:
        """Return the input at a position in the dataset.

        Raises:
            SlicewiseError: If it is missing or cannot be read.
        """
        return self.decoded(place, self.stored(place))

    def stored(self, place: int) -> bytes:
        """Return the bytes that identify an input: an image's file, or a text or row as JSON."""
        if self._locators is None:
            return json.dumps(self._plain(place)).encode()
        with self._locators.open(place) as stream:
            return stream.read()

    def decoded(self, place: int, stored: bytes) -> Any:
        """Return the input at a position, given the bytes that `stored` returned for it."""
        if self._locators is None:
            return json.loads(stored)
        width, height = self._stated_sizes[place]
        return as_saved(io.BytesIO(stored), labelled_as=(width, height))

    def columns(self, steps: Sequence[Step]) -> dict[str, Column]:
        """Return the columns that the steps need to change rows. Empty for images and texts."""
        return columns_for(steps, self._rows) if self.medium == "row" else {}

    def _plain(self, place: int) -> Any:
        """Return the row or the text at a position."""
        if self.column is None:
            return self._rows[place]
        if pd.isna(text := self.source.metadata[self.column].iloc[place]):
            raise SlicewiseError("It has no text.")
        return str(text)

    @cached_property
    def _stated_sizes(self) -> Any:
        return sizes_in(self.source.metadata)

    @cached_property
    def _rows(self) -> list[Mapping[Any, Any]]:
        """Each sample's features as a dict, with whole numbers as ints and None for gaps."""
        table = features_of(self.source).convert_dtypes().astype(object)
        return list(table.where(table.notna(), None).to_dict("records"))


_LACKING = {
    "image": "These relations change images, and none of the dataset's can be reached. Add them "
    "to it, or add an image source on the Samples screen.",
    "text": "These relations change texts, and no column plainly holds them. Name it (column=).",
    "row": "These relations change a table's rows, and the dataset has no columns of metadata.",
}


def features_of(source: Dataset) -> pd.DataFrame:
    """Return a dataset's metadata without the columns that repeat its ground truth."""
    truth_columns = source.shared_info.get("truth_columns", [])
    return source.metadata.drop(columns=truth_columns, errors="ignore")


def media_of(source: Dataset) -> list[Medium]:
    """Return the kinds of input that a dataset's samples can be loaded as, the likeliest first."""
    facts = columns_of(source)
    has: dict[Medium, bool] = {
        "image": facts.has_images,
        "text": facts.text_column is not None,
        "row": bool(len(features_of(source).columns)),
    }
    return [medium for medium in has if has[medium]]


def reason_of(error: BaseException) -> str:
    """Return a short description of an error, to store with an input that was left out."""
    if isinstance(error, InputError):
        return error.problems[0].remedy
    words = str(error) if isinstance(error, SlicewiseError) else f"{type(error).__name__}: {error}"
    return words[:300].encode(errors="replace").decode()


def digest_of(*parts: Any) -> str:
    """Return a hash of ten hex digits. Each part is bytes, or can be written as JSON."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else json.dumps(part).encode())
    return digest.hexdigest()[:10]


def each_input(
    plan: Plan, steps: Mapping[str, Step], wanted: set[str] | None = None
) -> Iterator[tuple[Any, str, Any]]:
    """Yield each distinct original and changed input of a plan, with one original in memory.

    Args:
        plan: The variants.
        steps: The steps by name, with the user's own functions.
        wanted: The keys of the inputs to make, or None for all.

    Yields:
        A row of `plan.variants`, an input's key, and that input. If the input could not be made, a
        `SlicewiseError` takes its place.
    """
    inputs, done = Inputs.of(plan), set[str]()
    loaded_place: object = None
    original = None
    for variant in plan.variants.itertuples():
        for key in (str(variant.before), str(variant.after)):
            if key in done or (wanted is not None and key not in wanted):
                continue
            done.add(key)
            try:
                if loaded_place != variant.original:
                    original = planned_input(inputs, variant)
                    loaded_place = variant.original
                made = _input_for_key(plan, steps, variant, key, original)
            except SlicewiseError as error:
                made = error
            yield variant, key, made


def planned_input(inputs: Inputs, variant: Any) -> Any:
    """Return the original input of a row of `Plan.variants`.

    Raises:
        SlicewiseError: If it cannot be read, or has changed since the plan was made.
    """
    stored = inputs.stored(variant.original)
    if digest_of(stored) != variant.digest:
        raise SlicewiseError("Its file has changed since the relations were chosen.")
    return inputs.decoded(variant.original, stored)


def _input_for_key(
    plan: Plan, steps: Mapping[str, Step], variant: Any, key: str, original: Any
) -> Any:
    """Return the variant's input that has this key: a copy of the original, or the changed one."""
    if key == variant.before:
        return original if isinstance(original, str) else original.copy()
    if plan.medium == "image":
        return steps[variant.relation].apply(original, variant.input, {})
    return plan.changed(variant) if plan.medium == "text" else original | plan.changed(variant)
