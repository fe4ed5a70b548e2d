"""`Source`, which holds a user's file or folder and unpacks, decodes and parses it on demand."""

import codecs
import copy
import gzip
import hashlib
import io
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, TypeVar

from slicewise.core.errors import NO_MEMORY, InputError, file_error
from slicewise.core.messages import option_hint
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import examples
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.access import check_allowed, is_allowed
from slicewise.core.readers.files.dataset_yaml import (
    YAML_SUFFIXES,
    DatasetYaml,
    lists_splits,
    parse_dataset_yaml,
    with_root,
)
from slicewise.core.readers.files.decoding import decoded, text_of
from slicewise.core.readers.files.folders import DiskFolder, Folder, ZipFolder, packed
from slicewise.core.readers.files.memory import bulk_reading
from slicewise.core.readers.files.size_checks import (
    MEASURED_FROM,
    measure,
    opens_as_records,
    pieces_of,
)
from slicewise.core.readers.files.text_sets import (
    KALDI_FILES,
    KALDI_TEXT,
    joined_texts,
    text_set_in,
)

_Parsed = TypeVar("_Parsed")
TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".parquet")
DATA_SUFFIXES = (*TABLE_SUFFIXES, ".gz")
_LABEL_SUFFIXES = (".txt", ".xml", ".names", ".labels", ".yaml", ".yml")
_LARGEST_ZIP_HELD = 2**24  # bytes; a larger one is read from disk, a member at a time
_OPENING_BYTES = 2**20
# A shorter list is quick to read as a stream, and is measured only if it has to be loaded whole.
_LONG_LIST_MEASURED_FROM = 200 * 10**6
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


