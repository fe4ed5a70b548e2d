"""A user's file as bytes, and the choices that say how to read it."""

import gzip
import hashlib
import io
import json
import os
import zlib
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Literal, TypeVar, get_args

from slicewise.core.errors import file_error
from slicewise.core.readers import limits
from slicewise.core.settings import check_choice

ScoreType = Literal["probability", "logit", "raw", "distance"]
BoxFormat = Literal["xywh", "xyxy", "cxcywh", "xywh-fraction", "xyxy-fraction", "cxcywh-fraction"]

_Parsed = TypeVar("_Parsed")
_UNPACK_STEP = 16 * 1024**2


class Source:
    """A file's name and bytes. What kind of file it is comes from the bytes, not the name."""

    def __init__(self, name: str, data: bytes) -> None:
        limits.check_bytes(name, len(data))
        self.name = name
        self.data = data
        self._parsed: dict[Callable[[Source], Any], Any] = {}

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Source":
        name = os.fspath(path)
        try:
            file = Path(name).expanduser()
            if file.is_dir():
                raise file_error(name, "It is a folder. Give the path of a file in it.")
            limits.check_bytes(name, file.stat().st_size)
            if file.is_file():
                return cls(name, file.read_bytes())
            with file.open("rb") as pipe:
                return cls(name, _read_within_limit(name, pipe))
        except FileNotFoundError:
            raise file_error(name, "There is no such file. Check the path.") from None
        except (OSError, ValueError, RuntimeError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise file_error(name, f"It cannot be opened ({cause}). Check the path.") from None

    @property
    def stem(self) -> str:
        return PurePath(self.name.removesuffix(".gz")).stem

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def content(self) -> bytes:
        """The bytes, unpacked if they are gzip."""
        if not self.data.startswith(b"\x1f\x8b"):
            return self.data
        try:
            return _read_within_limit(self.name, gzip.GzipFile(fileobj=io.BytesIO(self.data)))
        except (OSError, EOFError, zlib.error) as error:
            raise file_error(self.name, f"Its gzip is damaged ({error}). Pack it again.") from None

    @cached_property
    def encoding(self) -> str:
        """The Unicode encoding that the bytes show, or else Windows-1252."""
        if self.content.isascii() and b"\0" not in self.content[:4]:
            return "utf-8"
        for encoding in (json.detect_encoding(self.content), "windows-1252"):
            try:
                self.content.decode(encoding)
            except UnicodeDecodeError:
                continue
            return encoding
        raise file_error(self.name, "It is no text that Slicewise can read. Save it as UTF-8.")

    @cached_property
    def utf8(self) -> bytes:
        if self.encoding == "utf-8":
            return self.content
        return self.content.decode(self.encoding).encode()

    def parsed(self, parse: "Callable[[Source], _Parsed]") -> _Parsed:
        """Parse once: one file may be read as ground truth, metadata and two models."""
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        result: _Parsed = self._parsed[parse]
        return result


def _read_within_limit(name: str, stream: io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while step := stream.read(_UNPACK_STEP):
        content.write(step)
        limits.check_bytes(name, content.tell())
    return content.getvalue()


@dataclass(frozen=True, eq=False)
class Upload:
    """A file, with corrections to what would be guessed about it."""

    file: Source | str | os.PathLike[str]
    _: KW_ONLY
    columns: Mapping[str, str] = field(default_factory=dict)  # role to column; "" for none
    score_type: ScoreType = "probability"
    positive: str | None = None  # the class that a single score speaks for
    class_map: Mapping[str, str] = field(default_factory=dict)  # as in the file, to the truth's
    class_shift: int = 0  # added to the file's class numbers
    box_format: BoxFormat = "xywh"
    skip_unknown: bool = False  # leave out detections on images that the ground truth lacks
    partial: bool = False  # an image with no detection was never run, rather than found empty

    def __post_init__(self) -> None:
        check_choice("score type", self.score_type, get_args(ScoreType))
        check_choice("box format", self.box_format, get_args(BoxFormat))

    @cached_property
    def source(self) -> Source:
        return self.file if isinstance(self.file, Source) else Source.open(self.file)
