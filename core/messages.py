"""Messages that mention an option, which the shell calls by its flag and the app by its control.

A message is built with `option_hint` and `+`, and the app asks for its own wording with `in_app`:

>>> message = "Give the images" + option_hint("--images") + ", or choose the id"
>>> message += option_hint("--column", "id=NAME") + "."
>>> print(message)
Give the images (--images), or choose the id (--column id=NAME).
>>> print(in_app(message))
Give the images, or choose the id (Sample id).
>>> print(without_hints(message))
Give the images, or choose the id.
"""

from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import NamedTuple, Self

# The labels of the app's controls: for each role of a column, and for the other options.
ROLE_LABELS = {
    "tokens": "Column of tokens",
    "id": "Sample id",
    "truth": "Ground truth",
    "prediction": "Predicted label",
    "score": "Score",
    "human": "People's marks",
    "question": "Question",
    "box": "Box columns",
    "model": "Column that names the model",
    "seed": "Column that names the seed",
    "weight": "Sample weights",
}
OPTION_LABELS = {
    "score_type": "Score type",
    "box_format": "Box format",
    "positive": "Positive class",
    "class_map": "Class map",
    "class_shift": "Class shift",
    "id_shift": "Image shift",
    "skip_unknown": "Skip unknown images",
    "count_difficult": "Count difficult objects",
    "ignore_as_crowd": "Ignored objects are crowds",
    "void": "Void",
    "separator": "Separator",
    "encoding": "Encoding",
    "task": "Task",
}
# The labels of the tasks' options that messages name. They are in the form that runs models.
RUN_OPTION_LABELS = {
    "better": "Better way",
    "bleu_tokenizer": "BLEU tokenizer",
    "caps": "Detection caps",
    "normalise": "Normalise",
    "pass_score": "Pass score",
    "sigmas": "Sigmas",
    "tolerance": "Tolerance",
}
_RUN_FORM = "under Runs, Run models on suites, Advanced"
# Where the app has these, which are not part of the import check.
_PLACES = {"threshold": "under Calibration, Thresholds"}
# The app gives no hint for these: the sentence says what to do, and the screen shows where.
_SELF_EVIDENT = (
    "truth",
    "images",
    "metadata",
    "embeddings",
    "dataset",
    "name",
    "replace",
    "partial",
    "suite",
    "confirm",
    "human_marks",
    "metric",
    "false_positive_cost",
    "miss_cost",
    "with_dependents",
)
# Values that only stand for what the user has to type, so the app leaves them out.
_PLACEHOLDERS = ("", "NAME", "CLASS", "X,Y,WIDTH,HEIGHT")
_PARTS_SHOWN = 2  # of a path; models' files often have one name, each in its own folder


class Hint(NamedTuple):
    """An option that a message names: its flag, and the values to give it, as typed in a shell."""

    flag: str
    values: tuple[str, ...]

    @property
    def in_shell(self) -> str:
        """The parenthesis that names it, with the space before it."""
        return f" ({' or '.join(f'{self.flag} {value}' for value in self.values) or self.flag})"


class Message(str):
    """A string in the wording of the shell and of Python, which also carries that of the app.

    `+`, `joined` and `reworded` keep every wording. An f-string, `str(message)` and the methods of
    `str` give a plain string in the shell's wording.

    Attributes:
        in_app: The wording for the app.
        without_hints: The wording for a place where no option can be given. It is not stored.
        hints: The options that it names. They are not stored.
    """

    in_app: str
    without_hints: str
    hints: tuple[Hint, ...]

    def __new__(
        cls,
        text: str,
        in_app: str | None = None,
        without_hints: str | None = None,
        hints: Iterable[Hint] = (),
    ) -> Self:
        message = super().__new__(cls, text)
        message.in_app = str(text if in_app is None else in_app)
        message.without_hints = str(text if without_hints is None else without_hints)
        message.hints = tuple(hints)
        return message

    def __add__(self, other: str) -> str:
        return joined("", [self, other])

    def __radd__(self, other: str) -> str:
        return joined("", [other, self])


