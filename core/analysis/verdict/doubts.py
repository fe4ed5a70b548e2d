"""Doubts: reasons to think that a file was misread. Each blocks a pass until it is confirmed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.verdict.broken_stretch import broken_stretch_doubts
from slicewise.core.arrays import Bools, Ints, run_starts
from slicewise.core.messages import option_hint
from slicewise.core.model.notes import OUT_OF_DATE, Note, as_notes, confirmations_in, doubt
from slicewise.core.phrases import counted, quoted
from slicewise.core.tasks.doubts import CHANCE, MANY, OutputCounts

About = Literal["baseline", "candidate", "model", "truth", "suite"]

_EXPLAIN_CHANCE = {
    "box-format",
    "class-numbers",
    "image-numbers",
    "score-direction",
    "cut-short",
    "tag-offsets",
}
_LEAST_SILENT = 10
_SHARE_AT_AN_END, _SHARE_IN_THE_MIDDLE, _SHARE_SCATTERED = 0.01, 0.05, 0.1
_UNLIKELY = 1e-6
_FINISH = (
    "Check that the run finished, or say that it never ran on them" + option_hint("--partial") + "."
)


@dataclass(frozen=True, slots=True)
class Doubt:
    """A reason to distrust a result, such as a sign that a file was misread.

    It blocks a pass until someone confirms that it is unfounded.

    Attributes:
        about: What it concerns: the `baseline`, the `candidate`, the `truth` or the `suite`. Where
            there is no baseline, the only model is `model`.
        note: What was seen, and its remedy. Once the doubt is settled, its level is `confirmed`.
    """

    about: About
    note: Note

    @property
    def id(self) -> str:
        """What `--confirm` and `Settings.confirm` take, such as `baseline:chance`."""
        return f"{self.about}:{self.note.key}"

    @property
    def is_confirmed(self) -> bool:
        """Whether someone has confirmed that the file is right as it is."""
        return self.note.level == "confirmed"

    @property
    def can_be_confirmed(self) -> bool:
        """False if the doubt is that the result is out of date, which only a new run mends."""
        return self.note.key not in OUT_OF_DATE

    def to_dict(self) -> dict[str, object]:
        """Return the doubt as the JSON output has it."""
        note = self.note
        said = {"finding": str(note.finding), "remedy": str(note.remedy), "file": note.file}
        return {"id": self.id, "about": self.about, "confirmed": self.is_confirmed, **said}


def doubts_among(about: About, notes: Iterable[str], confirm: Sequence[str]) -> list[Doubt]:
    """Return the doubts among some notes, with those settled that are confirmed there or now.

    Args:
        about: Whose notes they are.
        notes: Notes of any level.
        confirm: The ids of doubts to settle. A key alone settles that doubt about anything.
    """
    every = as_notes(notes)
    confirmed = {note.key: note.remedy for note in confirmations_in(every)}
    doubts = []
    for note in every:
        if note.level != "doubt":
            continue
        how = confirmed.get(note.key)
        if how is None and (f"{about}:{note.key}" in confirm or note.key in confirm):
            how = "It was confirmed with an option."
        is_open = how is None or note.key in OUT_OF_DATE
        doubts.append(Doubt(about, note if is_open else note.confirmed(how or "")))
    return doubts


def signs_of_a_misread(
    model: Judged, samples: Ints, other: Judged | None, known: Iterable[str]
) -> list[Note]:
    """Return the doubts that a model's outcomes raise, beyond those that are known already.

    They follow from stored data, so an upload meets them however long ago it was stored.

    Args:
        model: The model.
        samples: All that it has an inference for, whatever the suite.
        other: The model that it is compared with, if any.
        known: The notes that were stored with its upload.
    """
    keys = {note.key for note in as_notes(known) if note.level == "doubt"}
    found = list(model.card.doubts(samples))
    if other is not None:
        found += model.card.doubts_beside(other.card)
    if counts := model.card.output_counts():
        found += _silences(counts, other.card.output_counts() if other else None, samples, model)
    if not found:
        found = broken_stretch_doubts(model, samples, other)
    if _EXPLAIN_CHANCE & {*keys, *(note.key for note in found)}:
        keys.add(CHANCE)
    first_of_each: dict[tuple[str, str], Note] = {}
    for note in found:
        first_of_each.setdefault((note.key, note.level), note)
    return [note for note in first_of_each.values() if note.key not in keys]


def _silences(
    own: OutputCounts, other: OutputCounts | None, samples: Ints, model: Judged
) -> Iterator[Note]:
    """Yield a doubt if the model gives nothing for a stretch, or a share, of the samples."""
    due = samples[own.wanted[samples] > 0]
    if len(due) and not own.given[samples].any():
        yield doubt("empty", f"It holds no {own.noun} at all.", "Did the run finish?")
        return
    if other is not None:  # where both find nothing, the samples may just be hard
        due = due[other.given[due] > 0]
    if len(stretch := due[_long_silence(own.given[due] == 0)]):
        first, last = (quoted(model.dataset.ids[at]) for at in stretch[[0, -1]].tolist())
        finding = (
            f"It seems cut short: it has no {own.noun} for {counted(len(stretch), 'sample')} in a "
            f"row, from {first} to {last}."
        )
        yield doubt("cut-short", finding, _FINISH)
    # A file in another order than the truth's loses scattered samples. A model that is merely
    # weak gives one output about as often as it gives none.
    given = own.given[due[own.wanted[due] >= MANY]]
    silent = int((given == 0).sum())
    if silent >= max(_LEAST_SILENT, _SHARE_SCATTERED * len(given), 5 * (given == 1).sum()):
        finding = (
            f"It seems cut short: it has no {own.noun} for {silent:,} of {len(given):,} samples "
            "in which there is much to find."
        )
        yield doubt("cut-short", finding, _FINISH)


def _long_silence(silent: Bools) -> slice:
    """Return a run of silent samples that the share of silence elsewhere cannot explain."""
    starts = run_starts(silent.astype(np.int8))
    lengths = np.diff(starts, append=len(silent))
    is_long = lengths >= _LEAST_SILENT
    for start, length in zip(starts[is_long], lengths[is_long], strict=True):
        is_at_an_end = start == 0 or start + length == len(silent)
        least = (_SHARE_AT_AN_END if is_at_an_end else _SHARE_IN_THE_MIDDLE) * len(silent)
        if silent[start] and length >= least:
            elsewhere = (silent.sum() - length + 1) / (len(silent) - length + 2)
            if np.log(len(silent)) + length * np.log(elsewhere) < np.log(_UNLIKELY):
                return slice(start, start + length)
    return slice(0)
