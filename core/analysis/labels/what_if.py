"""`WhatIf`: whether a verdict rests on some samples."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from slicewise.core.phrases import counted

Outcome = Literal["pass", "fail", "undecided"]


@dataclass(frozen=True, slots=True, kw_only=True)
class WhatIf:
    """What the verdict would be without some samples. It is no verdict, and no decision takes it.

    The samples were chosen after the outcomes were seen, so the rest are no fair test.

    Attributes:
        left_out: How many of the scored samples were left out.
        actual: The outcome of the real verdict, on all samples.
        would_be: The outcome on the rest. None if nothing is left to judge.
        figure: The primary metric on the rest and on all samples, in words.
    """

    left_out: int
    actual: Outcome
    would_be: Outcome | None
    figure: str = ""

    @property
    def would_change(self) -> bool:
        """Whether the rest of the samples would give another outcome."""
        return self.would_be not in (None, self.actual)

    @property
    def sentence(self) -> str:
        """The result in words, which always end with the real verdict."""
        these = "this sample" if self.left_out == 1 else f"these {counted(self.left_out, 'sample')}"
        if not self.left_out:
            finding = "None of the scored samples would be left out."
        elif self.would_be is None:
            finding = f"Without {these}, nothing would be left to judge."
        elif self.would_change:
            finding = (
                f"Without {these} the verdict would change, to {self.would_be}. {self.figure} "
                "So check their labels, and upload any corrections."
            )
        else:
            finding = f"Without {these} the verdict would not change. {self.figure}"
        return f"{finding} Nothing was dropped, and the verdict is still {self.actual}."

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain JSON."""
        fields = {name: value for name, value in asdict(self).items() if name != "figure"}
        return fields | {"would_change": self.would_change, "sentence": self.sentence}
