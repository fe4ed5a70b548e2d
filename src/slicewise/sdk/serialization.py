"""Users' dataclasses to plain JSON and back. Nothing is pickled, and no stored name is imported."""

import hashlib
import inspect
import json
import os
from abc import ABCMeta
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date, datetime
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, ClassVar, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.python_objects import CLASS, KIND, fields_of
from slicewise.core.phrases import quoted

_PLAIN = {str, int, float, bool, NoneType}
_canonical = json.JSONEncoder(separators=(",", ":"), sort_keys=True).encode

_EXTRAS, _OPTIONAL = "_extra_keywords", "slicewise_optional"

Decoder = Callable[[Any], Any]


@dataclass(frozen=True)
class DataObject:
    """The base of every sample, ground truth, inference and annotation, and of their parts."""

    __test__ = False  # or pytest would collect TestSample
    _kind: ClassVar[str | None] = None
    # A subclass that is a pydantic dataclass may then have fields of NumPy's types.
    __pydantic_config__: ClassVar[Any] = {"arbitrary_types_allowed": True}


class _TakesExtraKeywords(ABCMeta):
    """Keeps the keywords that a class has no field for, whoever wrote its `__init__`."""

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        if not keywords or keywords.keys() <= (known := _keywords_of(cls)):
            return super().__call__(*arguments, **keywords)
        extras = {name: keywords.pop(name) for name in list(keywords) if name not in known}
        if taken := [name for name in extras if hasattr(cls, name)]:
            raise SlicewiseError(
                f"A {cls.__name__} has its own {quoted(taken[0])}. Give your value another name."
            )
        return with_extras(super().__call__(*arguments, **keywords), extras)


@cache
def _keywords_of(kind: Any) -> frozenset[str]:
    # pydantic's `__init__` takes anything, and it lists the real names in `__signature__`.
    signature = vars(kind).get("__signature__") and inspect.signature(kind)
    named = (signature or inspect.signature(kind.__init__)).parameters
    return frozenset([*named, *(each.name for each in fields(kind))])


@dataclass(frozen=True)
class Extensible(DataObject, metaclass=_TakesExtraKeywords):
    """The base of annotations and assets. Extra keywords become attributes, and are stored.

    Other classes refuse them, since a misspelt metric would silently keep its default.
    """


def with_extras(value: Any, extras: Mapping[str, Any]) -> Any:
    """Give a new annotation or asset further attributes to be stored with it, and return it."""
    names = tuple(dict.fromkeys([*getattr(value, _EXTRAS, ()), *extras]))
    for name, each in {**extras, _EXTRAS: names}.items():
        object.__setattr__(value, name, each)
    return value


def optional_keyword() -> Any:
    """Declare a keyword-only field that is stored only if it is set.

    Adding such a field to a class changes neither its subclasses' arguments nor its samples' ids.
    """
    return field(default=None, kw_only=True, metadata={_OPTIONAL: True})


def key_of(sample: Any) -> str:
    """Return a sample's id: a hash of its fields other than `metadata`, without its class name."""
    text = _canonical(encode(sample, identity=True))
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def encode(value: Any, *, identity: bool = False) -> Any:
    """Convert a value to plain lists, dicts, numbers and text.

    Args:
        value: The value, which may hold dataclasses, arrays, enums, dates and paths.
        identity: Whether to keep only what identifies a sample. Class names and `metadata` fields
            are then dropped, and 1.0 becomes 1.

    Raises:
        SlicewiseError: If it holds a type that cannot be stored.
    """
    kind: Any = type(value)
    if kind in _PLAIN:
        return int(value) if identity and kind is float and value.is_integer() else value
    if kind is list or kind is tuple:
        return [encode(each, identity=identity) for each in value]
    if (layout := _layout(kind, identity)) is not None:
        tags, names, optional = layout
        if optional:
            names = [n for n in names if n not in optional or getattr(value, n) is not None]
        if extras := getattr(value, _EXTRAS, None):
            names = [*names, *extras]
        return tags | {name: encode(getattr(value, name), identity=identity) for name in names}
    if isinstance(value, Mapping):
        return {str(encode(key)): encode(each, identity=identity) for key, each in value.items()}
    return encode(_simpler(value), identity=identity)


