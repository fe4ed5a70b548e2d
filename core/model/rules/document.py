"""Converting rules to and from a document: the plain dict that TOML files and the database hold.

A document's keys are the fields of `Rules`, and those of its tables are the fields of `Margin`,
`Limit`, `AcceptedLoss` and `Domain`. A field's type decides how it is checked, read and written,
through `_FORMS`. Its metadata can adjust that:

- `always_written`: write the key even when it has its default value.
- `file_type`, `file_default`: what a document may hold and what a missing key means, where these
  differ from the constructor's. Such a value is read and written as it is.

The functions here are given the class `Rules` as `cls`, since its methods are built on them.
Documents are stored and hashed, so the order of their keys must not change.
"""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from enum import IntEnum
from functools import cache, partial
from typing import Any, TypeVar, get_args, get_origin

import msgspec

from slicewise.core.errors import SlicewiseError, file_error
from slicewise.core.model.conditions import Condition
from slicewise.core.model.rules.domain import Domain, Level
from slicewise.core.model.rules.notation import read_condition, read_level, written, written_level
from slicewise.core.phrases import listed
from slicewise.core.readers.files.source import Source

_Built = TypeVar("_Built")

_MOST_BYTES = 20 * 1024**2


def read_toml(cls: type[_Built], source: Source) -> _Built:
    """Read the rules in a TOML file, as an instance of `cls`.

    Raises:
        InputError: If the source is a folder, is too large, is not TOML, or holds no valid rules.
    """
    if source.folder is not None or len(source.data) > _MOST_BYTES:
        raise file_error(source.name, f"Rules are one TOML file of up to {_MOST_BYTES >> 20} MB.")
    text = source.utf8.decode().replace("\r\n", "\n").replace("\r", "\n")
    try:
        if not (document := tomllib.loads(text)):
            raise SlicewiseError("It holds no rule. Write at least one, such as margin = 0.01.")
        return read_document(cls, document)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise file_error(source.name, f"It is not valid TOML: {error}.") from None
    except SlicewiseError as error:
        raise file_error(source.name, error.message) from None


def read_document(cls: type[_Built], document: Mapping[str, Any]) -> _Built:
    """Check a document, and build an instance of `cls` from it.

    Raises:
        SlicewiseError: If a key is unknown or missing, or a value cannot be used.
    """
    try:
        checked = msgspec.convert(document, _struct_for(cls))  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        raise SlicewiseError(_explain(cls, error)) from None
    rules: _Built = _read(cls, checked)
    return rules


def as_document(cls: type[_Built], rules: _Built) -> dict[str, Any]:
    """Return the rules as plain JSON, without the keys that are empty or at their default."""
    document = _write(cls, rules)
    # In stored documents, the switches that are off come last.
    switched_off = [name for name, value in document.items() if value is False]
    return _with_last(document, switched_off)


def as_toml(document: Mapping[str, Any], case_keys: Sequence[str]) -> str:
    """Return a document as TOML text, with conditions and coverage values written inline.

    `case_keys` are the keys whose value is a table of test cases by name.

    >>> print(as_toml({"cases": {"At night": {"where": {"time": "night"}}}}, ["cases"]), end="")
    [cases."At night"]
    where = {time = "night"}
    """
    import tomlkit

    def inline(value: Any) -> Any:
        if isinstance(value, dict):
            table = tomlkit.inline_table()
            table.update({key: inline(each) for key, each in value.items()})
            return table
        if isinstance(value, list):
            array = tomlkit.array()
            array.extend(map(inline, value))
            return array
        return value

    laid_out = dict(document)
    for kind in laid_out.keys() & case_keys:
        laid_out[kind] = {
            name: {key: inline(part) for key, part in each.items()}
            for name, each in laid_out[kind].items()
        }
    if coverage := laid_out.get("coverage"):
        values = {name: inline(each) for name, each in coverage["values"].items()}
        laid_out["coverage"] = {k: inline(v) for k, v in coverage.items()} | {"values": values}
    # tomlkit writes the escape character in a way that only TOML 1.1 reads.
    # Splitting at escaped backslashes keeps a backslash before an "e" from being taken for it.
    pieces = tomlkit.dumps(laid_out).split("\\\\")
    return "\\\\".join(piece.replace("\\e", "\\u001b") for piece in pieces)


def _explain(cls: type, error: msgspec.ValidationError) -> str:
    """Reword msgspec's error for the author of a rules file."""
    finding = (
        str(error)
        .replace("Object contains unknown field", "There is no key")
        .replace("Object missing required field", "It lacks the key")
        .replace("`$.", "`")
        .replace(" - at", " at")
    )
    if not finding.startswith("There is no"):
        return f"{finding}."
    plain = [key.name for key in _keys_of(cls) if key.form.section is _Section.PLAIN]
    tables = [key.name for key in _keys_of(cls) if key.form.section is not _Section.PLAIN]
    return (
        f"{finding}. The keys are {listed(plain)}; the tables are {listed(tables)}. "
        "Plain keys go above the first table."
    )


class _Section(IntEnum):
    """The parts of a rules file, in the order in which they are written."""

    PLAIN = 0
    REPEATED_TABLES = 1
    SINGLE_TABLE = 2


