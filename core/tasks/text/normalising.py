"""The option to leave case and punctuation out of a comparison of texts."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.options import Option
from slicewise.core.phrases import quoted

CASE, PUNCTUATION = EVERYTHING = ("case", "punctuation")
_NO_WORD_OR_SPACE = re.compile(r"[^\w\s]|_")


def _checked(given: str | Iterable[str]) -> tuple[str, ...]:
    parts = re.findall(r"[^\s,+]+", given.lower()) if isinstance(given, str) else list(given)
    if unknown := [part for part in parts if part not in (*EVERYTHING, "none")]:
        raise SlicewiseError(
            f"Texts cannot be normalised by {quoted(unknown[0])}. Give case, punctuation, both "
            "with a comma between them, or none."
        )
    return tuple(part for part in EVERYTHING if part in parts)


NORMALISE: Option[tuple[str, ...]] = Option(
    name="normalise",
    label="Normalise",
    help="What texts are compared without: case, punctuation, or both with a comma between them.",
    default=(),
    read=str,
    check=_checked,
    write=lambda parts: ",".join(parts) or "none",
    describe=lambda parts: f"without {' and '.join(parts)}" if parts else "",
    metavar="WHAT",
)


def normalised(text: str, without: Sequence[str]) -> str:
    """Return a text in lower case, without its punctuation, or both, as jiwer's transforms do.

    >>> normalised("Well - it's $5!", EVERYTHING)
    'well its $5'
    """
    if CASE in without:
        text = text.lower()
    if PUNCTUATION in without:
        text = " ".join(_NO_WORD_OR_SPACE.sub(_unless_punctuation, text).split())
    return text


def _unless_punctuation(found: re.Match[str]) -> str:
    return "" if unicodedata.category(found[0]).startswith("P") else found[0]


def normalisation_note(without: Sequence[str]) -> str:
    """Return the sentence that says how texts are compared."""
    metrics = "in exact match, the error rates, BLEU and chrF"
    if without:
        return f"Texts are normalised: they are compared without {' and '.join(without)} {metrics}."
    return (
        f"Texts are not normalised: case and punctuation count {metrics}. They can be left out"
        + option_hint("--normalise", "case,punctuation")
        + "."
    )
