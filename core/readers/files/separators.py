"""The separators that a user can state for delimited text, and their names."""

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted

SPACE = " "
NONE = "\x1f"  # no text holds it, so each line is one cell
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": SPACE, "none": NONE}


def separator_named(name: str) -> str:
    r"""Return the separator character for a name such as "tab", or for the character itself.

    Raises:
        SlicewiseError: If it is neither a known name nor a character that can separate cells.

    >>> [separator_named(name) for name in ("Tab", "\\t", ":")]
    ['\t', '\t', ':']
    """
    mark = SEPARATORS.get(name.casefold(), "\t" if name == "\\t" else name)
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        raise SlicewiseError(
            f"The separator cannot be {quoted(name)}. Give one punctuation mark, or one of: "
            f"{', '.join(SEPARATORS)}."
        )
    return mark
