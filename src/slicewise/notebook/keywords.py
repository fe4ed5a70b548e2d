"""Rewords messages for a notebook, where an option is a keyword of `compare` and not a flag."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import wraps
from typing import ParamSpec, TypeVar

from slicewise.core.errors import InputError, SlicewiseError
from slicewise.core.intake.weight_column import WEIGHT
from slicewise.core.messages import Hint, hints_in
from slicewise.core.model.notes import Note
from slicewise.core.model.options import is_declared
from slicewise.core.model.settings import COSTS
from slicewise.core.readers.files.upload import Upload

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")

_KEYWORDS = ("task", "positive", "score_type", "metric", "threshold", "metadata", "embeddings")
_OF_A_FILE = {each.name: each.default for each in fields(Upload)}
_PLACEHOLDERS = ("NAME", "CLASS", "FILE")


def with_keywords(text: str) -> str:
    """Return a message with each option named as `compare` takes it.

    >>> from slicewise.core.messages import option_hint
    >>> print(with_keywords("Say so" + option_hint("--score-type", "logit or raw") + "."))
    Say so (score_type='logit' or score_type='raw').
    """
    plain = str(text)
    for hint in hints_in(text):
        written = " or ".join(filter(None, (_argument(hint.flag, v) for v in _choices(hint))))
        plain = plain.replace(hint.in_shell, f" ({written})" if written else "")
    return plain


def note_with_keywords(note: Note) -> Note:
    """Return a note whose finding and remedy are worded as by `with_keywords`."""
    finding, remedy = with_keywords(note.finding), with_keywords(note.remedy)
    return Note(finding, level=note.level, remedy=remedy, key=note.key, file=note.file)


def errors_with_keywords(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
    """Make a function's errors read as by `with_keywords`. They keep their type and traceback."""

    @wraps(function)
    def call(*arguments: _Given.args, **keywords: _Given.kwargs) -> _Result:
        try:
            return function(*arguments, **keywords)
        except SlicewiseError as error:
            _reword(error)
            raise

    return call


def _reword(error: SlicewiseError) -> None:
    if isinstance(error, InputError):
        error.problems = tuple(replace(p, remedy=with_keywords(p.remedy)) for p in error.problems)
    elif hints_in(error.message):
        error.args = (with_keywords(error.message),)


def _choices(hint: Hint) -> list[str]:
    """Return the values that a hint offers. Some are listed in one text, as in "logit or raw"."""
    if hint.flag not in ("--score-type", "--encoding"):
        return list(hint.values) or [""]
    listed = ", ".join(hint.values).replace(" or ", ", ")
    return listed.split(", ")


def _argument(flag: str, typed: str) -> str:
    """Return a flag and its value as an argument in Python, or nothing if there is none for it."""
    name, typed = flag.removeprefix("--").replace("-", "_"), typed.strip("'")
    key, is_pair, value = typed.partition("=")
    if name == "column" and key == WEIGHT:
        return f"weights={_literal(value) if value else False}"
    if name == "column":
        return (
            f"columns={{{key!r}: {_literal(value) if value else repr('')}}}"
            if key
            else "columns=..."
        )
    if name == "class_map":
        return f"class_map={{{key!r}: {value!r}}}" if is_pair else "class_map=..."
    if name == "confirm":
        return f"confirm=[{_literal(typed)}]"
    if name in _KEYWORDS:
        return f"{name}={_literal(typed)}"
    if name in COSTS:
        return f"settings=Settings({name}=...)"
    if (option := name.removeprefix("truth_")) in _OF_A_FILE:
        usual = _OF_A_FILE[option]
        written = "True" if usual is False else typed if usual == 0 and typed else _literal(typed)
        return f"Upload({'path' if option == name else 'truth_path'}, {option}={written})"
    return f"configuration=Configuration({name}=...)" if is_declared(name) else ""


def _literal(typed: str) -> str:
    return "..." if not typed or typed in _PLACEHOLDERS else repr(typed.strip("'"))
