"""The base class of the kinds of output that a relation can compare, and helpers to read them.

An answer is one output of a model, converted to plain JSON.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from enum import Enum
from typing import Any, ClassVar

import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.robustness.relations.geometry import Geometry
from slicewise.core.robustness.relations.relation import Step

Answer = Any
# Tables by name. `units` is always there, with a `result` and an `answer` for each case.
Compared = Mapping[str, pd.DataFrame]
Swaps = Mapping[str, Sequence[Sequence[int]]]  # for each class, the keypoints that change sides

KEPT, WAVERED = "kept", "wavered"
KEEPING = (KEPT, WAVERED)  # every other result is a violation
CHANGED, WRONG_WAY = "changed", "went the wrong way"
NOTHING_FOUND = "nothing found"  # on either input, which keeps any relation
ROUNDING = 1e-6  # relative; a model in float32 differs by this from batch to batch


class NoAnswerError(SlicewiseError):
    """The model returned None, NaN or infinity.

    This counts as the model failing on that input, and not as a mistake in the user's program.
    """


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    """The two answers to compare, for one input under one step of a relation.

    Attributes:
        step: The step that changed the input.
        expected: The answer that would keep the relation.
        actual: The model's answer on the changed input.
        geometry: How the image's pixels moved, if they did.
        direction: 1 if the output may only rise, -1 if it may only fall, and 0 if it must match.
    """

    step: Step
    expected: Answer
    actual: Answer
    geometry: Geometry | None = None
    direction: int = 0


class Outputs(ABC):
    """One kind of model output: how to read it, move it with an image, and compare two of them.

    Attributes:
        form: What a model must return, in words for error messages.
        tolerance_meaning: What the tolerance measures, in words.
        usual_tolerance: The default tolerance.
        most_tolerance: The highest tolerance that is allowed.
        usual_threshold: The default threshold on scores, if there is one.
        can_rise: Whether it has a number or a score that a monotonic relation can watch.
        is_drawn: Whether it is drawn on the image, as detections are.
    """

    form: ClassVar[str]
    tolerance_meaning: ClassVar[str]
    usual_tolerance: ClassVar[float] = 0.0
    most_tolerance: ClassVar[float] = 1.0
    usual_threshold: ClassVar[float | None] = None
    can_rise: ClassVar[bool] = False
    is_drawn: ClassVar[bool] = False

    def answer(self, given: Any) -> Answer:
        """Convert what a model returned into an answer.

        Raises:
            NoAnswerError: If it is None, or a number in it is not finite.
            SlicewiseError: If it does not have the form of this kind of output.
        """
        if given is None:
            raise NoAnswerError("The model returned None.")
        try:
            return self._answer(given)
        except (TypeError, ValueError, KeyError, IndexError, OverflowError):
            raise SlicewiseError(f"An output must be {self.form}, not {quoted(given)}.") from None

    @abstractmethod
    def _answer(self, given: Any) -> Answer:
        """Convert an output, or raise a built-in error such as TypeError if its form is wrong."""

    def moved(self, answer: Answer, geometry: Geometry, step: Step, swaps: Swaps) -> Answer:
        """Return the answer to expect after the image's pixels have moved.

        By default, it is the same answer.

        Args:
            answer: The answer on the original image.
            geometry: How the pixels moved.
            step: The step that moved them.
            swaps: For each class, the keypoints that change sides in a mirror.
        """
        return answer

    @abstractmethod
    def compare(self, cases: Sequence[Case], positive: str | None) -> Compared:
        """Compare each case's expected and actual answer, with no threshold applied yet.

        Args:
            cases: The cases to compare.
            positive: The positive label of a binary classifier, if it is known.

        Returns:
            The tables from which `results` works out the result at any threshold.
        """

    def results(self, compared: Compared, threshold: float | None) -> pd.DataFrame:
        """Return each case's `result` at a threshold, and its `answer` in words.

        Args:
            compared: What `compare` returned.
            threshold: The threshold on scores, or None for the default.
        """
        return compared["units"][["result", "answer"]]

    def tolerance_of(self, step: Step) -> float:
        """Return a step's own tolerance, or else the default for this kind of output."""
        return self.usual_tolerance if step.tolerance is None else step.tolerance

    def check(self, step: Step) -> None:
        """Check that a step can be used with this kind of output.

        Raises:
            SlicewiseError: If its tolerance is too high, or it is monotonic and the output has
                nothing that can rise.
        """
        if self.tolerance_of(step) > self.most_tolerance:
            raise SlicewiseError(
                f"The tolerance of {quoted(step.name)} is {self.tolerance_meaning}, so it runs "
                f"from 0 to {self.most_tolerance:g}."
            )
        if "direction" in step.options and not self.can_rise:
            raise SlicewiseError(
                f"{quoted(step.name)} needs an output that can rise: a number or a score."
            )


def plain(value: Any) -> Any:
    """Convert arrays, tensors, enums and dataclasses to plain lists, numbers and dicts."""
    if isinstance(value, Enum):
        return plain(value.value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if is_dataclass(value) and not isinstance(value, type):
        return plain(asdict(value))
    if isinstance(value, Mapping):
        return {str(plain(name)): plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(plain, sorted(value, key=repr) if isinstance(value, set) else value))
    return value


def alone(value: Any) -> Any:
    """Unwrap lists of one item, since a model may return a batch of one."""
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value


def finite(value: Any) -> float:
    """Return a value as a finite float.

    Raises:
        TypeError: If it is text, or no number.
        NoAnswerError: If it is NaN or infinite.
    """
    if isinstance(value, str):
        raise TypeError
    number = float(value)
    if not math.isfinite(number):
        raise NoAnswerError(f"The model returned {number}.")
    return number