def _simpler(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # numpy's arrays and numbers, and tensors
        return value.tolist()
    for plain in (str, int, float):
        if isinstance(value, plain):
            return plain(value)
    if isinstance(value, Set):
        return sorted(value, key=repr)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise SlicewiseError(
        f"A value of the type {type(value).__name__} cannot be stored. Use numbers, text, lists, "
        "dicts, arrays and dataclasses, and a locator for an image or any other file."
    )


@cache
def _layout(kind: type, identity: bool) -> tuple[dict[str, str], list[str], set[str]] | None:
    """Return a dataclass's tags, its fields to encode and the optional ones, or else None."""
    if not is_dataclass(kind):
        return None
    names = [each.name for each in fields(kind)]
    optional = {each.name for each in fields(kind) if _OPTIONAL in each.metadata}
    if identity:
        return {}, [name for name in names if name != "metadata"], optional
    known = getattr(kind, "_kind", None)
    return {CLASS: kind.__name__} | ({KIND: known} if known else {}), names, optional


def to_json(value: Any) -> str:
    """Write an encoded value as compact JSON.

    msgspec is far quicker, but writes NaN as null and refuses lone surrogates, so `json` handles
    those.
    """
    try:
        if b"null" not in (data := msgspec.json.encode(value)):
            return data.decode()
    except (TypeError, ValueError):
        pass
    return json.dumps(value, separators=(",", ":"))


def from_json(text: str) -> Any:
    """Parse JSON that `to_json` wrote."""
    try:
        return msgspec.json.decode(text)
    except ValueError:  # only `json` reads NaN and lone surrogates
        return json.loads(text)


def decode(text: str, kind: Any, under: str | None = None) -> Any:
    """Rebuild an object from its stored JSON.

    Args:
        text: The JSON.
        kind: The type to build.
        under: The key that holds the object, if it is not the whole document.

    Raises:
        SlicewiseError: If the stored value no longer fits the type.
    """
    try:
        stored = from_json(text)
        return decoder(kind)(stored[under] if under else stored)
    except (TypeError, ValueError) as error:
        raise SlicewiseError(
            f"What was stored no longer fits {getattr(kind, '__name__', kind)}: {error}. "
            "Give a new field a default, or store it anew (reset=True)."
        ) from error


@cache
def decoder(hint: Any) -> Decoder:
    """Return a function that converts an encoded value back to the type that a hint names."""
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return _either([each for each in inner if each is not NoneType])
    if not isinstance(origin, type) or origin in _PLAIN or hint is Any:
        return _as_it_is if origin in _PLAIN else _untyped
    if is_dataclass(origin):
        return lambda value: None if value is None else _built(value, (origin,))
    if issubclass(origin, Mapping):
        keys, values = (*inner, Any, Any)[:2] if inner else (Any, Any)
        key = keys if keys in (int, float) else _as_it_is
        each = decoder(values)
        return _unless_none(lambda value: {key(k): each(v) for k, v in value.items()})
    if issubclass(origin, tuple) and hasattr(origin, "_fields"):
        named: Any = origin
        return _unless_none(lambda value: named(*map(_untyped, value)))
    if origin is tuple and inner and inner[-1] is not ...:
        parts = list(map(decoder, inner))
        return _unless_none(lambda value: tuple(f(v) for f, v in zip(parts, value, strict=True)))
    if issubclass(origin, Sequence | Set) and not issubclass(origin, Enum):
        made = origin if origin in (tuple, set, frozenset) else list
        each = decoder(inner[0] if inner else Any)
        return _unless_none(lambda value: made(map(each, value)))
    if origin in (date, datetime):
        return _unless_none(origin.fromisoformat)
    if issubclass(origin, Enum | os.PathLike):
        return _unless_none(origin)
    return _unless_none(np.asarray) if origin is np.ndarray else _untyped


def _as_it_is(value: Any) -> Any:
    return value


def _unless_none(read: Decoder) -> Decoder:
    return lambda value: None if value is None else read(value)


def _either(hints: list[Any]) -> Decoder:
    if len(hints) == 1:
        return decoder(hints[0])
    classes = tuple(each for each in hints if isinstance(each, type) and is_dataclass(each))
    return lambda value: (
        _built(value, classes)
        if classes and isinstance(value, dict) and CLASS in value
        else _untyped(value)
    )


def _untyped(value: Any) -> Any:
    """Decode a value that has no usable type hint, rebuilding any `DataObject` in it."""
    if isinstance(value, list):
        return list(map(_untyped, value))
    if not isinstance(value, dict):
        return value
    if CLASS in value and _named(value[CLASS], (DataObject,)):
        return _built(value, (DataObject,))
    return {key: _untyped(each) for key, each in value.items()}


def _built(value: Mapping[str, Any], expected: tuple[type, ...]) -> Any:
    """Build a dataclass, as the stored subclass if this process defines it, or else as expected."""
    kind = _named(value.get(CLASS), expected) or expected[0]
    given, later = _readers(kind)
    keywords = {name: read(value[name]) for name, read in given if name in value}
    if isinstance(kind, _TakesExtraKeywords) and value.keys() - keywords.keys() - {CLASS, KIND}:
        known = _keywords_of(kind)
        keywords |= {
            name: _untyped(each)
            for name, each in fields_of(value)
            if name not in known and not hasattr(kind, name)
        }
    made = kind(**keywords)
    for name, read in later:
        if name in value:
            object.__setattr__(made, name, read(value[name]))
    return made


def _named(name: str | None, expected: tuple[type, ...]) -> type | None:
    if name == expected[0].__name__:
        return expected[0]
    return next((kind for kind in _family(expected) if kind.__name__ == name), None)


def _family(kinds: Sequence[type]) -> Iterator[type]:
    """Yield some classes and all their subclasses."""
    yield from kinds
    for kind in kinds:
        yield from _family(kind.__subclasses__()[::-1])  # in a notebook, the last definition stands


@cache
def _readers(kind: Any) -> tuple[list[tuple[str, Decoder]], ...]:
    """Return the decoders of the fields that `__init__` takes, and of those that it does not."""
    hints = hints_of(kind)
    return tuple(
        [(each.name, decoder(hints[each.name])) for each in fields(kind) if each.init == init]
        for init in (True, False)
    )


def hints_of(kind: Any) -> dict[str, Any]:
    """Return a class's type hints. Raise `SlicewiseError` if one names an unknown type."""
    with suppress(NameError):
        return get_type_hints(kind)
    # With postponed annotations, a class that is local to a function cannot be looked up by name.
    known = {each.__name__: each for each in _family([DataObject])}
    try:
        return get_type_hints(kind, localns=known)
    except NameError as error:
        raise SlicewiseError(
            f"The fields of {quoted(kind.__name__)} cannot be read: {error}."
        ) from None
