"""`workspace.bundles`: one file that carries data between workspaces, and to a server."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO

from slicewise.core.errors import SlicewiseError, unwritable
from slicewise.db.disk import written_whole
from slicewise.workspace.bundles.merging import Choices, Merged, Merger
from slicewise.workspace.bundles.reading import Bundle
from slicewise.workspace.bundles.writing import Wanted, Writer
from slicewise.workspace.datasets import Datasets
from slicewise.workspace.storage import Storage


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
        pieces, target = self._pieces(self._whole(datasets)), Path(file).expanduser()
        if os.path.lexists(target):
            raise SlicewiseError(f"{target} is there already. Name a new file.")
        try:
            with written_whole(target) as part, part.open("wb") as stream:
                stream.writelines(pieces)
        except OSError as error:
            raise unwritable(target, error) from None

    def load(self, file: str | os.PathLike[str] | IO[bytes], *, replace: bool = False) -> Merged:
        """Import a bundle in one transaction. Importing it twice changes nothing.

        Args:
            file: The bundle's path, or a binary stream.
            replace: Confirms that its ground truth or inferences take the place of stored ones.

        Returns:
            What the import changed.

        Raises:
            SlicewiseError: If the bundle is missing or damaged, or conflicts with what is stored.
        """
        if not isinstance(file, str | os.PathLike):
            return self._load("The bundle", file, Choices(replace=replace))
        if not Path(file).is_file():
            raise SlicewiseError(f"There is no file {os.fspath(file)}. Check the path.")
        return self._load(os.fspath(file), Path(file), Choices(replace=replace))

    def _whole(self, datasets: Sequence[str]) -> Wanted:
        stored = Datasets(self._storage)
        names = [stored.get(name).name for name in datasets] or [d.name for d in stored.all()]
        return Wanted(whole=names, every_model=not datasets)

    def _pieces(self, wanted: Wanted) -> Iterator[bytes]:
        with self._storage.reading() as session:
            yield from filter(None, Writer(self._storage, session, wanted).pieces())

    def _load(self, name: str, file: IO[bytes] | Path, choices: Choices) -> Merged:
        storage = self._storage
        try:
            with (
                tempfile.TemporaryDirectory(dir=storage.folder / "files") as scratch,
                closing(Bundle(name, file, Path(scratch))) as bundle,
            ):
                for digest in (each for each in bundle.contents.files if not storage.holds(each)):
                    with bundle.file(digest) as stream:
                        storage.keep_stream(stream)
                with storage.writing() as session:
                    merged = Merger(session, bundle, choices).merge()
        except OSError as error:
            raise unwritable(storage.folder, error) from None
        merged.changes = list(dict.fromkeys(merged.changes))
        return merged
