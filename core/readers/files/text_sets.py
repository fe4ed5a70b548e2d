"""Joins text files that belong together into one table: a Kaldi data folder, or references."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from slicewise.core.errors import InputError, Problem, file_error
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.files.decoding import decoded
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.files.folders import Folder
from slicewise.core.readers.files.recordings import is_recording

KALDI_TEXT = "text"
REFERENCE_FOLDER = "reference"  # marks the files in it as references, whatever they are called
# The files of a Kaldi data folder that describe utterances, each with the column that it gives.
UTTERANCE_COLUMNS = {"utt2spk": "speaker", "utt2dur": "duration", "utt2lang": "language"}
KALDI_FILES = (KALDI_TEXT, *UTTERANCE_COLUMNS, "spk2gender", "wav.scp", "segments")
_CHAPTER = ".trans.txt"  # LibriSpeech has one for each chapter, with lines like Kaldi's
_REFERENCE = re.compile(r"(^|[\W_])ref(erence)?s?([-_]?\d{1,2}|(?-i:[A-Z]))?($|[./ ]|[-_]\D)", re.I)
_SOURCE = re.compile(r"(^|[\W_])(src|sources?)($|[\W_])", re.I)
_OTHER_FILES = re.compile(
    r"\.(csv|tsv|jsonl?|ndjson|xlsx?|parquet|np[yz]|gz|zip|xml|ya?ml|md|png|jpe?g|bmp|tiff?|webp|gif"
    r"|conll|bio|iob2?|qrels|run|wav|flac|mp3)$",
    re.I,
)
_OTHER_DATA = (*IMAGE_SUFFIXES, ".xml", ".csv", ".tsv", ".jsonl", ".parquet", ".xlsx", ".yaml")
_MOST_REFERENCES = 20


def lines_in(text: str) -> list[str]:
    """Return a text's lines. Unlike in `splitlines`, a form feed or the like ends none."""
    return re.split(r"\r\n|[\r\n]", re.sub(r"\r?\n?\Z", "", text, count=1))


def keyed(line: str) -> tuple[str, str]:
    """Split a line of Kaldi's into its key and its words.

    >>> keyed("utt1 \\tgood  day "), keyed("utt2")
    (('utt1', 'good day'), ('utt2', ''))
    """
    key, *words = line.split()
    return key, " ".join(words)


def kaldi_files(names: Iterable[str]) -> dict[str, str]:
    """Return the paths of one Kaldi data folder's files by their names, or nothing if not one."""
    paths = list(names)
    texts = [path for path in paths if PurePosixPath(path).name == KALDI_TEXT]
    inside = min(texts, key=len, default="").removesuffix(KALDI_TEXT)
    if not texts or not all(path.startswith(inside) for path in texts):  # as in split4/1/text
        return {}
    return {name: inside + name for name in KALDI_FILES if inside + name in paths}


