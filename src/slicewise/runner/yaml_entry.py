"""YAML, loaded safely, in which every value knows its file and line."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.readers.source import text_of

_MOST_BYTES, _MOST_VALUES, _MOST_DEPTH = 10 * 1024**2, 2_000_000, 50
_TAG = "tag:yaml.org,2002:"
_PLAIN_KINDS = ("null", "bool", "int", "float", "str", "seq", "map", "merge", "timestamp")
_PLAIN_TAGS = {_TAG + each for each in _PLAIN_KINDS}


class _Loader(yaml.SafeLoader):
    """A date stays the text that it was written as, so that every value is plain JSON."""


_Loader.add_constructor(f"{_TAG}timestamp", lambda _, node: node.value)


@dataclass(frozen=True)
class Entry:
    """A key that is left out, or empty, gives an entry that is false."""

    file: str
    node: yaml.Node | None
    name: str = "The file"
    line: int = 1
    key_node: yaml.Node | None = None

    @classmethod
    def load(cls, path: Path, name: str) -> "Entry":
        try:
            with path.open("rb") as stream:
                data = stream.read(_MOST_BYTES + 1)
        except OSError as error:
            raise SlicewiseError(f"{name} cannot be read ({error.strerror}).") from None
        if len(data) > _MOST_BYTES:
            raise SlicewiseError(f"{name} is larger than {_MOST_BYTES >> 20} MB. Split it.")
        return cls.parse(text_of(name, data), name)

    @classmethod
    def parse(cls, text: str, file: str) -> "Entry":
        try:
            entry = cls(file, yaml.compose(text, yaml.SafeLoader))
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise cls(file, None, line=line).error(
                f"It is not valid YAML: {error.problem}. Check the indentation, and put quotes "
                "around text that starts with * or holds a colon."
            ) from None
        except (yaml.YAMLError, RecursionError):
            raise cls(file, None).error(
                "It is not YAML that can be read. Save it as text."
            ) from None
        if entry.node is not None:
            entry._check(entry.node, 0, {})
        return entry

    def _check(self, node: yaml.Node, depth: int, sizes: dict[int, int]) -> int:
        """Return its size with every alias written out, which a small file can make huge."""
        if id(node) not in sizes:
            at = self._at(node, self.name)
            if node.tag not in _PLAIN_TAGS:
                raise at.error(f"The tag {quoted(node.tag)} is not read. Write a plain value.")
            if depth > _MOST_DEPTH:
                raise at.error(
                    f"It holds itself, or is over {_MOST_DEPTH} levels deep. Flatten it."
                )
            parts = [] if isinstance(node, yaml.ScalarNode) else node.value
            if isinstance(node, yaml.MappingNode):
                parts = [each for pair in parts for each in pair]
            sizes[id(node)] = 1 + sum(self._check(each, depth + 1, sizes) for each in parts)
            if sizes[id(node)] > _MOST_VALUES:
                raise at.error(f"Its aliases make over {_MOST_VALUES:,} values. Use fewer.")
        return sizes[id(node)]

    def __bool__(self) -> bool:
        return self.node is not None and self.node.tag != f"{_TAG}null"

    @property
    def place(self) -> str:
        return self.file if self.file.startswith("--") else f"{self.file}, line {self.line}"

    def error(self, remedy: str) -> SlicewiseError:
        return SlicewiseError(f"{self.place}: {remedy}")

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def value(self) -> Any:
        try:
            return self.node and _Loader("").construct_document(self.node)
        except (yaml.YAMLError, ValueError) as error:
            cause = getattr(error, "problem", error)
            raise self.error(
                f"{self.name} cannot be read: {cause}. Put quotes around it."
            ) from None

    def items(self) -> dict[str, "Entry"]:
        if not self:
            return {}
        if not isinstance(self.node, yaml.MappingNode):
            raise self.error(f"{self.name} must be a mapping. Write lines of `key: value` in it.")
        try:
            _Loader("").flatten_mapping(self.node)
        except yaml.YAMLError:
            raise self.error("`<<` merges mappings. Give it an alias of one.") from None
        keys = ((self._at(key, "A key"), value) for key, value in self.node.value)
        return {
            key.text(): Entry(self.file, value, quoted(key.text()), key.line, key.node)
            for key, value in keys
        }

    @property
    def key(self) -> "Entry":
        return Entry(self.file, self.key_node, "A key", self.line)

    def get(self, *spellings: str) -> "Entry":
        found = self.items()
        absent = Entry(self.file, None, quoted(spellings[0]), self.line)
        return next((found[each] for each in spellings if each in found), absent)

    def listed(self) -> list["Entry"]:
        """One value stands for a list of it."""
        if isinstance(self.node, yaml.SequenceNode):
            return [self._at(each, f"An entry of {self.name}") for each in self.node.value]
        return [self] * bool(self)

    def flattened(self) -> Iterator["Entry"]:
        """An alias of a list puts a list inside a list."""
        for each in self.listed():
            yield from each.flattened() if each.is_list else each.listed()

    def text(self, default: str = "") -> str:
        """As it was written, so that an input called 007 or `no` keeps its name."""
        if self and not isinstance(self.node, yaml.ScalarNode):
            raise self.error(f"{self.name} must be one text. Write it on this line.")
        return str(self.node.value) if self.node and self else default

    def number(self) -> float | None:
        """YAML itself reads 1e-3 as text."""
        try:
            if not self or math.isfinite(value := float(self.text())):
                return value if self else None
        except ValueError:
            pass
        raise self.error(f"{self.name} cannot be {quoted(self.text())}. Write a number, like 0.5.")

    def flag(self, default: bool) -> bool:
        if self and not isinstance(self.value, bool):
            raise self.error(f"{self.name} cannot be {quoted(self.value)}. Write true or false.")
        return bool(self.value) if self else default

    def repeated(self) -> list[str]:
        """Call it before `items`, which brings in the keys that `<<` merges."""
        pairs = self.node.value if isinstance(self.node, yaml.MappingNode) else []
        keys = [self._at(key, "A key") for key, _ in pairs]
        last = {key.text(): key for key in keys}
        return [
            f"{key.place}: {quoted(key.text())} is ignored, as line {other.line} has it again."
            for key in keys
            if (other := last[key.text()]) is not key
        ]

    def unused(self, used: Collection[str]) -> list[str]:
        return [
            f"{each.place}: {each.name} is ignored."
            for key, each in self.items().items()
            if key not in used and not key.startswith(".")
        ]

    def _at(self, node: yaml.Node, name: str) -> "Entry":
        return Entry(self.file, node, name, node.start_mark.line + 1)
