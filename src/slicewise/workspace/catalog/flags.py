"""`workspace.flags`: labels that someone thinks are wrong."""

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import FlagRecord
from slicewise.core.phrases import quoted
from slicewise.db import datasets, remarks
from slicewise.workspace.storage import Storage

_LONGEST_NOTE = 2000


class Flags:
    """The labels that someone has flagged as wrong.

    A flag changes no result; only corrected ground truth does.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def all(self, dataset: str) -> list[FlagRecord]:
        """Return a dataset's flags, oldest first."""
        with self._storage.reading() as session:
            return remarks.flags(session, datasets.named(session, dataset).id)

    def add(self, dataset: str, sample: str, *, object: str = "", note: str = "") -> None:
        """Flag a sample's label, or that of one object in it. A second flag replaces the first.

        Args:
            dataset: The dataset's name.
            sample: The sample's id.
            object: The key of an object in the sample. Empty for the sample as a whole.
            note: What is wrong, in up to 2,000 characters.

        Raises:
            SlicewiseError: If the dataset or the sample is unknown, or the note is too long.
        """
        if len(note) > _LONGEST_NOTE:
            raise SlicewiseError(f"A note may have {_LONGEST_NOTE:,} characters. Shorten it.")
        with self._storage.reading() as session:
            dataset_id = datasets.named(session, dataset).id
            versions = datasets.versions(session, dataset_id)
        if not any(sample in self._storage.dataset(each.id).ids for each in reversed(versions)):
            raise SlicewiseError(f"The dataset {quoted(dataset)} has no sample {quoted(sample)}.")
        with self._storage.writing() as session:
            remarks.set_flag(session, dataset_id, sample, object, note.strip())

    def remove(self, dataset: str, sample: str, *, object: str = "") -> None:
        """Remove the flag on a sample or on one object in it, if there is one.

        Args:
            dataset: The dataset's name.
            sample: The sample's id.
            object: The key of an object in the sample. Empty for the sample as a whole.
        """
        with self._storage.writing() as session:
            remarks.set_flag(session, datasets.named(session, dataset).id, sample, object, None)
