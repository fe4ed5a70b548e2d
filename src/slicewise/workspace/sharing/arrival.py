"""One bundle on its way into a workspace: what its sender chose, and what comes of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlmodel import Session

from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset
from slicewise.db import tables as t
from slicewise.db.database import added
from slicewise.workspace.sharing import contents as c

_Dated = TypeVar("_Dated", bound=t.DatedRow)
Build = Callable[[dict[str, tuple[str, str]]], Dataset]  # from each id's sample and ground truth


class OvertakenError(SlicewiseError):
    """Someone else was first, so what was sent must be made again from what is here now."""


class ClashError(SlicewiseError):
    """Both sides have changed the same thing, each in its own way."""


@dataclass(frozen=True, kw_only=True)
class Choices:
    replace: bool = False  # its ground truth, inferences and rules take the place of others
    renumber: bool = False  # a model whose name has other inferences becomes "name (2)"
    on_newest: bool = False  # its inferences were made from the newest here, or are refused
    keep_ids: bool = False  # of runs, for an empty workspace that stands in for a server
    is_push: bool = False
    sender: str | None = None  # the name of the token that it came with
    names: Mapping[str, str] = field(default_factory=dict)  # for its datasets, by their own
    build: Build | None = None  # only a workflow can make a dataset of the samples of both sides

    @property
    def keeps_rules(self) -> bool:
        """Whether it comes to a server, and is not confirmed to loosen the rules there."""
        return (self.is_push or self.sender is not None) and not self.replace

    @property
    def other_name(self) -> str:
        """The remedy for a dataset whose name is taken, as the start of a sentence."""
        if self.is_push:
            return "Store yours under another name" + option_hint("--dataset")
        return "Import it under another name" + option_hint("--name")


@dataclass(kw_only=True)
class Merged:
    """What adding a bundle changed in a workspace.

    Attributes:
        runs: The id of each of its runs here, by the id that the run had where it came from.
        changes: A sentence for each thing that is in force now and was not before.
        new_runs: The number of runs that were not here before.
        notes: Remarks on anything that the sender may not expect.
    """

    runs: dict[int, int] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    new_runs: int = 0
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """One dataset of a bundle, and the dataset here that it is added to."""

    session: Session
    choices: Choices
    given: c.Dataset
    home: t.DatasetRow
    is_new: bool
    changes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, table: type[_Dated], given: Any, copied: str, **more: Any) -> _Dated:
        """Insert a row of this dataset, with the fields of `given` that `copied` names."""
        fields: c.Json = c.fields_of(given, copied) | more | {"dataset_id": self.home.id}
        return added(self.session, table(**fields))