def reference_files(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the paths that are named like references, and those named like their source.

    >>> reference_files(["t.ref.A.en", "t.refB.en", "t.src.de", "t.hyp.en", "SOURCE.md"])
    (['t.ref.A.en', 't.refB.en'], ['t.src.de'])
    """
    texts = [path for path in names if not _OTHER_FILES.search(path)]
    named = [path for path in texts if _REFERENCE.search(PurePosixPath(path).name)]
    sources = [p for p in texts if p not in named and _SOURCE.search(PurePosixPath(p).name)]
    references = [path for path in texts if path not in sources and _REFERENCE.search(path)]
    return (references, sources[:1]) if 0 < len(references) <= _MOST_REFERENCES else ([], [])


def text_set_in(folder: Folder) -> list[str]:
    """Return the members that make a folder Kaldi's, LibriSpeech's or a set of references."""
    if kaldi := kaldi_files(folder.sizes):
        return list(kaldi.values())
    if chapters := folder.having(_CHAPTER):
        return chapters
    if folder.having(*_OTHER_DATA):
        return []
    references, sources = reference_files(folder.sizes)
    if not references:
        return []
    with folder.open(references[0]) as stream:
        has_words = re.search(rb"[A-DF-Za-df-z\x80-\xff]", stream.read(4096))  # not YOLO's numbers
    return [*references, *sources] if has_words else []


def joined_texts(folder: Folder, encoding: str | None) -> tuple[bytes, str]:
    """Return the files that `text_set_in` finds as JSON Lines, with a record for each sample.

    Args:
        folder: Where they are.
        encoding: That of those which are not Unicode, if the user stated it.

    Returns:
        The records in UTF-8, and the encoding of the first file that has another.

    Raises:
        InputError: If references differ in their number of lines, or Kaldi's repeat an id.
    """
    members = text_set_in(folder)
    contents = zip(members, folder.read_all(members), strict=True)
    texts = {path: _decoded(folder.name_of(path), data, encoding) for path, data in contents}
    lines = {path: lines_in(text) for path, (text, _) in texts.items()}
    if kaldi_files(members):
        records = _utterances(folder, lines)
    elif members[0].lower().endswith(_CHAPTER):
        records = _chapters(folder, lines)
    else:
        records = _references(folder, lines)
    joined = "\n".join(json.dumps(each, ensure_ascii=False) for each in records).encode()
    return joined, next((own for _, own in texts.values() if not own.startswith("utf")), "utf_8")


def _decoded(file: str, data: bytes, stated: str | None) -> tuple[str, str]:
    """Decode one file of a set. A stated encoding is not meant for those that are Unicode."""
    with suppress(InputError):
        text, found = decoded(file, data)
        if stated is None or (found.startswith("utf") and "\0" not in text):
            return text, found
    return decoded(file, data, stated)


def _chapters(folder: Folder, lines: dict[str, list[str]]) -> list[dict[str, Any]]:
    return [
        {"id": key, "transcript": words, "speaker": key.partition("-")[0]}
        for path, own in lines.items()
        for key, words in _by_key(folder.name_of(path), own).items()
    ]


def _utterances(folder: Folder, lines: dict[str, list[str]]) -> list[dict[str, Any]]:
    files = {
        name: _by_key(folder.name_of(path), lines[path])
        for name, path in kaldi_files(lines).items()
    }
    records = []
    for key, words in files[KALDI_TEXT].items():
        record: dict[str, Any] = {"id": key, "transcript": words}
        record |= {
            c: files[name].get(key) for name, c in UTTERANCE_COLUMNS.items() if name in files
        }
        if "spk2gender" in files:
            record["gender"] = files["spk2gender"].get(record.get("speaker") or key)
        recording, *times = files.get("segments", {}).get(key, key).split() or [key]
        # An entry of wav.scp may be a command, which is never run.
        if is_recording(path := files.get("wav.scp", {}).get(recording)):
            record["audio"] = path
            if len(times) == 2 and all(re.fullmatch(r"\d{1,9}(\.\d*)?", each) for each in times):
                start, end = map(float, times)
                record |= {"offset": start, "duration": round(end - start, 3)}
        records.append(record)
    return records


def _by_key(file: str, lines: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for row, line in enumerate(lines, start=1):
        if line.strip():
            key, value = keyed(line)
            if values.setdefault(key, value) != value:
                remedy = "An earlier line has this id and other words. Keep one of them."
                raise InputError([Problem(file=file, row=row, value=key, remedy=remedy)])
    return values


def _references(folder: Folder, lines: dict[str, list[str]]) -> list[dict[str, Any]]:
    references, sources = reference_files(lines)
    count = len(lines[references[0]])
    for path, own in lines.items():
        if len(own) != count:
            raise file_error(
                folder.name_of(path),
                f"It has {counted(len(own), 'line')}, and {quoted(references[0])} has {count:,}. "
                "Give every file a line for each sample, even an empty one.",
            )
    records = []
    for at in range(count):
        texts = [text for path in references if (text := lines[path][at].strip())]
        # The number keeps a sample with no text at all from being dropped as a blank row.
        record = {"": at, "references": texts if len(references) > 1 and texts else "".join(texts)}
        records.append(record | ({"source": lines[sources[0]][at]} if sources else {}))
    return records
