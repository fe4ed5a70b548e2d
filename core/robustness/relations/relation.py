"""Relations as users state them, and their steps: one for each strength."""

import hashlib
import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from random import Random
from typing import Any

import numpy as np

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import unknown_column
from slicewise.core.phrases import quoted
from slicewise.core.readers.images.image_files import Size
from slicewise.core.robustness.relations.change_table import CHANGES, Draw, Medium, Strength
from slicewise.core.robustness.relations.geometry import Geometry
from slicewise.core.robustness.relations.row_changes import Column

Strengths = float | Sequence[float]  # several make a sweep
MOST_STEPS = 100
_LONGEST_NAME = 100


@dataclass(frozen=True, kw_only=True)
class Step:
    """One relation at one strength.

    Everything but its three functions is plain JSON, so a stored step can be shown without the
    user's code.

    Attributes:
        name: Its name, such as "blur 2 px".
        family: Its name without the strength, which the steps of one sweep share.
        key: The key of a built-in change in `CHANGES`, or None for a user's own.
        strength: How strong the change is, if it has a strength.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the change's random choices.
        options: The options of a built-in change, such as the column that it changes.
        change: The user's own function that changes an input; see `Relation`.
        holds: The user's own test of the two outputs.
        expect: The user's own function that gives the expected output.
    """

    name: str
    family: str
    key: str | None = None
    strength: float | None = None
    tolerance: float | None = None
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    change: Callable[..., Any] | None = field(default=None, compare=False)
    holds: Callable[[Any, Any], Any] | None = field(default=None, compare=False)
    expect: Callable[[Any], Any] | None = field(default=None, compare=False)

    @property
    def takes(self) -> Medium | None:
        """The kind of input that a built-in change needs, or None for a user's own."""
        return CHANGES[self.key].takes if self.key else None

    @property
    def strength_meaning(self) -> str:
        """What the strength measures, in words for users."""
        scale = CHANGES[self.key].strength if self.key else None
        return scale.meaning if scale else "Strength"

    def to_dict(self) -> dict[str, Any]:
        """Return the step as plain JSON, without its functions."""
        functions = ("change", "holds", "expect")
        return {name: value for name, value in vars(self).items() if name not in functions}

    def geometry(self, size: Size, sample: str) -> Geometry | None:
        """Return how this step moves an image's pixels, or None if it does not.

        Args:
            size: The image's width and height.
            sample: The input's id, which seeds the random choices.
        """
        move = CHANGES[self.key].move if self.key else None
        return None if move is None else move(size, self._draw(sample))

    def apply(self, given: Any, sample: str, columns: Mapping[str, Column]) -> Any:
        """Return a changed copy of an input.

        Args:
            given: The image, text or row. It is left as it is.
            sample: The input's id. The same id always gets the same random choices.
            columns: For a change to a row, what `columns_for` returned.
        """
        if self.key is None:
            return self._apply_own(given.copy() if hasattr(given, "copy") else given, sample)
        if (alter := CHANGES[self.key].alter) is not None:
            return alter(given, self._draw(sample, columns.get(self.options.get("column", ""))))
        geometry = self.geometry(given.size, sample)
        assert geometry is not None
        return geometry.pixels(given)

    def _apply_own(self, given: Any, sample: str) -> Any:
        """Call the user's `change`, with `strength` and `rng` if it has those parameters."""
        assert self.change is not None
        offered = {"strength": self.strength, "rng": np.random.default_rng(self._seed(sample))}
        wanted = _parameters(self.change)
        arguments = {
            name: value for name, value in offered.items() if name in wanted and value is not None
        }
        return self.change(given, **arguments)

    def _draw(self, sample: str, column: Column | None = None) -> Draw:
        return Draw(self.strength or 0, Random(self._seed(sample)), self.options, column)

    def _seed(self, sample: str) -> int:
        """Return the seed for one input. It ignores the strength, so a sweep varies only that."""
        text = f"{self.seed}\n{self.key or self.family}\n{sample}".encode(errors="replace")
        return int.from_bytes(hashlib.sha256(text).digest()[:8])


