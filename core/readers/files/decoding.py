"""Decodes a file's bytes as text, detecting the encoding where none is stated."""

import math

from slicewise.core.errors import SlicewiseError, file_error
from slicewise.core.messages import option_hint
from slicewise.core.phrases import quoted

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
STATE_THE_ENCODING = (
    "Save it as UTF-8, or state its encoding" + option_hint("--encoding", "NAME") + "."
)


def decoded(name: str, content: bytes, stated: str | None = None) -> tuple[str, str]:
    """Decode a file's bytes.

    Args:
        name: The file's name, for error messages.
        content: The bytes.
        stated: The encoding that the user gave. By default, UTF-8, UTF-16, UTF-32 and Windows-1252
            are tried.

    Returns:
        The text, and the name of its encoding.

    Raises:
        InputError: If the bytes do not fit the stated encoding, or any of those tried.
    """
    if stated is not None:
        try:
            return content.decode(stated).removeprefix("\N{BYTE ORDER MARK}"), stated
        except UnicodeError:
            raise file_error(
                name, f"It is not in {quoted(stated)}. " + STATE_THE_ENCODING
            ) from None
    from charset_normalizer import from_bytes

    # With no text sampled, the first encoding that fits every byte wins. Judged by how its
    # words look, valid UTF-8 such as "°C" would be taken for Windows-1252.
    match = from_bytes(
        content,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=0,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise file_error(name, "It is no text that Slicewise can read. " + STATE_THE_ENCODING)
    return str(match), match.encoding


def check_encoding(name: str) -> None:
    """Raise a SlicewiseError unless Python knows a text encoding by this name."""
    try:
        b"text".decode(name, errors="replace")
    except (LookupError, ValueError):
        raise SlicewiseError(
            f"There is no encoding called {quoted(name)}. Give one that Python knows, such as "
            "utf-8, utf-16-le, cp1251 or shift_jis."
        ) from None


def text_of(name: str, content: bytes) -> str:
    """Decode bytes in their detected encoding, or raise an InputError about the file `name`."""
    return decoded(name, content)[0]
