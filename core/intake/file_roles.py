"""Guesses which of several files is the ground truth, the metadata, the images or a model.

It also finds the models that one file holds, and the column choices that apply to a file.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import Literal

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.seeds import by_seed
from slicewise.core.readers.boxes import is_dataset, is_table
from slicewise.core.readers.columns.model_rows import MOST_MODELS, models_by_row
from slicewise.core.readers.columns.roles import find_column, words_in_name
from slicewise.core.readers.embeddings.vector_files import holds_embeddings
from slicewise.core.readers.files.class_names import class_map_in, is_names_file
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.files.source import Source, is_dataset_yaml, stem_of
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.masks.legend import is_legend_file
from slicewise.core.readers.masks.mask_files import holds_masks, is_named_like_photos
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.logs import log_reader
from slicewise.core.tasks import recognise
from slicewise.core.tasks.reading import Contents

Role = Literal["truth", "metadata", "images", "embeddings", "baseline", "candidate", "unused"]
Held = Literal["scores", "embeddings", "unused"]  # what a user says of a file of vectors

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
_TRUTH = re.compile(r"truth|true|label|annot|gold|solution|ref|^text$|(^|[\W_])gt([\W_]|$)", re.I)
_MODEL = re.compile(r"pred|infer|model|output|result|submission|hyp", re.I)


def unclear_vectors(sources: Sequence[Source]) -> list[Source]:
    """Return the files that the user must be asked about, or a model could be left out unseen.

    These may hold either embeddings or a model's scores, or are several that look like embeddings.
    """
    vectors = [source for source in sources if holds_embeddings(source) != "no"]
    return [each for each in vectors if len(vectors) > 1 or holds_embeddings(each) == "maybe"]


def guess_roles(
    sources: Sequence[Source], stated: Mapping[Source, Held] | None = None
) -> list[Role]:
    """Guess the role of each file from its contents, and then from its name.

    The order of the files is not taken as a hint. The model whose name looks oldest becomes the
    baseline, and the others are candidates. If no file holds inferences and two are equally likely
    to be the ground truth, only images get a role.

    Args:
        sources: The files.
        stated: What the user says that each of the `unclear_vectors` holds.

    Returns:
        A role for each of `sources`.
    """
    held: dict[Source, Held] = {s: "embeddings" for s in sources if holds_embeddings(s) != "no"}
    held.update(stated or {})
    vectors = [source for source in held if held[source] != "scores"]
    others = iter(_roles_of([source for source in sources if source not in vectors]))
    own: dict[Source, Role] = dict.fromkeys(
        [s for s in vectors if held[s] == "embeddings"][:1], "embeddings"
    )
    return [own.get(each, "unused") if each in vectors else next(others) for each in sources]


def _roles_of(sources: Sequence[Source]) -> list[Role]:
    """Guess the role of each file, none of which holds embeddings."""
    masks = _masks_among(sources)
    roles: list[Role] = [
        "images" if s not in masks and _is_images(s) else "unused" for s in sources
    ]
    nothing = Contents(truth=False, inferences=False)
    legends = [source for source in sources if masks and is_legend_file(source.name)]
    tables = [
        at
        for at, source in enumerate(sources)
        if roles[at] != "images" and source not in legends and not _is_class_list(source)
    ]
    contents = [_contents(source) if at in tables else nothing for at, source in enumerate(sources)]
    models = [at for at, held in enumerate(contents) if held.inferences]
    labelled = [at for at, held in enumerate(contents) if held.truth and not held.inferences]
    labelled.sort(
        key=lambda at: (*_unlikeliness_as_truth(sources[at].stem), -_column_count(sources[at]))
    )
    if not models and _is_truth_ambiguous([sources[at] for at in labelled]):
        return roles
    is_lone_model = (
        not models and len(labelled) == 1 and _is_named_like_a_model(sources[labelled[0]])
    )
    if labelled and not is_lone_model:
        roles[labelled.pop(0)] = "truth"
    elif alone := [at for at, source in enumerate(sources) if _is_a_yaml_alone(source)]:
        roles[alone[0]] = "truth"  # so that the import check asks for the folders that it names
    # If there are fewer than two models, a further file of ids and labels may be a model's.
    models += labelled[: max(2 - len(models), 0)]
    # So may a file with no header, which would be useless as metadata.
    headerless = [at for at in tables if contents[at] == nothing and _has_no_header(sources[at])]
    models += headerless[: max(2 - len(models), 0)]
    # And so is any further one that is laid out as those are.
    layouts = [_layout(sources[at]) for at in models if not contents[at].inferences]
    further = (at for at in (*labelled, *headerless) if at not in models)
    models += [at for at in further if _layout(sources[at]) in layouts]
    models.sort(key=lambda at: _age_key(sources[at].stem))
    for at in models:
        roles[at] = "baseline" if at == models[0] else "candidate"
    others = [at for at in tables if roles[at] == "unused" and at not in models]
    if others:
        with_header = [at for at in others if at not in headerless]
        roles[(with_header or others)[0]] = "metadata"
    return roles


def _masks_among(sources: Sequence[Source]) -> list[Source]:
    """Return the folders of label masks. A lone one beside files of labels holds drawn pictures."""
    masks = [each for each in sources if not is_named_like_photos(each) and holds_masks(each)]
    others = (each for each in sources if each not in masks and not is_legend_file(each.name))
    held = (_contents(each) for each in others if not _is_images(each))
    if len(masks) == 1 and any(each.truth or each.inferences for each in held):
        return []
    return masks


def legend_beside(truth: Source, sources: Iterable[Source]) -> dict[str, str]:
    """Return the class map in a file such as classes.txt, if one comes with some true masks."""
    for source in sources if holds_masks(truth) else ():
        if is_legend_file(source.name):
            return class_map_in(source.name, source.utf8.decode())
    return {}


def _unlikeliness_as_truth(name: str) -> tuple[bool, bool]:
    """Return a sort key that puts names like a ground truth's first, and like a model's last."""
    is_like_a_model = bool(_MODEL.search(name) or _age_key(name)[0])
    return is_like_a_model, not _TRUTH.search(name)


def _is_named_like_a_model(source: Source) -> bool:
    """Return whether a file of ids and labels is a model's by its name, as submission.csv is."""
    return all(_unlikeliness_as_truth(source.stem))