def in_app(text: str) -> str:
    """Return the app's wording of a text. A plain string reads the same everywhere."""
    return text.in_app if isinstance(text, Message) else text


def without_hints(text: str) -> str:
    """Return a text without the parentheses that `option_hint` put in it."""
    return text.without_hints if isinstance(text, Message) else text


def hints_in(text: str) -> tuple[Hint, ...]:
    """Return the options that `option_hint` put in a text."""
    return text.hints if isinstance(text, Message) else ()


def option_hint(flag: str, *values: str) -> str:
    """Return the parenthesis that names an option in a message, with the space before it.

    Args:
        flag: The option in the shell. If the app has no control for it, it shows the flag too.
        values: What to give it, as typed in a shell. Several values are alternatives.

    >>> hint = option_hint("--column", "prediction=NAME", "score='p_*'")
    >>> hint, in_app(hint)
    (" (--column prediction=NAME or --column score='p_*')", ' (Predicted label or Score: p_*)')
    >>> in_app(option_hint("--truth-class-map", "'(a)=b'")), in_app(option_hint("--port", "80"))
    (' (Class map: (a)=b)', ' (--port 80)')
    >>> in_app(option_hint("--caps", "100"))
    ' (Detection caps: 100, under Runs, Run models on suites, Advanced)'
    """
    hint = Hint(flag, values)
    text = hint.in_shell
    name = flag.removeprefix("--").removeprefix("truth-").replace("-", "_")
    if name in _SELF_EVIDENT:
        return Message(text, in_app="", without_hints="", hints=[hint])
    if name == "column":
        choices = (value.partition("=") for value in values)
        controls = [_setting(ROLE_LABELS.get(role, role), column) for role, _, column in choices]
    elif name in _PLACES:
        controls = [_PLACES[name]]
    elif name in RUN_OPTION_LABELS:
        controls = [f"{_setting(RUN_OPTION_LABELS[name], ' or '.join(values))}, {_RUN_FORM}"]
    elif name in OPTION_LABELS:
        controls = [_setting(OPTION_LABELS[name], value) for value in values or [""]]
    else:
        return Message(text, without_hints="", hints=[hint])
    return Message(text, in_app=f" ({' or '.join(controls)})", without_hints="", hints=[hint])


def file_heading(file: str) -> str:
    """Return the start of a note about a file. The app leaves out the start of a long path.

    >>> heading = file_heading("/home/me/results/v2/test.csv")
    >>> heading, in_app(heading)
    ('/home/me/results/v2/test.csv: ', '…/v2/test.csv: ')
    """
    path = PurePath(file)
    if not path.is_absolute() or len(path.parts) <= _PARTS_SHOWN + 1:
        return f"{file}: "
    return Message(f"{file}: ", in_app=f"{PurePath('…', *path.parts[-_PARTS_SHOWN:])}: ")


def joined(separator: str, parts: Iterable[str]) -> str:
    """Join some texts as `str.join` does, and keep all of their wordings."""
    texts = list(parts)
    hints = [hint for text in texts for hint in hints_in(text)]
    return _worded(lambda wording: separator.join(map(wording, texts)), hints)


def reworded(text: str, change: Callable[[str], str]) -> str:
    """Return a text with a change made to each of its wordings."""
    return _worded(lambda wording: change(wording(text)), hints_in(text))


def _worded(build: Callable[[Callable[[str], str]], str], hints: Iterable[Hint]) -> str:
    """Build a text in each wording. It is a plain string if they all come out the same."""
    text, for_app, bare = build(str), build(in_app), build(without_hints)
    return text if text == for_app == bare else Message(text, for_app, bare, hints)


def _setting(label: str, value: str) -> str:
    """Return a control's label, followed by the value to set unless that is a placeholder."""
    return label if value in _PLACEHOLDERS else f"{label}: " + value.strip("'")