class Relation:
    """A way to change an input, and what must then be true of the model's output.

    With neither `holds` nor `expect`, the output must stay the same.

    Args:
        name: A name of one line.
        change: `change(input)` returns the changed input. If it has a parameter `strength` or
            `rng`, it is passed the strength or a seeded numpy generator.
        holds: `holds(before, after)` returns whether the two outputs keep the relation.
        expect: In place of `holds`, `expect(before)` returns the expected output, which is compared
            with the actual one within the tolerance.
        strength: The strength to pass to `change`, or a list of them for a sweep.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of `rng`.

    Raises:
        SlicewiseError: If an argument cannot be used, both `holds` and `expect` are given, or there
            is a strength and `change` does not take one.
    """

    def __init__(
        self,
        name: str,
        change: Callable[..., Any],
        holds: Callable[[Any, Any], Any] | None = None,
        *,
        expect: Callable[[Any], Any] | None = None,
        strength: Strengths | None = None,
        tolerance: float | None = None,
        seed: int = 0,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise SlicewiseError("A relation takes a name of one line, and then its functions.")
        checks = [function for function in (holds, expect) if function]
        if len(checks) > 1 or not all(map(callable, [change, *checks])):
            raise SlicewiseError(
                f"Give {quoted(name)} a function that changes an input, and at most one of "
                "`holds(before, after)` and `expect(before)`."
            )
        if strength is not None and "strength" not in _parameters(change):
            raise SlicewiseError(f"The change of {quoted(name)} has no argument `strength`.")
        own = Step(name=name, family=name, change=change, holds=holds, expect=expect)
        self._steps = _swept(own, strength, _ANY_STRENGTH, tolerance, seed)

    def __repr__(self) -> str:
        return f"Relation({', '.join(repr(step.name) for step in self._steps)})"


_ANY_STRENGTH = Strength("Strength", 1, -math.inf, math.inf, "{:g}")


def built_in(
    key: str, strength: Strengths | None, tolerance: float | None, seed: int, **options: Any
) -> Relation:
    """Return the relation for one of the built-in changes.

    Args:
        key: The change's key in `CHANGES`.
        strength: One strength, several for a sweep, or None for the change's default.
        tolerance: How far the output may differ. None gives the task's default.
        seed: The seed of the random choices.
        **options: The change's own options, as plain JSON.

    Raises:
        SlicewiseError: If a strength or the tolerance is out of range.
    """
    change = CHANGES[key]
    pairs = options.get("pairs", ())
    terms = ", ".join("/".join(pair) for pair in pairs[:2])
    if len(pairs) > 2:
        terms += ", …"
    push = "raise the output" if options.get("direction") == "up" else "lower the output"
    family = change.label.format(terms=terms, push=push, column=options.get("column"))
    step = Step(name=family, family=family, key=key, options=options)
    if change.strength and strength is None:
        strength = change.strength.usual
    relation = Relation.__new__(Relation)  # its constructor is for a user's own functions
    relation._steps = _swept(step, strength, change.strength or _ANY_STRENGTH, tolerance, seed)
    return relation


def steps_of(relations: Iterable[Any]) -> list[Step]:
    """Return the steps of all the relations. An item may also be a list of relations.

    Raises:
        SlicewiseError: If there is no relation, an item is not one, two steps have the same name,
            or there are over `MOST_STEPS` steps.
    """
    given: list[Any] = []
    for each in relations:
        given.extend(each if isinstance(each, list | tuple) else [each])
    if not given or not all(isinstance(each, Relation) for each in given):
        raise SlicewiseError("Give one relation or more, such as horizontal_flip() or blur(2).")
    steps = [step for relation in given for step in relation._steps]
    if len(steps) > MOST_STEPS:
        raise SlicewiseError(f"{len(steps)} relations are too many. Give at most {MOST_STEPS}.")
    names = [step.name for step in steps]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SlicewiseError(f"The relation {quoted(repeated[0])} is given twice. Keep one.")
    return steps


def medium_of(steps: Sequence[Step]) -> Medium | None:
    """Return the kind of input that the steps change, or None if all are the user's own.

    Raises:
        SlicewiseError: If they change different kinds of input.
    """
    media = {step.takes: step.name for step in steps if step.takes}
    if len(media) > 1:
        (one, first), (other, second) = list(media.items())[:2]
        raise SlicewiseError(
            f"{quoted(first)} changes {one}s and {quoted(second)} changes {other}s, and a model "
            "takes one kind of input. Check them apart."
        )
    return next(iter(media), None)


def _swept(
    step: Step, given: Strengths | None, scale: Strength, tolerance: float | None, seed: int
) -> list[Step]:
    """Return a named copy of a step for each strength, after checking strengths and tolerance."""
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 <= tolerance < math.inf):
        raise SlicewiseError(f"A tolerance of {quoted(tolerance)} cannot be used. Give 0 or more.")
    family = " ".join(step.family.split())[:_LONGEST_NAME]
    if seed:
        family += f", seed {seed}"
    tolerated = None if tolerance is None else float(tolerance)
    step = replace(step, name=family, family=family, tolerance=tolerated, seed=int(seed))
    if given is None:
        return [step]
    strengths = [
        _checked_strength(each, scale, family) for each in np.ravel(np.array(given, object))
    ]
    if not strengths:
        raise SlicewiseError(f"The sweep of {quoted(family)} is empty. Give it a strength.")
    if step.takes == "row" and strengths == [scale.usual]:
        # Strength matters only for a column of numbers, so the default stays out of the name.
        return [replace(step, strength=strengths[0])]
    return [
        replace(step, strength=each, name=f"{family} {_format_strength(each, scale)}")
        for each in dict.fromkeys(strengths)
    ]


