"""The same work for Slicewise and a peer. Each side runs in the folder of its workload."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module

Figures = Mapping[str, float | None]  # by Slicewise's keys
Work = Callable[[], Figures]
SUBJECTS = ("detection", "tables", "texts", "slices")


@dataclass(frozen=True, kw_only=True)
class Race:
    """What both kinds of race have. Slicewise must give every figure that the peer does.

    Attributes:
        title: What the work is.
        files: The name of its workload in `workloads.py`.
        peer: The peer's name.
        most_time: The target, as Slicewise's time over the peer's.
        most_memory: Any target for Slicewise's peak memory over the peer's.
        rounds: How often Slicewise is measured.
        peer_rounds: How often the peer is. With 0, it runs once, and only if the race is named.
    """

    title: str
    files: str
    peer: str
    most_time: float = 1
    most_memory: float | None = None
    rounds: int = 3
    peer_rounds: int = 3


@dataclass(frozen=True, kw_only=True)
class WholeProcess(Race):
    """A race of two processes, from their start to their end, with their imports.

    Attributes:
        command: The arguments of `slicewise`.
        theirs: The peer's work. It imports what it needs.
    """

    command: str
    theirs: Work


@dataclass(frozen=True, kw_only=True)
class InProcess(Race):
    """A race of one step. Each side imports and prepares, untimed, and returns the work to time."""

    ours: Callable[[], Work]
    theirs: Callable[[], Work]


def races_of(subject: str) -> dict[str, Race]:
    """Return the races of one of the `SUBJECTS`, by name."""
    races: dict[str, Race] = import_module(f"races.{subject}").RACES
    return races
