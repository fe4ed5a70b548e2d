"""`workspace.models`: registering, editing and archiving models."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import ModelRecord
from slicewise.core.model.settings import check_threshold
from slicewise.core.phrases import quoted
from slicewise.db import models, revisions
from slicewise.db.database import added
from slicewise.db.tables import ModelRow
from slicewise.db.tags import tags_in, with_tags
from slicewise.workspace.catalog.names import checked_name, checked_tags
from slicewise.workspace.releases.production import check_not_in_production
from slicewise.workspace.storage import Storage

_UNCHANGED: Any = ...


class Models:
    """The registered models. Naming an unknown one raises `SlicewiseError`."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def all(self, *, archived: bool = False) -> list[ModelRecord]:
        """Return the models, oldest first. With `archived`, the archived ones are included."""
        with self._storage.reading() as session:
            return [model for model in models.every(session) if archived or not model.archived]

    def get(self, name: str) -> ModelRecord:
        """Return the model with this name."""
        with self._storage.reading() as session:
            return models.record(models.named(session, name))

    def register(
        self,
        name: str,
        *,
        description: str = "",
        metadata: Mapping[str, Any] | None = None,
        threshold: float | None = None,
        tags: Iterable[str] = (),
    ) -> ModelRecord:
        """Register a new model, and return its record.

        Args:
            name: A name that no other model has.
            description: Free text about the model.
            metadata: Further facts about it, as plain JSON.
            threshold: The score threshold that it is deployed with.
            tags: Words to find it by.

        Raises:
            SlicewiseError: If the name is taken, or an argument is invalid.
        """
        row = ModelRow(name=checked_name(name, "model"))
        _describe(row, description, metadata or {}, threshold, tags)
        with self._storage.writing() as session:
            if earlier := models.find(session, row.name):
                raise _taken(earlier)
            return models.record(added(session, row))

    def edit(
        self,
        model: str,
        *,
        name: str = _UNCHANGED,
        description: str = _UNCHANGED,
        metadata: Mapping[str, Any] = _UNCHANGED,
        threshold: float | None = _UNCHANGED,
        tags: Iterable[str] = _UNCHANGED,
    ) -> ModelRecord:
        """Change the given fields of a model, and return its new record.

        A field that is left out stays as it is. Earlier runs keep the threshold that they were made
        with.

        Args:
            model: The model's current name.
            name: Its new name.
            description: Its new description.
            metadata: Plain JSON that replaces all of its metadata.
            threshold: The threshold that it is deployed with, or None for no set threshold.
            tags: The tags that replace its own.

        Raises:
            SlicewiseError: If the name is taken, or the model is in production and its threshold
                would change. Only a recorded decision can change that.
        """
        if threshold is not _UNCHANGED and threshold != self.get(model).threshold:
            self.check_threshold(model, threshold)
        with self._storage.writing() as session:
            row = models.named(session, model)
            if name is not _UNCHANGED:
                name = checked_name(name, "model")
                if (other := models.find(session, name)) and other is not row:
                    raise _taken(other)
                row.name = name
            _describe(
                row,
                row.description if description is _UNCHANGED else description,
                row.attributes if metadata is _UNCHANGED else metadata,
                row.threshold if threshold is _UNCHANGED else threshold,
                tags_in(row.attributes) if tags is _UNCHANGED else tags,
            )
            return models.record(row)

    def check_threshold(self, model: str, threshold: float | None) -> None:
        """Check that a model may be given this threshold without a release decision.

        Raises:
            SlicewiseError: If the model is in production with another threshold.
        """
        check_not_in_production(self._storage, model, threshold)

    def archive(self, name: str, archived: bool = True) -> None:
        """Hide a model from the lists, or show it again. Its inferences and runs are kept.

        Args:
            name: The model's name.
            archived: True to hide it, or False to show it again.
        """
        with self._storage.writing() as session:
            models.named(session, name).archived = archived

    def uploads(self) -> pd.DataFrame:
        """Return a table with one row for each upload of inferences, oldest first."""
        with self._storage.reading() as session:
            rows = [
                (r.model, r.dataset, r.revision, r.samples, ", ".join(r.files), r.created_at)
                for r in revisions.every(session)
            ]
        columns = ["model", "dataset", "revision", "samples", "file", "created_at"]
        return pd.DataFrame(rows, columns=columns)


def _describe(
    row: ModelRow,
    description: str,
    metadata: Mapping[str, Any],
    threshold: float | None,
    tags: Iterable[str],
) -> None:
    """Validate a model's description, metadata, threshold and tags, and set them on its row."""
    check_threshold(threshold)
    try:
        plain = json.loads(json.dumps(dict(metadata), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise SlicewiseError(f"A model's metadata must be plain JSON: {error}.") from None
    row.attributes = with_tags(plain, checked_tags(tags))
    row.description, row.threshold = description, threshold


def _taken(row: ModelRow) -> SlicewiseError:
    state = "an archived" if row.archived else "a"
    return SlicewiseError(
        f"There is {state} model {quoted(row.name)} already. Choose another name."
    )
