"""Checking relations with no workspace. Each input is dropped as soon as it has been inferred."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image, ImageOps

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.settings import check_threshold
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.files.folders import DiskFolder
from slicewise.core.readers.images.image_files import as_saved
from slicewise.core.robustness.intake.inputs import reason_of
from slicewise.core.robustness.relations import judging
from slicewise.core.robustness.relations.change_table import Medium
from slicewise.core.robustness.relations.outputs.base import (
    KEEPING,
    KEPT,
    NOTHING_FOUND,
    Case,
    NoAnswerError,
    plain,
)
from slicewise.core.robustness.relations.rates import Violations
from slicewise.core.robustness.relations.relation import (
    Relation,
    Step,
    columns_for,
    medium_of,
    steps_of,
)
from slicewise.core.tasks import answering_of

_AT_ONCE = 100  # the inputs whose answers are compared together


@dataclass(frozen=True, slots=True, kw_only=True)
class Violation:
    """One input that violates one relation.

    Attributes:
        input: Its path, or else its position among the inputs.
        relation: The relation's name.
        kind: The kind of violation.
        finding: How the output changed, in words.
    """

    input: str | int  # its path, or else its place among the inputs
    relation: str
    kind: str
    finding: str


@dataclass(frozen=True, slots=True, kw_only=True)
class LeftOut:
    """An input that could not be checked.

    Attributes:
        input: Its path, or else its position among the inputs.
        relation: The relation's name. It is empty if the input was left out of every relation.
        reason: Why it could not be checked.
    """

    input: str | int
    relation: str
    reason: str

    def __str__(self) -> str:
        under = f" under {self.relation}" if self.relation else ""
        return f"{quoted(self.input)}{under}: {self.reason}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Violations):
    """The violations that `check` found, with their rate and its bounds.

    Under several relations an input counts once, as a violation if it violates any of them.

    Attributes:
        relations: The counts for each relation, by name.
        violating: Each violation of a relation by an input.
        left_out: The inputs that could not be checked under a relation, and are not in its counts.
    """

    relations: Mapping[str, Violations] = field(repr=False)
    violating: Sequence[Violation] = field(repr=False)
    left_out: Sequence[LeftOut] = field(repr=False)  # these are in no count

    def __str__(self) -> str:
        lines = [f"{name}: {found}" for name, found in self.relations.items()]
        if self.left_out:
            lines.append(f"{len(self.left_out):,} left out. The first, {self.left_out[0]}")
        return "\n".join(lines)


def check(
    infer: Callable[[Any], Any],
    images: Iterable[Any] | str | os.PathLike[str],
    *relations: Relation,
    task: str = "classification",
    threshold: float | None = None,
) -> Result:
    """Run a model on each input, as it is and as each relation changes it, and count violations.

    Nothing is stored. An input that cannot be read, changed or inferred is left out.

    Args:
        infer: A function from one input to the model's output.
        images: Pillow images, paths, or a folder. For relations of texts it holds texts, and for
            those of tables it holds dicts or is a DataFrame.
        relations: The relations to check.
        task: The task, which says how two outputs are compared.
        threshold: The score threshold at which outputs are compared.

    Returns:
        The violations, overall and for each relation.

    Raises:
        SlicewiseError: If the inputs or the task do not suit the relations, or no input could be
            checked.
    """
    check_threshold(threshold)
    if not callable(infer):
        raise SlicewiseError("Give the model's function first, then the inputs and the relations.")
    steps = steps_of(relations)
    inputs = _listed(images, medium_of(steps))
    streamer = _Streamer(infer, steps, task, threshold, inputs if isinstance(inputs, list) else [])
    numbered = enumerate(inputs)
    while batch := [streamer.cases_of(*each) for each in islice(numbered, _AT_ONCE)]:
        streamer.count(batch)
    return streamer.result()


def _listed(inputs: Any, medium: Medium | None) -> Iterable[Any]:
    """Return the inputs as an iterable. Rows are listed, since relations need whole columns."""
    if isinstance(inputs, pd.DataFrame):
        return list(map(plain, inputs.to_dict("records")))
    if isinstance(inputs, str | os.PathLike) and medium != "text" and Path(inputs).is_dir():
        folder = DiskFolder(os.fspath(inputs), Path(inputs))
        return (folder.path / name for name in folder.having(*IMAGE_SUFFIXES))
    if isinstance(inputs, str | os.PathLike | Mapping) or not isinstance(inputs, Iterable):
        raise SlicewiseError(f"{quoted(inputs)} is neither a folder nor a list of inputs.")
    if medium != "row":
        return iter(inputs)
    rows = list(map(plain, inputs))
    if not all(isinstance(row, dict) for row in rows):
        raise SlicewiseError("These relations change a table's rows. Give dicts, or a DataFrame.")
    return rows


@dataclass(frozen=True, slots=True)
class _Checked:
    name: str | int
    cases: list[tuple[Case, float | None]]  # each with what a user's `holds` said
    is_whole: bool  # nothing failed


class _Streamer:
    """Runs the model on inputs and adds up their `Violations`, so that no input stays in memory."""

    def __init__(
        self,
        infer: Callable[[Any], Any],
        steps: Sequence[Step],
        task: str,
        threshold: float | None,
        rows: Sequence[Any],
    ) -> None:
        self._infer, self._steps, self._threshold = infer, steps, threshold
        self._outputs, self._medium = answering_of(task).outputs, medium_of(steps)
        for step in steps:
            self._outputs.check(step)
        self._columns = columns_for(steps, rows)
        self._of_inputs = Violations(samples=0, violations=0)
        self._by_relation = dict.fromkeys((step.name for step in steps), self._of_inputs)
        self._telling: dict[str, bool] = {}
        self._violating: list[Violation] = []
        self._left_out: list[LeftOut] = []
        self._first_error: BaseException | None = None

    def cases_of(self, place: int, given: Any) -> _Checked:
        """Run the model on one input and on each of its changed versions."""
        is_path = isinstance(given, os.PathLike) or (
            isinstance(given, str) and self._medium != "text" and _may_be_file(given, self._medium)
        )
        name = os.fspath(given) if is_path else place
        if not is_path:
            self._check_kind(given)
        try:
            original = _opened(Path(given)) if is_path else _copied(given)
            before = self._answer(original.copy() if hasattr(original, "copy") else original)
        except _FailureError as failure:
            self._leave_out(name, "", failure)
            return _Checked(name, [], False)
        cases, is_whole = [], True
        for step in self._steps:
            try:
                cases += self._case(step, name, str(place), original, before)
            except _FailureError as failure:
                self._leave_out(name, step.name, failure)
                is_whole = False
        return _Checked(name, cases, is_whole)

    def _case(
        self, step: Step, name: str | int, sample: str, original: Any, before: Any
    ) -> list[tuple[Case, float | None]]:
        with _as_failure():
            changed = step.apply(original, sample, self._columns)
        if isinstance(original, str | dict) and (changed is original or changed == original):
            self._left_out.append(LeftOut(input=name, relation=step.name, reason=_UNCHANGED))
            return []
        direction = judging.direction_of(step, original, changed)
        after = self._answer(changed)
        own = judging.own_verdicts(step, self._outputs, before, after)
        geometry = step.geometry(original.size, sample) if step.takes == "image" else None
        case = judging.case_of(
            self._outputs,
            step,
            (before, after),
            own=own,
            geometry=geometry,
            direction=direction,
            swaps={},
        )
        return [(case, own.get("holds"))]

    def count(self, batch: list[_Checked]) -> None:
        """Compare the outputs of a batch of inputs, and add them to the counts."""
        every = [each for checked in batch for each in checked.cases]
        cases, holds = [case for case, _ in every], [said for _, said in every]
        compared = judging.compare(self._outputs, cases, holds, None)
        for name, tells in judging.testable_steps(cases, compared).items():
            self._telling[name] = tells or self._telling.get(name, False)
        results = judging.results_of(self._outputs, compared, self._threshold)
        owners = [place for place, checked in enumerate(batch) for _ in checked.cases]
        results = results.assign(place=owners, relation=[case.step.name for case in cases])
        for relation, own in results.groupby("relation"):
            self._by_relation[str(relation)] += Violations.among(own)
        whole = [place for place, checked in enumerate(batch) if checked.is_whole]
        self._of_inputs += Violations.among(_worst_of_each_input(results, whole))
        violated = results.loc[~results["result"].isin(KEEPING)]
        for row in violated.to_dict("records"):
            self._violating.append(
                Violation(
                    input=batch[row["place"]].name,
                    relation=row["relation"],
                    kind=row["result"],
                    finding=row["answer"],
                )
            )

    def result(self) -> Result:
        """Return the totals. Raise `SlicewiseError` if no input could be checked."""
        judging.check_watched_labels(self._telling, {step.name: step for step in self._steps})
        if not self._of_inputs.samples:
            cause = f"The first, {self._left_out[0]}" if self._left_out else "None was given."
            raise SlicewiseError(f"No input could be checked. {cause}") from self._first_error
        return Result(
            **asdict(self._of_inputs),
            relations=self._by_relation,
            violating=self._violating,
            left_out=self._left_out,
        )

    def _check_kind(self, given: Any) -> None:
        kind = {"image": Image.Image, "text": str}.get(self._medium or "", object)
        is_missing = given is None or (isinstance(given, float) and given != given)
        if not is_missing and not isinstance(given, kind):
            wanted = "texts" if kind is str else "Pillow images or paths (see Image.fromarray)"
            raise SlicewiseError(f"These relations take {wanted}, not a {type(given).__name__}.")

    def _answer(self, given: Any) -> Any:
        with _as_failure():
            output = self._infer(given)
        with _as_failure(NoAnswerError):
            return self._outputs.answer(output)

    def _leave_out(self, name: str | int, relation: str, failure: "_FailureError") -> None:
        self._first_error = self._first_error or failure.__cause__
        self._left_out.append(LeftOut(input=name, relation=relation, reason=str(failure)))


def _worst_of_each_input(results: pd.DataFrame, whole: list[int]) -> pd.DataFrame:
    """Return the row that stands for each input: a violation, else a waver, else any finding.

    An input that keeps its relations counts only if it is in `whole`, that is, none of them failed.
    """
    ranked = results.assign(
        keeps=results["result"].isin(KEEPING),
        is_steady=results["result"] == KEPT,
        is_empty=results["answer"] == NOTHING_FOUND,
    )
    worst = ranked.sort_values(["keeps", "is_steady", "is_empty"]).drop_duplicates("place")
    return worst.loc[~worst["keeps"] | worst["place"].isin(whole)]


_UNCHANGED = "The relation has nothing to change in it."


class _FailureError(Exception):
    """One input could not be read, changed or inferred, and the others go on."""


@contextmanager
def _as_failure(kind: type[Exception] = Exception) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise _FailureError(reason_of(error)) from error


def _may_be_file(text: str, medium: Medium | None) -> bool:
    """Guess whether a string is a path, since a user's relation does not say what it takes."""
    return medium == "image" or text.lower().endswith(IMAGE_SUFFIXES)


def _opened(path: Path) -> Image.Image:
    with _as_failure(), path.expanduser().open("rb") as stream:
        return as_saved(stream)


def _copied(given: Any) -> Any:
    if given is None or (isinstance(given, float) and given != given):
        raise _FailureError("It is missing.")
    with _as_failure():  # an image is decoded when it is first used
        return ImageOps.exif_transpose(given) if isinstance(given, Image.Image) else given
