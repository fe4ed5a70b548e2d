"""Matching a bundle's datasets and models to those here, even if renamed, and adding new ones.

One is known by the time of its making. Failing that it is known by its name, and its time is then
remembered, so that a later renaming on either side does not make two of it.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC
from typing import TypeVar

from sqlmodel import Session, col, select

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.db import bulk, datasets, models
from slicewise.db import tables as t
from slicewise.db.database import added
from slicewise.workspace.catalog.names import numbered
from slicewise.workspace.catalog.renaming import (
    check_can_be_renamed,
    usual_plan_name,
    workflow_dataset,
)
from slicewise.workspace.sharing import contents as c
from slicewise.workspace.sharing.arrival import Arrival, Choices

_Row = TypeVar("_Row", bound=t.KnownElsewhereRow)


def models_here(session: Session, given: Iterable[c.Model]) -> dict[str, t.ModelRow]:
    """Return the model here for each of a bundle's, by its name there. New ones are added.

    One that is here keeps its own name, description and threshold.
    """
    described = {model.name: model for model in given}
    free = {row.name: row for row in session.exec(select(t.ModelRow).order_by(col(t.ModelRow.id)))}
    found: dict[str, t.ModelRow] = {}
    for needs_name, needs_time in ((True, True), (False, True), (True, False)):
        for name, model in described.items():
            rows = [free[name]] if name in free else []
            rows = rows if needs_name else list(free.values())
            rows = _made_with(rows, model) if needs_time else rows
            if rows and name not in found:
                found[name] = free.pop(rows[0].name)
                _remember(found[name], model)
    for name, model in described.items():
        if name not in found:
            unused = next(each for each in numbered(name) if models.find(session, each) is None)
            found[name] = add_model(session, model, unused)
            found[name].created_at = model.created_at
    return found


def add_model(session: Session, given: c.Model, name: str) -> t.ModelRow:
    """Add a model that is described as one of a bundle is."""
    row = t.ModelRow(
        name=name,
        description=given.description,
        attributes=given.metadata,
        threshold=given.threshold,
        archived=given.archived,
    )
    return added(session, row)


class Homes:
    """The dataset here that each of a bundle's is added to.

    Attributes:
        names: The name here of each that has been placed, by its name in the bundle.
    """

    def __init__(self, session: Session, contents: c.Contents, choices: Choices) -> None:
        self._session, self._choices = session, choices
        self._before = list(session.exec(select(t.DatasetRow)))
        unnamed = (each for each in contents.datasets if each.name not in choices.names)
        self._claimed = {row.id: e.name for e in unnamed for row in _made_with(self._before, e)}
        self.names: dict[str, str] = {}

    def place(self, given: c.Dataset) -> Arrival:
        """Find the dataset's home, or make one.

        Raises:
            SlicewiseError: If its name is that of a dataset which it cannot be added to.
        """
        session, source = self._session, _source_in(given, self.names)
        if chosen := self._choices.names.get(given.name):
            if chosen != given.name:
                check_can_be_renamed(given.name, given.task)
            name, row = chosen, datasets.find(session, chosen)
        else:
            name = self._usual_name(given, source)
            row = self._counterpart(given, source) or self._namesake(given, name)
        if row is not None:
            self._check_fit(given, row, source)
        home = row or t.DatasetRow(name=name, task=given.task)
        if row is None:
            home.former_names = [] if chosen else given.former_names
            if not _made_with(self._before, given):  # otherwise it is a second copy
                home.created_at = given.created_at
        _remember(home, given)
        self.names[given.name] = added(session, home).name
        return Arrival(
            session=session, choices=self._choices, given=given, home=home, is_new=row is None
        )

    def _usual_name(self, given: c.Dataset, source: str | None) -> str:
        """A plan that is named after its source is so here too."""
        there = _source_in(given, {})
        if there and source and given.name == usual_plan_name(there):
            return usual_plan_name(source)
        return given.name

    def _counterpart(self, given: c.Dataset, source: str | None) -> t.DatasetRow | None:
        """Of several copies, return the one that has the most of its ground truth."""
        theirs = {*given.versions[-1].after, given.versions[-1].bulk.digest}

        def likeness(row: t.DatasetRow) -> tuple[int, bool]:
            versions = datasets.versions(self._session, row.id)
            ours = {bulk.digest_of(self._session, each.bulk_id) for each in versions}
            return len(ours & theirs), row.name == given.name

        rows = [
            row
            for row in _made_with(self._before, given)
            if row.name not in self.names.values() and self._source_of(row) == source
        ]
        return max(rows, key=likeness, default=None)

    def _namesake(self, given: c.Dataset, name: str) -> t.DatasetRow | None:
        row = datasets.find(self._session, name)
        if "records" in given.versions[-1].bulk.frames:
            known = (workflow_dataset(self._session, n) for n in (name, *given.former_names))
            row = next((each for each in known if each and each.task == given.task), row)
        if row and self._claimed.get(row.id, given.name) != given.name:
            raise self._name_taken(row)
        return row

    def _check_fit(self, given: c.Dataset, row: t.DatasetRow, source: str | None) -> None:
        if row.task != given.task:
            raise SlicewiseError(
                f"The dataset {quoted(row.name)} is for {row.task} here, and for {given.task} "
                "there. " + self._choices.other_name + "."
            )
        if row.name in self.names.values() or self._source_of(row) != source:
            raise self._name_taken(row)

    def _name_taken(self, row: t.DatasetRow) -> SlicewiseError:
        return SlicewiseError(
            f"Another dataset is called {quoted(row.name)} here. " + self._choices.other_name + "."
        )

    def _source_of(self, row: t.DatasetRow) -> str | None:
        newest = datasets.versions(self._session, row.id)[-1]
        source = bulk.info_of(self._session, newest.bulk_id).get("source")
        return source[0] if source else None


def _source_in(given: c.Dataset, names: Mapping[str, str]) -> str | None:
    """Return the name of the dataset that a plan was made from."""
    source = given.versions[-1].bulk.info.get("source")
    return names.get(source[0], source[0]) if source else None


def _made_with(rows: Iterable[_Row], given: c.Model | c.Dataset) -> list[_Row]:
    origin = _origin(given)
    return [row for row in rows if row.created_at == given.created_at or origin in row.origins]


def _remember(row: t.KnownElsewhereRow, given: c.Model | c.Dataset) -> None:
    if not _made_with([row], given):
        row.origins = [*row.origins, _origin(given)]


def _origin(given: c.Model | c.Dataset) -> str:
    return given.created_at.astimezone(UTC).isoformat()
