"""`workspace.bundles`: one file that carries data between workspaces, and to a server."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import filterfalse
from pathlib import Path
from typing import IO

from slicewise.core.errors import SlicewiseError, unwritable
from slicewise.core.messages import option_hint
from slicewise.core.phrases import examples
from slicewise.db.disk import written_whole
from slicewise.workspace.catalog.datasets import Datasets
from slicewise.workspace.catalog.names import checked_name
from slicewise.workspace.sharing.merging import Choices, Merged, Merger
from slicewise.workspace.sharing.reading import Bundle, contents_of
from slicewise.workspace.sharing.writing import Wanted, Writer
from slicewise.workspace.storage import Storage

_File = str | os.PathLike[str] | IO[bytes]


class Bundles:
    """Exports data to a bundle file, and imports it from one."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def export(self, file: str | os.PathLike[str], datasets: Sequence[str] = ()) -> None:
        """Write datasets to a bundle, with their inferences, suites, runs and decisions.

        Args:
            file: The path of the new file.
            datasets: The datasets' names. By default, all.

        Raises:
            SlicewiseError: If a dataset is unknown, or the file exists or cannot be written.
        """
        pieces, target = self.stream(self.select_datasets(datasets)), Path(file).expanduser()
        if os.path.lexists(target):
            raise SlicewiseError(f"{target} is there already. Name a new file.")
        try:
            with written_whole(target) as part, part.open("wb") as stream:
                stream.writelines(pieces)
        except OSError as error:
            raise unwritable(target, error) from None

    def load(
        self,
        file: _File,
        *,
        replace: bool = False,
        name: str | Mapping[str, str] | None = None,
        made_by: str | None = None,
    ) -> Merged:
        """Add a bundle, whole or not at all. Adding it twice changes nothing.

        Args:
            file: What `export` wrote.
            replace: Confirms that its ground truth, inferences and rules take the place of others.
            name: Another name for its dataset. For several datasets, a mapping from each old name
                to a new one.
            made_by: Who is signed in to a shared server. The bundle then counts as their push.

        Raises:
            SlicewiseError: If it is damaged, or would undo something that is here.
        """
        names = {} if name is None else self._new_names(file, name)
        return self.receive(*_opened(file), Choices(replace=replace, names=names, sender=made_by))

    def datasets_in(self, file: _File) -> list[str]:
        """Return the names of a bundle's datasets. It reads none of their data."""
        return [dataset.name for dataset in contents_of(*_opened(file)).datasets]

    def _new_names(self, file: _File, name: str | Mapping[str, str]) -> dict[str, str]:
        held = contents_of(*_opened(file)).datasets
        listed = examples((each.name for each in held), 20) or "no dataset"
        if isinstance(name, str):
            # A robustness plan follows the dataset that it was made from.
            own = [each.name for each in held if "source" not in each.versions[-1].bulk.info]
            if len(own) != 1:
                raise SlicewiseError(
                    f"The bundle holds {listed}. Say which gets the name"
                    + option_hint("--name", "OLD=NEW")
                    + "."
                )
            name = {own[0]: name}
        if unknown := name.keys() - {each.name for each in held}:
            raise SlicewiseError(
                f"The bundle has no dataset {examples(sorted(unknown))}. It holds {listed}."
            )
        return {old: checked_name(new, "dataset") for old, new in name.items()}

    def select_datasets(self, datasets: Sequence[str]) -> Wanted:
        """Return the selection of some whole datasets for `stream`. With no names, select all.

        Raises:
            SlicewiseError: If a dataset is unknown.
        """
        stored = Datasets(self._storage)
        names = [stored.get(name).name for name in datasets] or [d.name for d in stored.all()]
        return Wanted(whole=names, every_model=not datasets)

    def stream(self, wanted: Wanted) -> Iterator[bytes]:
        """Yield a bundle of the selected data piece by piece, so that it is never all in memory."""
        with self._storage.reading() as session:
            yield from filter(None, Writer(self._storage, session, wanted).pieces())

    def temporary_file(self) -> IO[bytes]:
        """Open a file on the workspace's disk to hold an incoming bundle. Closing deletes it."""
        return tempfile.TemporaryFile(dir=self._storage.folder)

    def receive(self, name: str, file: IO[bytes] | Path, choices: Choices) -> Merged:
        """Add a bundle as `load` does, with the further choices that a push or a pull needs.

        Args:
            name: What error messages call the bundle, such as "The push".
            file: The bundle.
            choices: Who sent it, and what to do where it conflicts with what is here.

        Raises:
            SlicewiseError: If it is damaged, or would undo something that is here.
        """
        storage = self._storage
        try:
            with (
                tempfile.TemporaryDirectory(dir=storage.files.folder) as scratch,
                closing(Bundle(name, file, Path(scratch))) as bundle,
            ):
                for digest in filterfalse(storage.files.holds, bundle.contents.files):
                    with bundle.file(digest) as stream:
                        storage.files.keep(stream)
                with storage.writing() as session:
                    merged = Merger(storage, session, bundle, choices).merge()
        except OSError as error:
            raise unwritable(storage.folder, error) from None
        merged.changes = list(dict.fromkeys(merged.changes))
        return merged


def _opened(file: _File) -> tuple[str, IO[bytes] | Path]:
    """Return what errors call a bundle, and where to read it."""
    if not isinstance(file, str | os.PathLike):
        return "The bundle", file
    if not Path(file).is_file():
        raise SlicewiseError(f"There is no file {os.fspath(file)}. Check the path.")
    return os.fspath(file), Path(file)
