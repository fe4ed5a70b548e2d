"""A stored dataset's samples as a model takes them: Pillow images, texts or rows."""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from slicewise.core.conditions import unknown_column
from slicewise.core.data import Dataset
from slicewise.core.errors import InputError, SlicewiseError
from slicewise.core.facts import facts_of
from slicewise.core.metamorphic.changes import Medium
from slicewise.core.metamorphic.columns import Column, columns_for
from slicewise.core.metamorphic.plan import Plan
from slicewise.core.metamorphic.relation import Step
from slicewise.core.parallel import cached_property
from slicewise.core.readers.images import as_saved
from slicewise.core.readers.metadata import sizes_in


class Inputs:
    def __init__(self, source: Dataset, medium: Medium, column: str | None = None) -> None:
        self.source, self.medium, self._facts = source, medium, facts_of(source)
        self.column = (column or self._facts.text_column) if medium == "text" else None
        self._locators = self._facts.locators if medium == "image" else None
        if medium not in media_of(source) and not self.column:
            raise SlicewiseError(_LACKING[medium])
        if self.column is not None and self.column not in source.metadata:
            raise unknown_column(self.column, list(source.metadata.columns))

    @classmethod
    def of(cls, plan: Plan) -> "Inputs":
        source = facts_of(plan.dataset).source
        assert source is not None
        return cls(source, plan.medium, plan.info["column"])

    def load(self, place: int) -> Any:
        """Raises a SlicewiseError that says why there is no input."""
        return self.decoded(place, self.stored(place))

    def stored(self, place: int) -> bytes:
        """What tells this input from any other. For an image, that is its file."""
        if self._locators is None:
            return json.dumps(self._plain(place)).encode()
        with self._locators.open(place) as stream:
            return stream.read()

    def decoded(self, place: int, stored: bytes) -> Any:
        if self._locators is None:
            return json.loads(stored)
        width, height = self._stated_sizes[place]
        return as_saved(io.BytesIO(stored), labelled_as=(width, height))

    def columns(self, steps: Sequence[Step]) -> dict[str, Column]:
        return columns_for(steps, self._rows) if self.medium == "row" else {}

    def _plain(self, place: int) -> Any:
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
        """Without the ground truth. Whole numbers are given as such."""
        table = features_of(self.source).convert_dtypes().astype(object)
        return list(table.where(table.notna(), None).to_dict("records"))


_LACKING = {
    "image": "These relations change images, and none of the dataset's can be reached. Add them "
    "to it, or add an image source on the Samples screen.",
    "text": "These relations change texts, and no column plainly holds them. Name it (column=).",
    "row": "These relations change a table's rows, and the dataset has no columns of metadata.",
}


def features_of(source: Dataset) -> pd.DataFrame:
    return source.metadata.drop(
        columns=source.shared_info.get("truth_columns", []), errors="ignore"
    )


def media_of(source: Dataset) -> list[Medium]:
    """What its samples can be taken as, the likeliest first."""
    facts = facts_of(source)
    has: dict[Medium, bool] = {
        "image": facts.has_images,
        "text": facts.text_column is not None,
        "row": bool(len(features_of(source).columns)),
    }
    return [medium for medium in has if has[medium]]


def reason_of(error: BaseException) -> str:
    if isinstance(error, InputError):
        return error.problems[0].remedy
    words = str(error) if isinstance(error, SlicewiseError) else f"{type(error).__name__}: {error}"
    return words[:300].encode(errors="replace").decode()


def digest_of(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else json.dumps(part).encode())
    return digest.hexdigest()[:10]


def each_input(
    plan: Plan, steps: Mapping[str, Step], wanted: set[str] | None = None
) -> Iterator[tuple[Any, str, Any]]:
    """Yield a variant, a key and its input or the error in its place, one original at a time."""
    inputs, done = Inputs.of(plan), set[str]()
    loaded: tuple[int, Any] = (-1, None)
    for variant in plan.variants.itertuples():
        for key in (str(variant.before), str(variant.after)):
            if key in done or (wanted is not None and key not in wanted):
                continue
            done.add(key)
            try:
                if loaded[0] != variant.original:
                    loaded = variant.original, planned_input(inputs, variant)  # type: ignore[assignment]
                made = _made(plan, steps, variant, key, loaded[1])
            except SlicewiseError as error:
                made = error
            yield variant, key, made


def planned_input(inputs: Inputs, variant: Any) -> Any:
    stored = inputs.stored(variant.original)
    if digest_of(stored) != variant.digest:
        raise SlicewiseError("Its file has changed since the relations were chosen.")
    return inputs.decoded(variant.original, stored)


def _made(plan: Plan, steps: Mapping[str, Step], variant: Any, key: str, original: Any) -> Any:
    if key == variant.before:
        return original if isinstance(original, str) else original.copy()
    if plan.medium == "image":
        return steps[variant.relation].apply(original, variant.input, {})
    return plan.changed(variant) if plan.medium == "text" else original | plan.changed(variant)
