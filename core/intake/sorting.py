"""Telling which of some dropped files is which, and which of them a correction is meant for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Literal

from slicewise.core.errors import SlicewiseError
from slicewise.core.readers.boxes import is_dataset, is_table
from slicewise.core.readers.class_names import is_names_file
from slicewise.core.readers.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.model_rows import models_by_row
from slicewise.core.readers.roles import find_column, words_in_name
from slicewise.core.readers.source import Source
from slicewise.core.readers.tables import read_table
from slicewise.core.readers.upload import Upload
from slicewise.core.tasks import recognise
from slicewise.core.tasks.base import Contents

Role = Literal["truth", "metadata", "images", "baseline", "candidate", "unused"]

_MOST_MODELS = 50
_OLDER = {
    "baseline",
    "old",
    "older",
    "prod",
    "production",
    "previous",
    "before",
    "current",
    "champion",
}
_NEWER = {"candidate", "cand", "new", "newer", "after", "next", "challenger"}
_TRUTH = re.compile(r"truth|true|label|annot|gold|solution|ref|(^|[\W_])gt([\W_]|$)", re.I)
_MODEL = re.compile(r"pred|infer|model|output|result|submission|hyp", re.I)


def guess_roles(sources: Sequence[Source]) -> list[Role]:
    """Guess from each file's columns, then from its name. The last two names are compared.

    The order of the files says nothing. If several could be the ground truth, none has a role.
    """
    roles: list[Role] = ["images" if _is_images(source) else "unused" for source in sources]
    nothing = Contents(truth=False, inferences=False)
    tables = [at for at, s in enumerate(sources) if roles[at] != "images" and not _is_names(s)]
    contents = [_contents(source) if at in tables else nothing for at, source in enumerate(sources)]
    models = [at for at, held in enumerate(contents) if held.inferences]
    labelled = [at for at, held in enumerate(contents) if held.truth and not held.inferences]
    labelled.sort(key=lambda at: (*_unlikeliness_as_truth(sources[at].stem), -_width(sources[at])))
    if not models and _is_open_which_is_truth([sources[at] for at in labelled]):
        return roles
    if labelled:
        roles[labelled[0]] = "truth"
    # A file of ids and labels alone may be a model's too.
    models += labelled[1:][: max(2 - len(models), 0)]
    # So may one with no header, which as metadata would name nothing.
    unread = [at for at in tables if contents[at] == nothing and _has_no_header(sources[at])]
    models += unread[: max(2 - len(models), 0)]
    models.sort(key=lambda at: _age(sources[at].stem))
    if models:
        roles[models[-1]], roles[models[-2:][0]] = "candidate", "baseline"
    others = [at for at in tables if roles[at] == "unused" and at not in models]
    if others:
        roles[min(others, key=unread.__contains__)] = "metadata"
    return roles


def _unlikeliness_as_truth(name: str) -> tuple[bool, bool]:
    is_a_models = bool(_MODEL.search(name) or _age(name)[0])
    return is_a_models, not _TRUTH.search(name)


def _is_open_which_is_truth(sources: Sequence[Source]) -> bool:
    """Whether the two likeliest files have as many columns, and names that say as little."""
    if len(sources) < 2 or len({_unlikeliness_as_truth(each.stem) for each in sources[:2]}) > 1:
        return False
    return _width(sources[0]) == _width(sources[1])


def _width(source: Source) -> int:
    """Count a table's columns. Ground truth often has more of them, for its metadata."""
    with suppress(SlicewiseError):
        return len(read_table(source).columns) if is_table(source) else 0
    return 0


def _is_names(source: Source) -> bool:
    with suppress(SlicewiseError):
        if is_names_file(source.name) and is_dataset(source):
            return False
        return is_names_file(source.name) and (
            not source.name.lower().endswith(".txt") or _lists_each_once(source)
        )
    return True


def _lists_each_once(source: Source) -> bool:
    """A labels.txt in which a line repeats holds each sample's label, and not the classes."""
    table = read_table(source)
    return len(table.columns) == 1 and table.is_unique(*table.columns)


def _has_no_header(source: Source) -> bool:
    with suppress(SlicewiseError):
        return next(iter(read_table(source).columns), "") == "column 1"
    return False


def _is_images(source: Source) -> bool:
    with suppress(SlicewiseError):
        if (folder := source.folder) is not None and not is_dataset(source):
            return len(folder.having(*IMAGE_SUFFIXES)) > 0.9 * len(folder.sizes)
    return False


def _contents(source: Source) -> Contents:
    try:
        return recognise(source)[1]
    except SlicewiseError:
        return Contents(truth=False, inferences=True)  # the import check will say what is wrong


def uploads_in(source: Source) -> dict[str, Upload]:
    """Return how to read each model that a file holds, by name. Most files hold one."""
    with suppress(SlicewiseError):
        task = recognise(source)[0]
        if by_column := task.models_in(source):
            return {name: Upload(source, columns=columns) for name, columns in by_column.items()}
        if is_table(source):
            names = models_by_row(read_table(source), Upload(source))
            if 1 < len(names) <= _MOST_MODELS and all(names):
                return {name: Upload(source, model=name) for name in names}
    return {source.stem: Upload(source)}


def oldest_first(names: Iterable[str]) -> list[str]:
    return sorted(names, key=_age)


def _age(name: str) -> tuple[int, str]:
    words = words_in_name(name)
    is_older = bool(_OLDER.intersection(words)) or words[:1] == ["base"]  # but not bert_base
    hint = bool(_NEWER.intersection(words)) - is_older
    return hint, re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())


def columns_in(source: Source, columns: Mapping[str, str]) -> dict[str, str]:
    """Keep the corrections that this file can follow: those for none, or a column that it has."""
    with suppress(SlicewiseError):
        if columns and is_table(source):
            table = read_table(source)
            return {
                role: name
                for role, name in columns.items()
                if not name or find_column(table, name) or find_column(table, name.split(",")[0])
            }
    return {}
