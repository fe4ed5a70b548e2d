"""The order of commits, pieced together from the history that each shared batch carries."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from slicewise.core.batches.batch import ID_LENGTH, Commit

Rank = tuple[str, int]  # a date, and a count of the ancestors that are as late


class Lineage:
    """What some commits' histories say together. The app and the server have no git to ask.

    A shallow clone knows little history, and a batch of workspace format 0001 none. So where
    ancestry is unknown, dates decide.
    """

    def __init__(self, commits: Iterable[Commit]) -> None:
        every = list(commits)
        lines = dict.fromkeys(line for each in every for line in each.history.splitlines())
        self._parents = {ids[0]: ids[1:] for ids in map(str.split, lines) if ids}
        self._ranks: dict[str, Rank] = {_key(each): (each.date, 0) for each in every if each.id}
        with suppress(CycleError):  # which only a damaged history has
            for key in TopologicalSorter(self._parents).static_order():
                above = [self._ranks[each] for each in self._parents.get(key, ())]
                later = [(date, count + 1) for date, count in above]
                self._ranks[key] = max([self._ranks.get(key, ("", 0)), *later])
        self._on_reference_branch = set[str]()
        for key in (tip for each in every for tip in each.reference_tips):
            while key and key not in self._on_reference_branch:
                self._on_reference_branch.add(key)
                key = next(iter(self._parents.get(key, ())), "")

    def rank(self, commit: Commit) -> Rank:
        """Return a key that sorts a commit after its ancestors, and otherwise by its date."""
        return self._ranks.get(_key(commit), (commit.date, 0))

    def is_on_reference_branch(self, commit: Commit) -> bool:
        """Whether that branch is known to have been at this commit, as after a fast-forward."""
        return _key(commit) in self._on_reference_branch

    def may_lead_to(self, earlier: str, later: str) -> bool:
        """Whether one commit is the other or its ancestor, or too little is known to deny it."""
        earlier, later = earlier[:ID_LENGTH], later[:ID_LENGTH]
        ancestors = _reached(later, self._parents)
        if earlier in ancestors or earlier not in self._parents:
            return True
        # It could only lie behind a commit whose parents are unknown, and not behind its own past.
        unexplored = ancestors - self._parents.keys()
        return not unexplored <= _reached(earlier, self._parents)

    def descendants(self, commit: Commit) -> set[str]:
        """Return the ids, as a history has them, of the commits that are known to follow one."""
        children = defaultdict(list)
        for child, parents in self._parents.items():
            for parent in parents:
                children[parent].append(child)
        return _reached(_key(commit), children) - {_key(commit)}


def _reached(start: str, links: Mapping[str, Sequence[str]]) -> set[str]:
    """Return a commit and all those that the links lead to from it."""
    found, waiting = set[str](), [start]
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += links.get(each, ())
    return found


def _key(commit: Commit) -> str:
    return commit.id[:ID_LENGTH]
