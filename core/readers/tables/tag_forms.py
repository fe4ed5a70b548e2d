"""The ways in which taggers write a token's tag, and how each is put in the usual form, B-PER."""

import re
from collections import Counter
from collections.abc import Iterable

TAG = re.compile(r"[OBIES]|[BIESLUM][-_]\S.*")
_IN_LOWER_CASE = re.compile(r"([bieslum])[-_](\S+)")
_PLACE_LAST = re.compile(r"(\S+)[-_]([BIESLUM])")
_TYPE_ALONE = re.compile(r"[^\W\d_][\w/.-]+")
_LEAST_OUTSIDE, _MOST_TAGS = 0.4, 300  # a share of the tokens, and a number of different tags


def usual_tags(tags: Iterable[str]) -> dict[str, str]:
    """Return the usual form of each of a file's tags, if they are all written in another one.

    A type with no prefix follows the scheme IO, in which neighbours of one type are one entity.

    >>> usual_tags(["o", "b-per"]), usual_tags(["O", "PER-B"]), usual_tags(["O", "PER"])
    ({'o': 'O', 'b-per': 'B-per'}, {'PER-B': 'B-PER'}, {'PER': 'I-PER'})
    >>> usual_tags(["O", "O", "B-PER", "PER"]), usual_tags("o gato viu o rato ontem".split())
    ({}, {})
    """
    counts = Counter(tags)
    if counts["O"] + counts["o"] < _LEAST_OUTSIDE * counts.total() or len(counts) > _MOST_TAGS:
        return {}
    others = [tag for tag in counts if tag not in ("O", "o")]
    if not others or any(map(TAG.fullmatch, others)):
        return {}
    usual = {"o": "O"} if counts["o"] else {}
    if all(map(_IN_LOWER_CASE.fullmatch, others)):
        return usual | {tag: f"{tag[0].upper()}-{tag[2:]}" for tag in others}
    if all(map(_PLACE_LAST.fullmatch, others)):
        return usual | {tag: f"{tag[-1]}-{tag[:-2]}" for tag in others}
    if all(map(_TYPE_ALONE.fullmatch, others)):
        return usual | {tag: f"I-{tag}" for tag in others}
    return {}
