"""The capability of a scorecard to show a sample as marked text, which Samples then draws."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from slicewise.core.tasks.scorecard import Scorecard

Mark = Literal["plain", "true", "right", "wrong"]
Span = tuple[int, int]  # from the first character to after the last


class Piece(NamedTuple):
    """A stretch of a text, and how it is marked.

    Attributes:
        text: What the stretch says. It is empty where an answer lacks words of its reference.
        mark: `true` is for the ground truth, and `right` and `wrong` are for a model's answer.
        label: A word beside it, such as an entity's type.
        instead_of: The words of the reference that a wrong stretch stands in place of.
    """

    text: str
    mark: Mark = "plain"
    label: str = ""
    instead_of: str = ""


@dataclass(frozen=True, slots=True)
class Passages:
    """A sample's ground truth and one model's answer, as marked text.

    Attributes:
        remark: A few words on the answer, such as how many errors it has.
    """

    truth: list[Piece]
    answer: list[Piece]
    remark: str = ""


class HasPassages(Scorecard):
    """A sample is shown as text, with what is right and wrong marked in it.

    Attributes:
        passage_legend: A sentence that explains the marks.
        aligns_words: Whether an answer's pieces are single words, each paired with the reference's.
    """

    passage_legend: ClassVar[str]
    aligns_words: ClassVar[bool] = False

    @abstractmethod
    def passages(self, sample: int, around: Span | None) -> Passages:
        """Return a sample's marked texts.

        Args:
            sample: Its position in the dataset.
            around: The characters of interest, if a long text may be cut down to those near them.
        """
