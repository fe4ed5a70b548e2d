"""How a task declares a choice in its judging, such as a tolerance or the IoU thresholds.

The shell's options, the app's fields and `Configuration` are all built from these declarations.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Generic, TypeVar

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import lower_first, quoted

_Value = TypeVar("_Value")
_DECLARED: dict[str, "Option[Any]"] = {}


@dataclass(frozen=True, kw_only=True)
class Option(Generic[_Value]):
    """A choice that changes a task's outcomes. Making one declares it.

    Attributes:
        name: Its keyword in `Configuration`. With dashes, it is the option in the shell.
        label: The name of its field in the app.
        help: What it means, in a sentence or two.
        default: What the task takes if it is left open. None if that depends on the data.
        read: Turns what is typed into a value.
        check: Returns a value in its stored form, or raises a `SlicewiseError` if it is unusable.
        write: Turns a value into what would be typed.
        describe: Puts a value in words, for the name of a configuration.
        metavar: What stands for the value in the shell's help.
        may_be_a_file: Whether the shell also takes the path of a file that holds the text.
    """

    name: str
    label: str
    help: str
    default: _Value
    read: Callable[[str], Any]
    check: Callable[[Any], _Value]
    write: Callable[[Any], str]
    describe: Callable[[Any], str]
    metavar: str = "X"
    may_be_a_file: bool = False

    def __post_init__(self) -> None:
        _DECLARED.setdefault(self.name, self)  # a task may copy one to give it another default

    @property
    def flag(self) -> str:
        """The option in the shell, such as `--target-fmr`."""
        return f"--{self.name.replace('_', '-')}"

    @property
    def typed_default(self) -> str:
        """The default as it would be typed. It is empty if the default depends on the data."""
        return "" if self.default is None else self.write(self.default)


def declared_options() -> Mapping[str, Option[Any]]:
    """Return every task's options by name, in the order that they were declared."""
    import_module("slicewise.core.tasks").all_tasks()  # finding the tasks declares their options
    return _DECLARED


def is_declared(name: str) -> bool:
    """Return whether a task has an option of this name."""
    # A task asks for its own options while its module is imported, too early to find all tasks.
    return name in _DECLARED or name in declared_options()


def number_option(
    name: str, label: str, help: str, *, default: _Value, least: float, most: float
) -> Option[_Value]:
    """Declare an option that is one number. It must be whole if `least` is an `int`.

    Args:
        name: Its keyword in `Configuration`.
        label: The name of its field in the app, and of the option in messages.
        help: What it means.
        default: What the task takes if it is left open. None if that depends on the data.
        least: The smallest value that can be used.
        most: The largest.
    """
    words = lower_first(label)
    return Option(
        name=name,
        label=label,
        help=help,
        default=default,
        read=partial(read_number, what=words),
        check=partial(_checked_number, words, least, most),
        write="{:g}".format,
        describe=lambda value: f"{words} {value:g}",
        metavar="N" if isinstance(least, int) else "X",
    )


def _checked_number(words: str, least: float, most: float, given: float) -> Any:
    must_be_whole = isinstance(least, int)
    if not least <= given <= most or (must_be_whole and given % 1):
        kind = "a whole number" if must_be_whole else "a number"
        raise SlicewiseError(
            f"The {words} cannot be {given:g}. Give {kind} from {least:g} to {most:g}."
        )
    return int(given) if must_be_whole else float(given)


def read_number(text: str, what: str = "") -> float:
    """Return a typed number, or raise a `SlicewiseError` that names `what` it was typed for."""
    try:
        return float(text)
    except ValueError:
        typed = f"The {what} {quoted(text)}" if what else quoted(text)
        raise SlicewiseError(f"{typed} is no number. Write one such as 0.5.") from None


def read_numbers(text: str) -> list[float]:
    """Return the numbers in a typed list, whatever brackets and separators it has."""
    return [read_number(word) for word in re.findall(r"[^\s,;\[\]()]+", text)]


def write_numbers(numbers: Iterable[float]) -> str:
    """Return some numbers as a list that `read_numbers` reads."""
    return ", ".join(f"{number:g}" for number in numbers)
