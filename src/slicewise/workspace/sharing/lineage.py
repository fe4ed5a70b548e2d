"""How the versions of one thing in a bundle stand to its versions here, and merging two edits.

A workspace's newest version has taken in all its earlier ones. So the latest version that both
sides have is what their later edits began from.
"""

from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

_Key = TypeVar("_Key")


class Stamp(NamedTuple):
    """What tells one version from another."""

    contents: Hashable
    made: datetime | None  # None for one that the bundle mentions, and does not hold


class Lineage:
    """Two lists of versions, each with the oldest first.

    A version is known here if one has its contents and its time of making. Equal contents alone
    will do, unless the sender went back to them after a version that is later here.

    Attributes:
        shared: The place among ours of the last version that both have, if there is one.
        is_past: Whether their newest is known here, so that they bring no edit.
        follows: Whether they have edited our newest, so that theirs can take over.

    >>> def between(ours, theirs):
    ...     dated = [Stamp(each, datetime(2026, 1, day)) for day, each in enumerate(ours, 1)]
    ...     found = Lineage(dated, [Stamp(each, None) for each in theirs])
    ...     return found.shared, found.is_past, found.follows
    >>> between("abc", "ab"), between("ab", "aba"), between("aba", "abx")
    ((1, True, False), (1, False, True), (1, False, False))
    """

    def __init__(self, ours: Sequence[Stamp], theirs: Sequence[Stamp]) -> None:
        self._ours, self._theirs = ours, theirs
        ranks = _ranks(ours)
        self._alike: dict[Hashable, list[int]] = {}
        for at in ranks:
            self._alike.setdefault(ours[at].contents, []).append(at)
        self.shared: int | None = None
        self._last_known, reached, since = -1, 0, 0
        has_newest = False
        for place, stamp in enumerate(theirs):
            alike = self._alike.get(stamp.contents, [])
            exact = [at for at in alike if ours[at].made == stamp.made]
            if found := exact[-1:] or [at for at in alike if ranks[at] >= reached]:
                self._last_known = place
                has_newest = has_newest or found[0] == len(ours) - 1
                if ranks[found[0]] >= reached:
                    self.shared, reached, since = found[0], ranks[found[0]], place
        self.is_past = self._last_known == len(theirs) - 1
        later = [stamp.contents for stamp in theirs[since:]]
        self.follows = not self.is_past and (not ours or has_newest or ours[-1].contents in later)

    def places_here(self) -> list[int | None]:
        """Return the place among ours of each version that the bundle holds. None for a new one."""
        places: list[int | None] = []
        for place, stamp in enumerate(self._theirs):
            if stamp.made is None:
                continue
            alike = self._alike.get(stamp.contents, [])
            found = [at for at in alike if self._ours[at].made == stamp.made]
            # After a new version, a stand-in would read as going back when the bundle comes again.
            if not found and place <= self._last_known and None not in places:
                found = alike
            places.append(found[-1] if found else None)
        return places


def _ranks(stamps: Sequence[Stamp]) -> dict[int, int]:
    """Return each version's rank in the order of their making, by its place and in that order.

    An old version may have arrived late. The one in force was then repeated, and that comes last.
    """
    times: list[Any] = []
    seen: set[Stamp] = set()
    for stamp in stamps:
        times.append(max(times) if stamp in seen else stamp.made)
        seen.add(stamp)
    return {at: rank for rank, at in enumerate(sorted(range(len(times)), key=times.__getitem__))}


class History:
    """The versions of one test case or suite, while those of a bundle are added one by one.

    Args:
        ours: The rows that are here, each with its stamp.
        theirs: The stamps of those in the bundle.
    """

    def __init__(self, ours: Sequence[tuple[Any, Stamp]], theirs: Sequence[Stamp]) -> None:
        self._rows, self._ours = [row for row, _ in ours], [stamp for _, stamp in ours]
        self._theirs, self._lineage = theirs, Lineage(self._ours, theirs)
        self._places = self._lineage.places_here()
        self._taken, self._versions = 0, len(ours)

    def next_known(self) -> Any:
        """Go on to the bundle's next version. Return its row here, or None if it is new."""
        place = self._places[self._taken]
        self._taken += 1
        return None if place is None else self._rows[place]

    def next_version(self) -> int:
        """Return the number for a row that is being added."""
        self._versions += 1
        return self._versions

    @property
    def follows_so_far(self) -> bool:
        """Whether the version that was gone on to last was made from our newest."""
        return Lineage(self._ours, self._theirs[: self._taken]).follows

    @property
    def here(self) -> Any:
        """The row that was in force."""
        return self._rows[-1]

    @property
    def shared(self) -> Any:
        """The last row that both sides have, or None."""
        return None if self._lineage.shared is None else self._rows[self._lineage.shared]

    @property
    def is_buried(self) -> bool:
        """Whether the row in force is to stay so, and an older one has been added after it."""
        new = [each for each, at in zip(self._theirs, self._places, strict=True) if at is None]
        return self._lineage.is_past and bool(new) and new[-1].contents != self._ours[-1].contents

    @property
    def has_diverged(self) -> bool:
        """Whether both sides have edited it."""
        return not (self._lineage.is_past or self._lineage.follows)


def both_edits(
    shared: Mapping[_Key, Any], here: Mapping[_Key, Any], arrived: Mapping[_Key, Any]
) -> tuple[dict[_Key, Any], list[_Key]]:
    """Merge two edits of a mapping. Return that, and the keys that each changed in its own way.

    Those keys have the value that arrived.

    >>> both_edits({"a": 1, "b": 1, "c": 1}, {"a": 2, "b": 2}, {"a": 1, "b": 3, "c": 1, "d": 4})
    ({'a': 2, 'b': 3, 'd': 4}, ['b'])
    """
    merged, clashes = {}, []
    for key in {**arrived, **here}:
        before, ours, theirs = shared.get(key), here.get(key), arrived.get(key)
        if ours != theirs and before not in (ours, theirs):
            clashes.append(key)
        if (value := ours if theirs == before else theirs) is not None:
            merged[key] = value
    return merged, clashes
