"""Small inputs, and short ways to evaluate them."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from slicewise import Settings, SlicewiseError, Source, Upload, Workspace


class MaskRecord(dict):
    """An image's `id`, and the `files` that a zip of masks holds for it."""


def source(content, name="file"):
    """Text and bytes stay as they are, a frame becomes CSV, masks a zip, and the rest JSON."""
    if isinstance(content, Source | Upload) or hasattr(content, "__fspath__") or content is None:
        return content
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    if isinstance(content, list) and content and isinstance(content[0], MaskRecord):
        content = zipped({path: data for each in content for path, data in each["files"].items()})
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    return Source(name, content.encode() if isinstance(content, str) else content)


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


def check(*models, truth=None, metadata=None, images=None, task=None, **options):
    names = ["model"] if len(models) == 1 else ["baseline", "candidate"]
    return Workspace().check(
        truth=source(truth, "truth"),
        metadata=source(metadata, "metadata"),
        images=source(images, "images"),
        task=task,
        inferences={
            name: Upload(source(model, name), **options)
            for name, model in zip(names, models, strict=False)
        },
    )


def evaluate(model, *, slice_by=(), settings=None, configuration=None, **files):
    return Workspace().evaluate_files(
        check(model, **files), slice_by=slice_by, settings=settings, configuration=configuration
    )


def compare(baseline, candidate, *, slice_by=(), settings=None, rules=None, **files):
    checked = check(baseline, candidate, **files)
    settings = settings or Settings(resamples=100)
    return Workspace().compare_files(checked, slice_by=slice_by, settings=settings, rules=rules)


def refusal(model, **files):
    with pytest.raises(SlicewiseError) as raised:
        evaluate(model, **files)
    return str(raised.value)


def doubts(checked):
    return [note.key for file in checked.files for note in file.warnings if note.level == "doubt"]


def said(result, words):
    return any(words in note for note in result.notes)


def answers(passes, **metadata):
    """A classifier's file in which each sample passes or fails as given."""
    passes = np.asarray(passes, dtype=bool)
    truth = np.arange(len(passes)) % 3
    prediction = np.where(passes, truth, (truth + 1) % 3)
    columns = {"id": np.arange(len(passes)), "truth": truth, "prediction": prediction}
    return pd.DataFrame(columns | metadata)


def flipping(*, both=0, broken=0, fixed=0, neither=0):
    """Whether the baseline and the candidate pass each sample."""
    counts = [both, broken, fixed, neither]
    return np.repeat([True, True, False, False], counts), np.repeat(
        [True, False, True, False], counts
    )