def _is_truth_ambiguous(sources: Sequence[Source]) -> bool:
    """Return whether the two likeliest files tie, both by name and by number of columns."""
    if len(sources) < 2 or len({_unlikeliness_as_truth(each.stem) for each in sources[:2]}) > 1:
        return False
    return _column_count(sources[0]) == _column_count(sources[1])


def _column_count(source: Source) -> int:
    """Count a table's columns. Ground truth often has more of them, for its metadata."""
    return len(_layout(source))


def _layout(source: Source) -> list[str]:
    """Return the names of a table's columns, or none for any other file."""
    with suppress(SlicewiseError):
        return list(read_table(source).columns) if is_table(source) else []
    return []


def _is_class_list(source: Source) -> bool:
    """Return whether a file is a list of class names, such as classes.txt."""
    with suppress(SlicewiseError):
        if is_names_file(source.name) and is_dataset(source):
            return False
        return is_names_file(source.name) and (
            not source.name.lower().endswith(".txt") or _lists_each_once(source)
        )
    return True


def _is_a_yaml_alone(source: Source) -> bool:
    """Return whether a file is a YOLO dataset's data.yaml that came without its folders."""
    with suppress(SlicewiseError):
        return source.folder is None and is_dataset_yaml(source)
    return False


def _lists_each_once(source: Source) -> bool:
    """Return whether a file is one column with no repeats.

    A labels.txt in which a line repeats holds each sample's label, not the list of classes.
    """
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
    """Return an upload for each model that a file holds, or for each of its seeds, by name."""
    models = uploads_by_model(source).items()
    return {name: upload for model in models for name, upload in by_seed(*model).items()}


def uploads_by_model(source: Source) -> dict[str, Upload]:
    """Return an upload for each model that a file holds, with all of its seeds, by name.

    Models may be in separate columns or in separate rows. Most files hold one, named after the
    file.
    """
    with suppress(SlicewiseError):
        task = recognise(source)[0]
        if by_column := task.files.models_in(source):
            return {name: Upload(source, columns=columns) for name, columns in by_column.items()}
        if is_table(source):
            names = models_by_row(read_table(source), Upload(source))
            if 1 < len(names) <= MOST_MODELS and all(names):
                return {name: Upload(source, model=name) for name in names}
    return {model_name_in(source): Upload(source)}


def model_name_in(source: Source) -> str:
    """Return the name of a file's one model: the one that its log states, or else the file's."""
    with suppress(SlicewiseError):
        if log_reader(source) and len(names := read_table(source).text("model").unique()) == 1:
            return str(names[0].as_py())
    return source.stem


def dataset_name_in(source: Source) -> str:
    """Return a name for a file's dataset: the task that its log states, or else the file's."""
    with suppress(SlicewiseError):
        if log_reader(source) and (log := read_table(source).log) and log.title:
            return log.title
    return source.stem


def names_by_folder(paths: Sequence[PurePath]) -> list[str]:
    """Name files by their stems, after those of their folders that not all of them are in.

    >>> names_by_folder([PurePath(f"exp/{model}/decode/19.txt") for model in ("tri1", "tri2")])
    ['tri1/19', 'tri2/19']
    """
    folders = [list(path.parent.parts) for path in paths]
    for end in (0, -1):
        while all(folders) and len({own[end] for own in folders}) == 1:
            for own in folders:
                del own[end]
    return [PurePath(*own, stem_of(p)).as_posix() for own, p in zip(folders, paths, strict=True)]


def oldest_first(names: Iterable[str]) -> list[str]:
    """Sort model names from oldest to newest, by words such as "old" and by version numbers."""
    return sorted(names, key=_age_key)


def _age_key(name: str) -> tuple[int, str]:
    """Return a sort key: -1, 0 or 1 for an older or newer word, then the name in natural order."""
    words = words_in_name(name)
    is_older = bool(_OLDER.intersection(words)) or words[:1] == ["base"]  # but not bert_base
    is_newer = bool(_NEWER.intersection(words))
    hint = int(is_newer) - int(is_older)
    return hint, re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())


def columns_in(source: Source, columns: Mapping[str, str]) -> dict[str, str]:
    """Return those of the user's column choices that apply to this file.

    A choice applies if the file is a table, and it names a column that the table has or no column.

    Args:
        source: The file.
        columns: The column that was chosen for each role.
    """
    with suppress(SlicewiseError):
        if columns and is_table(source):
            table = read_table(source)
            return {
                role: name
                for role, name in columns.items()
                if not name or find_column(table, name) or find_column(table, name.split(",")[0])
            }
    return {}
