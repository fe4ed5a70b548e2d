"""Messages name a remedy by its option in the shell. On a screen, they name its control."""

import re

ROLE_LABELS = {
    "id": "Sample id",
    "truth": "Ground truth",
    "prediction": "Predicted label",
    "score": "Score",
    "box": "Box columns",
    "model": "Column that names the model",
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
    "separator": "Separator",
    "encoding": "Encoding",
    "task": "Task",
}
# The sentence itself says what to do, and the screen where.
_SELF_EVIDENT = (
    "truth",
    "images",
    "metadata",
    "dataset",
    "name",
    "replace",
    "partial",
    "suite",
    "confirm",
)
_OPTION = re.compile(r" \(--([a-z-]+) ?((?:'[^']*'|[^()])*)\)")
_PLACEHOLDER = re.compile(r"(NAME|CLASS|X,Y,WIDTH,HEIGHT)?")


def with_controls_named(message: str) -> str:
    """
    >>> with_controls_named("Give them (--images), and move it (--class-shift -1).")
    'Give them, and move it (Class shift: -1).'
    >>> with_controls_named("Choose one (--column prediction=NAME or --column score=NAME).")
    'Choose one (Predicted label or Score).'
    >>> with_controls_named("Say so (--truth-class-map '(a)=b'), or ask (--allow-folder).")
    'Say so (Class map: (a)=b), or ask (--allow-folder).'
    """
    return _OPTION.sub(_control, message)


def _control(found: re.Match[str]) -> str:
    option, value = found[1].removeprefix("truth-").replace("-", "_"), found[2]
    if option in _SELF_EVIDENT:
        return ""
    if option == "column":
        roles = (each.partition("=") for each in value.split(" or --column "))
        return f" ({' or '.join(_set(ROLE_LABELS.get(r, r), column) for r, _, column in roles)})"
    return f" ({_set(OPTION_LABELS[option], value)})" if option in OPTION_LABELS else found[0]


def _set(label: str, value: str) -> str:
    return label if _PLACEHOLDER.fullmatch(value) else f"{label}: " + value.strip("'")
