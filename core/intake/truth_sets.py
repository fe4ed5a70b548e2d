"""Gathers loose files that are one ground truth: Kaldi's, or several references of texts."""

from collections.abc import Sequence
from pathlib import PurePath

from slicewise.core.errors import file_error
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.text_sets import (
    KALDI_FILES,
    KALDI_TEXT,
    REFERENCE_FOLDER,
    kaldi_files,
    reference_files,
)


def one_truth(sources: Sequence[Source]) -> Source:
    """Return several files as one ground truth, named after the first, or a single one as it is.

    Raises:
        InputError: If they are neither Kaldi's files nor files with a text on each line.
    """
    if len(sources) == 1:
        return sources[0]
    names = [PurePath(source.name).name for source in sources]
    if len(kaldi_files(names)) < len(names):
        names = [f"{REFERENCE_FOLDER} {at + 1:02}/{name}" for at, name in enumerate(names)]
        references, originals = reference_files(names)
        for source, name in zip(sources, names, strict=True):
            if source.folder is not None or name not in (*references, *originals):
                raise file_error(
                    source.name,
                    "Only references with a text on each line can be given as several files of "
                    "ground truth. Give one file.",
                )
    first = next((each for each in sources if PurePath(each.name).name == KALDI_TEXT), sources[0])
    # A file is left undecoded, so that an encoding can still be stated for the whole set.
    contents = (each.utf8 if each.stated_encoding else each.content for each in sources)
    return Source.of_files(first.name, dict(zip(names, contents, strict=True)))


def truth_set_among(sources: Sequence[Source]) -> list[Source]:
    """Return those of some dropped files whose names show that they are one ground truth."""
    loose = [source for source in sources if source.folder is None]
    names = [PurePath(source.name).name for source in loose]
    if names.count(KALDI_TEXT) == 1:
        chosen = [name for name in names if name in KALDI_FILES]
    else:
        references, originals = reference_files(names)
        chosen = [*references, *originals]
    if len(chosen) < 2 or len(set(chosen)) < len(chosen):
        return []
    return [loose[names.index(name)] for name in chosen]
