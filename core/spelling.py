"""Normalising text, so that different spellings of one value compare as equal."""

import unicodedata

_AS_TYPED = {
    **{0xFEE0 + code: code for code in range(0x21, 0x7F)},  # full-width letters
    **dict.fromkeys([0x200B, 0xFEFF]),  # spaces with no width
}

# Words that mean a missing value in a column of numbers, besides the usual ones such as NA.
WORDS_FOR_NO_NUMBER = ("unknown", "unk", "missing", "undefined", "not available", "n.a.", "tbd")


def spelling_key(text: str) -> str:
    """Return a key for a text that ignores its case, Unicode form, letter width and spacing.

    >>> spelling_key(" Late  Night"), spelling_key("\\uff2e\\uff39")
    ('late night', 'ny')
    """
    return " ".join(unicodedata.normalize("NFC", text).translate(_AS_TYPED).split()).casefold()
