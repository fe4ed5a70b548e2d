"""What test cases and test suites share: a name, and numbered versions in the workspace."""

import warnings
from typing import Any, ClassVar, Self

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.sdk.current import current_workspace
from slicewise.sdk.sending import fetch, fetch_if_new, stored_names
from slicewise.sdk.workflows import Workflow
from slicewise.workspace.catalog.names import checked_name
from slicewise.workspace.catalog.sdk_datasets import SdkDataset


class Versioned:
    """The base of test cases and suites, which have a name and numbered versions.

    One that has never had any contents is at version 0, and is not stored yet.
    """

    __test__ = False
    workflow: ClassVar[Workflow]
    _noun: ClassVar[str]
    _record: Any

    def __init__(self, name: str, version: int | None) -> None:
        self.name, self._workspace = checked_name(name, self._noun), current_workspace()
        if isinstance(version, str) and version.isdecimal():  # as from an environment variable
            version = int(version)
        fetch_if_new(self._workspace, self.workflow)
        self._record = next(
            filter(None, (self._find(each, version) for each in self._homes())), None
        )
        self._description = ""
        if version is not None and self._record is None:
            raise SlicewiseError(f"The {self._noun} {quoted(self.name)} has no version {version}.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, version={self.version})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Versioned) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def version(self) -> int:
        """The version number, from 1. It is 0 if nothing is stored yet."""
        return self._record.version if self._record else 0

    @property
    def description(self) -> str:
        """The description of this version."""
        return self._record.description if self._record else self._description

    @classmethod
    def load(cls, name: str, version: int | None = None) -> Self:
        """Load a stored test case or suite.

        Args:
            name: Its name.
            version: The version to load. By default, the newest.

        Raises:
            SlicewiseError: If there is none with that name or version.
        """
        fetch(current_workspace(), cls.workflow, may_clash=True)
        if not (found := cls(name, version)).version:
            raise SlicewiseError(
                f"{cls.workflow.name} has no {cls._noun} {quoted(name)}. Create it."
            )
        return found

    load_by_name = load

    @classmethod
    def _refuse_if_taken(cls, name: str) -> None:
        if cls(name, None).version:
            raise SlicewiseError(
                f"There is a {cls._noun} {quoted(name)} already. Load it, or edit it."
            )

    @property
    def _identity(self) -> tuple[object, ...]:
        return self.workflow.name, self._noun, self.name, self.version

    def _homes(self) -> list[SdkDataset]:
        """Return the datasets in which this workflow's test cases and suites may be stored."""
        names = stored_names(self._workspace, self.workflow).values()
        return [SdkDataset(self._workspace, name) for name in names]

    @property
    def _home(self) -> SdkDataset:
        name = self._workspace.datasets.current_name(self._record.dataset)
        return SdkDataset(self._workspace, name)

    def _find(self, home: SdkDataset, version: int | None) -> Any:
        raise NotImplementedError

    def _catch_up(self) -> None:
        """Move to the newest stored version, so that an edit does not undo someone else's."""
        self._record = self._stored(None)

    def _stored(self, version: int | None) -> Any:
        """Return the record of this version from the first dataset that has it, or None."""
        for home in self._homes():
            if record := self._find(home, version):
                return record
        return None

    def _warn_not_changed(self) -> None:
        warnings.warn(
            f"The {self._noun} {quoted(self.name)} exists with other contents, and was left as it "
            "is. Give reset=True to replace them.",
            stacklevel=3,
        )