class Source:
    """A file's name and bytes, to give in place of a path.

    Its format is detected from the bytes, and not from the name.

    Attributes:
        name: The file's name or path, for messages.
        data: The bytes as they were given, possibly compressed.
        separator: The separator that the user stated, set through `read_with`.
        stated_encoding: The encoding that the user stated, set through `read_with`.

    Raises:
        InputError: If the data exceeds the size limits.
    """

    separator: str | None = None
    stated_encoding: str | None = None
    _opened_at: Path | None = None  # None for an upload, whose name must never be followed

    def __init__(self, name: str, data: bytes) -> None:
        if len(data) > MEASURED_FROM:
            measure(name, io.BytesIO(data))
        self.name = name
        self.data = data

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, may_reread: bool = False) -> "Source":
        """Read the file or pipe at a path, or list the folder there.

        A YOLO data.yaml gives a source that stands for the folders that it names, and Kaldi's
        `text` one that holds the files beside it, such as `utt2spk`.

        Args:
            path: Where it is.
            may_reread: Whether the file will stay as it is, so that its bytes need not be held.

        Raises:
            InputError: If the path is missing, not allowed, unreadable or too large.
        """
        name = os.fspath(path)
        try:
            check_allowed(file := Path(name).expanduser())
            if name and file.is_dir():
                return _FolderSource(DiskFolder(name, file))
            if file.name == KALDI_TEXT and (file.parent / "utt2spk").is_file():
                return cls.of_files(name, _kaldi_folder(name, file))
            if folder := _large_zip(name, file):
                return _ZipOnDisk(folder, file)
            if may_reread and (opening := _opening_of_long_list(name, file)):
                return _ListOnDisk(name, file, opening)
            source = cls(name, b"")
            source.data = _read_file(name, file) if file.is_file() else _read_pipe(name, file)
            source._opened_at = file
            return YamlOnDisk(source, file) if is_dataset_yaml(source) else source
        except FileNotFoundError:
            raise file_error(name, "There is no such file. Check the path.") from None
        except MemoryError:
            raise file_error(name, NO_MEMORY) from None
        except (OSError, ValueError, RuntimeError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise file_error(name, f"It cannot be opened ({cause}). Check the path.") from None

    @classmethod
    def of_files(cls, name: str, files: Mapping[str, bytes]) -> "Source":
        """Make one source from the files of a folder.

        Args:
            name: What messages call the folder.
            files: The bytes of each file, by its path within the folder.
        """
        limits.check_bytes(name, sum(map(len, files.values())))
        return cls(name, packed(sorted(files.items())))

    @property
    def is_on_disk(self) -> bool:
        """Whether it is a file that was opened by its path, and not uploaded."""
        return self._opened_at is not None

    def beside(self, name: str) -> "Source | None":
        """Return the file of this name in the same folder, if this one was opened from disk."""
        path = None if self._opened_at is None else self._opened_at.with_name(name)
        return Source.open(path) if path and path.is_file() and is_allowed(path) else None

    def read_with(self, *, separator: str | None, encoding: str | None) -> "Source":
        """Return a source for the same file that is read with a stated separator or encoding.

        None keeps the present setting. Sources are cached, so each reading is parsed only once.
        """
        stated = separator or self.separator, encoding or self.stated_encoding
        if stated == (self.separator, self.stated_encoding):
            return self
        if stated not in self._readings:
            other = self._readings[stated] = copy.copy(self)
            other.separator, other.stated_encoding = stated
            for guessed in ("_decoded", "_parsed", "_joined"):
                vars(other).pop(guessed, None)
            if vars(self).get("_is_text_set"):  # its files are decoded as they are joined
                vars(other).pop("_unpacked", None)
        return self._readings[stated]

    @cached_property
    def _readings(self) -> "dict[tuple[str | None, str | None], Source]":
        return {}

    @property
    def stem(self) -> str:
        """The file's name without its folders and its suffix."""
        return stem_of(self.name)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 hash of `data`, in hexadecimal."""
        return hashlib.sha256(self.data).hexdigest()

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        """Open `data` as a stream, which spares a large zip from being held in memory."""
        yield io.BytesIO(self.data)

    @cached_property
    def folder(self) -> Folder | None:
        """The files inside a folder or a zip. None for other files, workbooks and .npz included."""
        if not self.data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return None
        folder = ZipFolder(self.name, io.BytesIO(self.data))
        return folder if _is_folder(folder) else None

    @property
    def content(self) -> bytes:
        """The file's bytes after any gzip is unpacked. For a folder, those of its only table."""
        if isinstance(self._unpacked, InputError):
            raise self._unpacked
        return self._unpacked

    @cached_property
    def _unpacked(self) -> bytes | InputError:
        """The unpacked bytes, or the error that unpacking raised.

        The error is cached too, since every task asks, and reaching it may mean unpacking
        gigabytes.
        """
        try:
            return self._unpack()
        except InputError as error:
            return error

    @cached_property
    def _is_text_set(self) -> bool:
        if isinstance(self, YamlOnDisk):
            return False
        return self.folder is not None and bool(text_set_in(self.folder))

    @cached_property
    def _joined(self) -> tuple[bytes, str]:
        assert self.folder is not None
        return joined_texts(self.folder, self.stated_encoding)

    def _unpack(self) -> bytes:
        if self._is_text_set:
            return self._joined[0]
        data = self.data if self.folder is None else _only_table(self.folder)
        if not data.startswith(b"\x1f\x8b"):
            return data
        try:
            measure(f"{self.name}, unpacked", gzip.GzipFile(fileobj=io.BytesIO(data)))  # type: ignore[arg-type]
            return gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise file_error(self.name, f"Its gzip is damaged ({error}). Pack it again.") from None

    @property
    def encoding(self) -> str:
        """The name of the text's encoding, as stated or detected."""
        return self._decoded[1]

    @property
    def utf8(self) -> bytes:
        """The text in UTF-8, without a byte-order mark."""
        return self._decoded[0]

    @property
    def opening(self) -> bytes:
        """The first megabyte of `content`. To tell a format by this spares loading some files."""
        return self.content[:_OPENING_BYTES]

    @property
    def utf8_opening(self) -> bytes:
        """The first megabyte of `utf8`."""
        return self.utf8[:_OPENING_BYTES]

    def utf8_stream(self) -> AbstractContextManager[IO[bytes]]:
        """Open `utf8` as a stream. Past an opening in ASCII, its encoding may not be checked."""
        return io.BytesIO(self.utf8)

    @cached_property
    def _decoded(self) -> tuple[bytes, str]:
        if self._is_text_set:
            return self.content, self._joined[1]
        if self.stated_encoding is None and self.content.isascii():
            return self.content, "utf_8"  # decoding it would hold a large file twice
        text, encoding = decoded(self.name, self.content, self.stated_encoding)
        if encoding == "utf_8" and not self.content.startswith(codecs.BOM_UTF8):
            return self.content, encoding  # a large file is not held twice
        return text.encode(errors="replace"), encoding

    @cached_property
    def _parsed(self) -> "dict[Callable[[Source], Any], Any]":
        return {}

    def parsed(self, parse: "Callable[[Source], _Parsed]") -> _Parsed:
        """Return `parse(self)`, which is computed only once for each function.

        One file may be read as ground truth, as metadata and as two models' inferences.
        """
        if parse not in self._parsed:
            with bulk_reading():
                self._parsed[parse] = parse(self)
        result: _Parsed = self._parsed[parse]
        return result


class _ListOnDisk(Source):
    """A source for a long JSON list, which is loaded only if a reader cannot take it as a stream.

    The file must not change while it is in use.
    """

    def __init__(self, name: str, path: Path, opening: bytes) -> None:
        self.name, self.folder, self._opened_at, self._opening = name, None, path, opening
        self._path, self._stamp = path.absolute(), _stamp_of(path)

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        self._check_unchanged()
        with self._path.open("rb") as stream:
            yield stream
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        if _stamp_of(self._path) != self._stamp:
            raise file_error(self.name, "It was changed or moved while it was read. Give it again.")

    @cached_property
    def data(self) -> bytes:  # type: ignore[override]
        with self.stream() as stream:
            _check_size(self.name, self._path)
            return stream.read()

    @property
    def opening(self) -> bytes:
        return self._opening

    @property
    def utf8_opening(self) -> bytes:
        return super().utf8_opening if self.stated_encoding else self._opening

    def utf8_stream(self) -> AbstractContextManager[IO[bytes]]:
        return super().utf8_stream() if self.stated_encoding else self.stream()


class _FolderSource(Source):
    """A source for a folder on disk, whose files are read only when they are needed."""

    def __init__(self, folder: DiskFolder) -> None:
        self.name, self.folder = folder.name, folder
        self._disk = folder

    @property
    def stem(self) -> str:
        """The folder's name."""
        return self._disk.path.resolve().name

    @cached_property
    def data(self) -> bytes:  # type: ignore[override]
        """A zip of the tables and label files, for the workspace to store. Images stay on disk."""
        suffixes = ".eval", *DATA_SUFFIXES, *_LABEL_SUFFIXES
        members = text_set_in(self._disk) or self._disk.having(*suffixes)
        return packed(zip(members, self._disk.read_all(members), strict=True))


class _ZipOnDisk(Source):
    """A source for a large zip, which stays on disk. It must not change while it is in use."""

    def __init__(self, folder: ZipFolder, path: Path) -> None:
        self.name, self.folder, self._opened_at = folder.name, folder, path
        self._path, self._stamp = path.absolute(), _stamp_of(path)

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        if _stamp_of(self._path) != self._stamp:
            raise file_error(self.name, "It was changed or moved while it was read. Give it again.")
        with self._path.open("rb") as stream:
            yield stream

    @cached_property
    def data(self) -> bytes:  # type: ignore[override]
        with self.stream() as stream:
            return stream.read()

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        with self.stream() as stream:
            for piece in pieces_of(stream):
                digest.update(piece)
        return digest.hexdigest()


class YamlOnDisk(Source):
    """A data.yaml that was given by its path, and so stands for the folders that it names.

    An uploaded data.yaml is a plain `Source`, and the paths in it are never followed.

    Args:
        source: The file's contents.
        path: Where it is on disk.
    """

    def __init__(self, source: Source, path: Path) -> None:
        self.name, self._yaml, self._path = source.name, source.content, path.absolute()

    @property
    def content(self) -> bytes:
        """The bytes of the YAML file itself."""
        return self._yaml

    @property
    def stem(self) -> str:
        """The name of the dataset's folder, or the YAML file's stem if no folder was found."""
        return self._path.stem if self.folder is None else self.folder.path.name

    @cached_property
    def data(self) -> bytes:  # type: ignore[override]
        """A zip of the YAML and label files, for the workspace to store. Images stay on disk."""
        if self.folder is None:
            return self._yaml
        members = self.folder.having(".txt")
        labels = zip(members, self.folder.read_all(members), strict=True)
        return packed([(self._path.name, self._yaml), *labels])

    @cached_property
    def folder(self) -> DiskFolder | None:
        """The folder that holds the splits, or None if none of them was found."""
        root = self.rooted[0]
        return None if root is None else DiskFolder(root, Path(root))

    @cached_property
    def rooted(self) -> tuple[str | None, DatasetYaml]:
        """The folder that holds the splits, and the YAML with its paths made relative to that.

        If no split is found, the folder is None and the paths are as written.
        """
        stated = parse_dataset_yaml(self.name, text_of(self.name, self._yaml))
        return with_root(stated, self._path.parent.as_posix())


def is_dataset_yaml(source: Source) -> bool:
    """Return whether a file is a YAML file that describes a YOLO dataset."""
    return source.name.lower().endswith(YAML_SUFFIXES) and lists_splits(source.utf8.decode())


def stem_of(name: str | os.PathLike[str]) -> str:
    """Return a file's name without its folders, its suffix and any .gz after that."""
    return PurePath(os.fspath(name).removesuffix(".gz")).stem


def is_npz(archive: Folder) -> bool:
    """Return whether an archive holds NumPy arrays and nothing else."""
    return bool(archive.sizes) and all(member.endswith(".npy") for member in archive.sizes)


def _is_folder(archive: Folder) -> bool:
    """Return whether a zip is a folder of files, and not a workbook or NumPy's arrays."""
    return not (_WORKBOOK_PARTS & archive.sizes.keys() or is_npz(archive))


def _large_zip(name: str, file: Path) -> ZipFolder | None:
    """Return the folder in a file, if that is a zip too large to hold in memory."""
    if not file.is_file() or (size := file.stat().st_size) <= _LARGEST_ZIP_HELD:
        return None
    limits.check_bytes(name, size)
    with file.open("rb") as stream:
        if stream.read(4) != b"PK\x03\x04":
            return None
    folder = ZipFolder(name, file)
    return folder if _is_folder(folder) else None


def _stamp_of(file: Path) -> tuple[int, int] | None:
    """Return a file's size and time of change, or None if it is gone."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _opening_of_long_list(name: str, file: Path) -> bytes | None:
    """Return a file's opening, if that is in ASCII and begins a JSON list of records."""
    if not file.is_file() or file.stat().st_size <= _OPENING_BYTES:
        return None
    with file.open("rb") as stream:
        opening = stream.read(_OPENING_BYTES)
    if not (opens_as_records(opening) and opening.isascii()):
        return None
    if file.stat().st_size > _LONG_LIST_MEASURED_FROM:
        _check_size(name, file)
    return opening


def _read_file(name: str, file: Path) -> bytes:
    _check_size(name, file)
    return file.read_bytes()


def _check_size(name: str, file: Path) -> None:
    limits.check_bytes(name, size := file.stat().st_size)
    if size > MEASURED_FROM:
        with file.open("rb") as stream:
            measure(name, stream)


def _kaldi_folder(name: str, text: Path) -> dict[str, bytes]:
    """Read Kaldi's `text`, and those of the files beside it that describe its utterances."""
    beside = (text.with_name(each) for each in KALDI_FILES)
    files = [text, *(each for each in beside if is_allowed(each) and each.is_file())]
    return {each.name: _read_file(name, each) for each in dict.fromkeys(files)}


def _read_pipe(name: str, file: Path) -> bytes:
    with file.open("rb") as pipe, tempfile.SpooledTemporaryFile(MEASURED_FROM) as spool:
        for piece in pieces_of(pipe):
            spool.write(piece)
            limits.check_bytes(name, spool.tell())
        spool.seek(0)
        measure(name, spool)
        spool.seek(0)
        return spool.read()


def _only_table(folder: Folder) -> bytes:
    """Return the bytes of a folder's one table. Raise an InputError if it has none or several."""
    members = folder.having(*DATA_SUFFIXES) or folder.having(".txt")
    if not members:
        are_jpegs = folder.having(".jpg", ".jpeg") and not folder.having(".png")
        raise file_error(
            folder.name,
            "It holds no table, COCO JSON, YOLO text or Pascal VOC XML. If it holds the images, "
            "give it as those"
            + option_hint("--images")
            + ". If they are label masks, "
            + (
                "JPEG has blurred their classes: give each pixel its class, and save them as PNG"
                if are_jpegs
                else "say so" + option_hint("--task", "semantic")
            )
            + ".",
        )
    if len(members) > 1:
        raise file_error(
            folder.name,
            f"It holds several files that could be the one: {examples(members)}. Give one of them.",
        )
    limits.check_bytes(folder.name, folder.sizes[members[0]])
    with folder.open(members[0]) as stream:
        measure(folder.name_of(members[0]), stream)
    return folder.read(members[0])