def _checked_strength(strength: Any, scale: Strength, family: str) -> float:
    is_number = isinstance(strength, Real) and math.isfinite(strength)
    is_in_range = is_number and scale.least <= strength <= scale.most
    if not is_in_range or (scale.is_whole and strength % 1):
        kind = "a whole number" if scale.is_whole else "a number"
        ends = f" from {scale.least:g} to {scale.most:g}" if math.isfinite(scale.most) else ""
        raise SlicewiseError(
            f"{quoted(family)} cannot have the strength {quoted(strength)}. Give {kind}{ends} "
            f"({scale.meaning.lower()})."
        )
    return float(strength)


def _format_strength(strength: float, scale: Strength) -> str:
    """Return a strength as it appears in a step's name.

    >>> _format_strength(0.025, CHANGES["noise"].strength)
    '2.5%'
    >>> _format_strength(0.2, CHANGES["brightness"].strength)
    '+20%'
    """
    return re.sub(r"\.?0+%", "%", scale.wording.format(strength))


def _parameters(function: Callable[..., Any]) -> list[str]:
    """Return the names of a function's parameters after the first."""
    try:
        return list(inspect.signature(function).parameters)[1:]
    except ValueError:  # some built-in functions do not say
        return []


def columns_for(steps: Sequence[Step], rows: Sequence[Mapping[str, Any]]) -> dict[str, Column]:
    """Return each column of `rows` that one of `steps` changes, by name.

    Raises:
        SlicewiseError: If such a column is missing, has only one value, or must rise and does not
            hold numbers.
    """
    columns: dict[str, Column] = {}
    for step in steps:
        if "column" not in step.options:
            continue
        name = step.options["column"]
        if not any(name in row for row in rows):
            raise unknown_column(name, list(rows[0]) if rows else [])
        if name not in columns:
            columns[name] = Column(row.get(name) for row in rows)
        if len(columns[name].values) < 2:
            raise SlicewiseError(f"Column {quoted(name)} has one value, so it cannot be changed.")
        if "direction" in step.options and not columns[name].is_numeric:
            raise SlicewiseError(f"Column {quoted(name)} is not of numbers, so it cannot rise.")
    return columns
