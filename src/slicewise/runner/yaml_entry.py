"""Loading YAML safely, with a file and a line for every value, so that errors can name them."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.decoding import decoded

_MOST_BYTES, _MOST_VALUES, _MOST_DEPTH = 10 * 1024**2, 2_000_000, 50
_TAG = "tag:yaml.org,2002:"
_PLAIN_KINDS = ("null", "bool", "int", "float", "str", "seq", "map", "merge", "timestamp")
_PLAIN_TAGS = {_TAG + each for each in _PLAIN_KINDS}


class _Loader(yaml.SafeLoader):
    """A safe loader that keeps dates as text, so that every value is plain JSON."""


_Loader.add_constructor(f"{_TAG}timestamp", lambda _, node: node.value)


@dataclass(frozen=True)
class Entry:
    """A YAML value and where it was written. It is false if the value is absent or null.

    A method that expects another kind of value raises a `SlicewiseError` that names the place.

    Attributes:
        file: The file's name, or the option that the text came from.
        node: The parsed value, or None if it is absent.
        name: What error messages call it.
        line: Its line, counted from 1.
        key_node: The key that it is under, if it is in a mapping.
    """

    file: str
    node: yaml.Node | None
    name: str = "The file"
    line: int = 1
    key_node: yaml.Node | None = None

    @classmethod
    def load(cls, path: Path, name: str) -> "Entry":
        """Read the file at `path`, which error messages call `name`.

        Raises:
            SlicewiseError: It is unreadable, too large, or refused by `parse`.
        """
        try:
            with path.open("rb") as stream:
                data = stream.read(_MOST_BYTES + 1)
        except OSError as error:
            raise SlicewiseError(f"{name} cannot be read ({error.strerror}).") from None
        if len(data) > _MOST_BYTES:
            raise SlicewiseError(f"{name} is larger than {_MOST_BYTES >> 20} MB. Split it.")
        text, _ = decoded(name, data)
        return cls.parse(text, name)

    @classmethod
    def parse(cls, text: str, file: str) -> "Entry":
        """Parse YAML text, which error messages call `file`.

        Raises:
            SlicewiseError: It is invalid, has a tag that is not plain data, or is too deep or
                large.
        """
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
        """Refuse unsafe tags and excessive depth or size, and return the node's number of values.

        Aliases are counted as if written out, since they can make a small file huge.
        """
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
        """The file and line, or the option, for the start of a message."""
        return self.file if self.file.startswith("--") else f"{self.file}, line {self.line}"

    def error(self, remedy: str) -> SlicewiseError:
        """Return an error whose message is this entry's place, followed by `remedy`."""
        return SlicewiseError(f"{self.place}: {remedy}")

    @property
    def is_mapping(self) -> bool:
        """Whether the value is a mapping."""
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        """Whether the value is a list."""
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def value(self) -> Any:
        """The value as plain Python data, or None if it is absent."""
        try:
            return self.node and _Loader("").construct_document(self.node)
        except (yaml.YAMLError, ValueError) as error:
            cause = getattr(error, "problem", error)
            raise self.error(
                f"{self.name} cannot be read: {cause}. Put quotes around it."
            ) from None

    def items(self) -> dict[str, "Entry"]:
        """Return a mapping's entries by key, with `<<` merged in. An absent entry has none."""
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
        """The key that this entry is under, as an entry itself."""
        return Entry(self.file, self.key_node, "A key", self.line)

    def get(self, *spellings: str) -> "Entry":
        """Return the entry under the first of these keys that is there, or else an absent one."""
        found = self.items()
        absent = Entry(self.file, None, quoted(spellings[0]), self.line)
        return next((found[each] for each in spellings if each in found), absent)

    def has(self, *spellings: str) -> bool:
        """Return whether a mapping has one of these keys, even with nothing after it."""
        return not self.items().keys().isdisjoint(spellings)

    def without(self, keys: Collection[str]) -> "Entry":
        """Return a mapping without some of its keys."""
        assert self.node is not None
        kept = [(each.key_node, each.node) for key, each in self.items().items() if key not in keys]
        return replace(self, node=yaml.MappingNode(self.node.tag, kept, self.node.start_mark))

    @property
    def has_anchor(self) -> bool:
        """Whether the value was written with an anchor, as that of every alias is."""
        assert self.node is not None
        mark = self.node.start_mark
        return str(mark.buffer)[mark.pointer] == "&"

    def listed(self) -> list["Entry"]:
        """Return a list's entries. A single value gives a list of one, and an absent one none."""
        if isinstance(self.node, yaml.SequenceNode):
            return [self._at(each, f"An entry of {self.name}") for each in self.node.value]
        return [self] if self else []

    def flattened(self) -> Iterator["Entry"]:
        """Yield the non-null entries of nested lists, which an alias of a list makes."""
        for each in self.listed():
            yield from each.flattened() if each.is_list else each.listed()

    def text(self, default: str = "") -> str:
        """Return a single value as it was written, or `default` if it is absent.

        It is not converted, so an input called 007 or `no` keeps its name.
        """
        if self and not isinstance(self.node, yaml.ScalarNode):
            raise self.error(f"{self.name} must be one text. Write it on this line.")
        return str(self.node.value) if self.node and self else default

    def number(self) -> float | None:
        """Return a finite number, or None if it is absent. Unlike YAML, this reads 1e-3 as one."""
        try:
            if not self or math.isfinite(value := float(self.text())):
                return value if self else None
        except ValueError:
            pass
        raise self.error(f"{self.name} cannot be {quoted(self.text())}. Write a number, like 0.5.")

    def flag(self, default: bool) -> bool:
        """Return true or false, or `default` if the value is absent."""
        if self and not isinstance(self.value, bool):
            raise self.error(f"{self.name} cannot be {quoted(self.value)}. Write true or false.")
        return bool(self.value) if self else default

    def repeated(self) -> list[str]:
        """Return a note for each key of a mapping that a later copy of it overrides.

        Call this before `items`, which brings in the keys that `<<` merges.
        """
        pairs = self.node.value if isinstance(self.node, yaml.MappingNode) else []
        keys = [self._at(key, "A key") for key, _ in pairs]
        last = {key.text(): key for key in keys}
        return [
            f"{key.place}: {quoted(key.text())} is ignored, as line {other.line} has it again."
            for key in keys
            if (other := last[key.text()]) is not key
        ]

    def unused(self, used: Collection[str]) -> list[str]:
        """Return a note for each key that is not in `used`, unless it starts with a dot."""
        return [
            f"{each.place}: {each.name} is ignored."
            for key, each in self.items().items()
            if key not in used and not key.startswith(".")
        ]

    def _at(self, node: yaml.Node, name: str) -> "Entry":
        return Entry(self.file, node, name, node.start_mark.line + 1)
