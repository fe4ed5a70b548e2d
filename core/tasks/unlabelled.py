"""The task of inputs that have no ground truth: a folder of images, or a table."""

from typing import Any, NoReturn

import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset, DatasetInfo
from slicewise.core.readers.columns.ids import as_index
from slicewise.core.readers.columns.samples import read_samples
from slicewise.core.readers.files.file_names import short_names
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.images.image_files import Images
from slicewise.core.tasks.base import FileTask
from slicewise.core.tasks.workflow import ANSWERED


class Unlabelled(FileTask):
    """A task that only reads inputs, which is enough to check metamorphic relations on them.

    It is never guessed from a file, and refuses to read or judge inferences.
    """

    name = "unlabelled"
    metrics = (ANSWERED,)
    primary = ANSWERED
    unit = "sample"
    pass_rule = "With no ground truth, nothing passes or fails."
    pass_rate_label = "Passed"
    roles = ("id",)
    reads_files = False
    has_truth = False

    def recognise(self, source: Source) -> None:
        return None

    def read_truth(self, upload: Upload, findings: Findings) -> Dataset:
        folder = upload.source.folder
        if folder is not None and (files := Images(folder).names):
            ids, id_column = as_index(short_names(files)), "id"
            metadata = pd.DataFrame({"file_name": files}, dtype="str")
        else:
            ids, id_column = read_samples(upload, findings)[1], findings.roles.get("id", "")
            metadata = pd.DataFrame(index=pd.RangeIndex(len(ids)))
        findings.note("with no ground truth, it serves the Robustness screen alone.")
        truth = pd.DataFrame({"sample": pd.Series(dtype="int32"), "label": pd.Series(dtype="str")})
        info = DatasetInfo(id_column=id_column or None)
        return Dataset(task=self.name, ids=ids, metadata=metadata, truth=truth, info=dict(info))

    def read_inferences(self, *_: Any, **__: Any) -> NoReturn:
        """Raise a `SlicewiseError`, since there is no ground truth to score inferences against."""
        raise SlicewiseError(
            "This dataset has no ground truth to score inferences against. Check a model on it on "
            "the Robustness screen, or store it again with its ground truth."
        )

    judge = scorecard = read_inferences


TASK = Unlabelled()
