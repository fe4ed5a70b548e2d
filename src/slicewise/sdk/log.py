"""Messages and progress bars for users' scripts and evaluators, on standard error."""

from collections.abc import Iterable
from typing import Any, TypeVar

from rich.markup import escape
from rich.progress import track

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples
from slicewise.sdk.inferring import console

_Item = TypeVar("_Item")
_settings = {"verbose": True}


def initialize(*, verbose: bool = True, **others: Any) -> None:
    """Choose how much `slicewise.workflow.log` prints. No script needs to call this.

    Args:
        verbose: Whether `info`, `success` and `progress_bar` print anything.
        others: Kolena's options for reaching its service, which are refused.

    Raises:
        SlicewiseError: If a token, a proxy or any other option is given.
    """
    if given := [name for name, value in others.items() if value is not None]:
        raise SlicewiseError(
            f"initialize() has no use for {examples(given)}, so leave that out. Results stay in "
            "the local workspace. For a team's server, set SLICEWISE_URL and SLICEWISE_TOKEN."
        )
    _settings["verbose"] = verbose


def info(message: str) -> None:
    """Print a message, unless `initialize(verbose=False)` was called."""
    if _settings["verbose"]:
        console().print(message)


success = info


def warn(message: str) -> None:
    """Print a message as a warning."""
    console().print(f"Warning: {message}")


def error(message: str, exception: BaseException | None = None) -> None:
    """Print a message as an error.

    Args:
        message: What went wrong.
        exception: The exception that caused it, which is printed too.
    """
    console().print(f"Error: {message}" + (f" ({exception!r})" if exception else ""))


def progress_bar(
    iterator: Iterable[_Item], desc: str | None = None, total: int | None = None
) -> Iterable[_Item]:
    """Yield some items, and show a progress bar while they are used.

    Args:
        iterator: The items.
        desc: The bar's title.
        total: The number of items, if `iterator` has no length.
    """
    title = escape(desc or "")
    return track(iterator, title, total, console=console(), disable=not _settings["verbose"])