def _unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True, slots=True)
class _Form:
    """How the fields of one type appear in a document.

    Attributes:
        file_type: The type that msgspec checks the document's value against.
        read: Turns the checked value into the field's. It is not called for None.
        write: Turns the field's value into plain JSON. It is not called for None.
        section: Where in a rules file the key goes.
    """

    file_type: Any
    read: Callable[[Any], Any] = _unchanged
    write: Callable[[Any], Any] = _unchanged
    section: _Section = _Section.PLAIN


@dataclass(frozen=True, slots=True)
class _Key:
    """One field of a dataclass, as a key of a document."""

    name: str
    form: _Form
    default: Any  # as plain JSON; msgspec.NODEFAULT if the key must be given
    always_written: bool


@cache
def _keys_of(cls: type) -> list[_Key]:
    """Return a key for each field of a dataclass, in the order of a rules file."""
    keys = []
    for field in fields(cls):
        form = _form_of(field)
        always_written = field.metadata.get("always_written", False)
        keys.append(_Key(field.name, form, _default_of(field, form), always_written))
    return sorted(keys, key=lambda key: key.form.section)


def _form_of(field: Field[Any]) -> _Form:
    if "file_type" in field.metadata:
        return _Form(field.metadata["file_type"])
    if get_origin(field.type) is Sequence:
        (entry,) = get_args(field.type)
        if isinstance(entry, type) and is_dataclass(entry):
            return _form_of_entries(entry)
    return _FORMS[field.type]


def _form_of_entries(cls: type) -> _Form:
    """Return the form of a sequence of dataclasses, such as the margins: a table for each."""
    return _Form(
        list[_struct_for(cls)],  # type: ignore[misc]
        read=lambda tables: tuple(_read(cls, table) for table in tables),
        write=lambda entries: [_write(cls, entry) for entry in entries],
        section=_Section.REPEATED_TABLES,
    )


def _default_of(field: Field[Any], form: _Form) -> Any:
    """Return the value that a document has for a field when it leaves the key out."""
    if "file_default" in field.metadata:
        return field.metadata["file_default"]
    default = field.default if field.default_factory is MISSING else field.default_factory()
    if default is MISSING:
        return msgspec.NODEFAULT
    return None if default is None else form.write(default)


@cache
def _struct_for(cls: type) -> Any:
    """Return the msgspec type that checks the document of a dataclass."""
    keys = [(key.name, key.form.file_type, key.default) for key in _keys_of(cls)]
    # Unknown keys are refused, since a misspelt one would otherwise switch a rule off unseen.
    return msgspec.defstruct(cls.__name__, keys, kw_only=True, forbid_unknown_fields=True)


def _read(cls: type, checked: msgspec.Struct) -> Any:
    """Build a dataclass from its checked document."""
    arguments = {}
    for key in _keys_of(cls):
        value = getattr(checked, key.name)
        arguments[key.name] = None if value is None else key.form.read(value)
    return cls(**arguments)


def _write(cls: type, instance: Any) -> dict[str, Any]:
    """Return the document of a dataclass."""
    document = {}
    for key in _keys_of(cls):
        given = getattr(instance, key.name)
        value = None if given is None else key.form.write(given)
        is_empty = not value and value is not False and not isinstance(value, float)
        if key.always_written or not (is_empty or value == key.default):
            document[key.name] = value
    return document


def _with_last(document: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Return a document with the named keys moved to its end, in that order."""
    others = {name: value for name, value in document.items() if name not in names}
    return others | {name: document[name] for name in names if name in document}


def _write_slice_by(slice_by: Sequence[Sequence[str]]) -> list[str | list[str]]:
    return [columns[0] if len(columns) == 1 else list(columns) for columns in slice_by]


def _write_coverage(domain: Domain) -> dict[str, Any]:
    return _with_last(_write(Domain, domain), ["combine", "skip", "values"])


# The form of each type of field. A rule of a new type needs an entry here.
_FORMS: dict[Any, _Form] = {
    str: _Form(str),
    str | None: _Form(str | None),
    bool: _Form(bool),
    bool | None: _Form(bool | None),
    float: _Form(float, write=float),
    float | None: _Form(float | None, write=float),
    Sequence[str]: _Form(list[str], write=list),
    Sequence[Sequence[str]]: _Form(list[list[str]], write=lambda rows: list(map(list, rows))),
    Sequence[str | Sequence[str]]: _Form(list[str | list[str]], write=_write_slice_by),
    Mapping[str, Condition]: _Form(
        dict[str, dict[str, Any]],
        read=lambda cases: {name: read_condition(name, table) for name, table in cases.items()},
        write=lambda cases: {name: written(condition) for name, condition in cases.items()},
        section=_Section.REPEATED_TABLES,
    ),
    Mapping[str, Sequence[Level]]: _Form(
        dict[str, list[Any]],
        read=lambda columns: {
            name: [read_level(name, level) for level in levels] for name, levels in columns.items()
        },
        write=lambda columns: {
            name: [written_level(level) for level in levels] for name, levels in columns.items()
        },
    ),
    Sequence[Mapping[str, Level]]: _Form(
        list[dict[str, Any]],
        read=lambda rows: [
            {name: read_level(name, level) for name, level in row.items()} for row in rows
        ],
        write=lambda rows: [
            {name: written_level(level) for name, level in row.items()} for row in rows
        ],
    ),
}
# This one is built from the forms of the domain's own fields, above.
_FORMS[Domain | None] = _Form(
    _struct_for(Domain) | None,
    read=partial(_read, Domain),
    write=_write_coverage,
    section=_Section.SINGLE_TABLE,
)
