"""The choices that change how inferences are judged, and so make other outcomes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import FrozenInstanceError
from typing import Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.options import declared_options, is_declared
from slicewise.core.phrases import quoted


class Configuration:
    """How inferences are judged, such as the overlap at which a box counts as found.

    It cannot be changed, and each choice is also an attribute. The choices are those of the command
    line, with underscores in place of hyphens.

    Args:
        task: Another task than the dataset's own, such as "boundary" for a dataset of masks.
        evaluator: The description of a workflow's metrics. Leave it out, since the SDK sets it.
        scores: The description of the scores that a judge gave. Leave it out, since it is taken
            from the dataset.
        choices: A value for any of the task's options. For objects they are `ious`, `sizes`,
            `caps`, `sigmas` and `boundary_width`. For texts they are `least_rouge`, `normalise` and
            `bleu_tokenizer`, and for given scores `better`, `pass_score` and `human_marks`.
            Regression has `tolerance`, verification `target_fmr`, and retrieval `top`. None leaves
            a choice to the task.

    Raises:
        SlicewiseError: If no task has such an option, or its value cannot be used.
    """

    _choices: dict[str, Any]
    task: str | None
    evaluator: Mapping[str, Any] | None
    scores: Sequence[Mapping[str, Any]] | None

    def __init__(
        self,
        *,
        task: str | None = None,
        evaluator: Mapping[str, Any] | None = None,
        scores: Sequence[Mapping[str, Any]] | None = None,
        **choices: Any,
    ) -> None:
        _check_names(choices)
        options = declared_options() if choices else {}
        checked = {
            name: option.check(choices[name])
            for name, option in options.items()
            if choices.get(name) is not None
        }
        vars(self).update(task=task, evaluator=evaluator, scores=scores, _choices=checked)

    def get(self, name: str) -> Any:
        """Return the value that was given for an option, or None if it is left to the task."""
        return self._choices.get(name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not is_declared(name):
            raise AttributeError(name)
        return self.get(name)

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Configuration) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(json.dumps(self.to_dict(), sort_keys=True))

    def __repr__(self) -> str:
        made = ", ".join(f"{name}={value!r}" for name, value in self.to_dict().items())
        return f"Configuration({made})"

    def __str__(self) -> str:
        """Name the configuration by its choices.

        >>> str(Configuration(task="boundary", ious=[0.7, 0.5], caps=[300]))
        'boundary, overlap 0.5, 0.7, caps 300'
        """
        if self.evaluator is not None:
            return self.evaluator["name"] or self.task or ""
        parts = (declared_options()[name].describe(v) for name, v in self._choices.items())
        return ", ".join(filter(None, [self.task, *parts])) or "default"

    @property
    def label(self) -> str:
        """Its name beside a result. That is empty if it is an evaluator's only configuration."""
        return str(self) if self.evaluator is None else str(self.evaluator["name"])

    def to_dict(self) -> dict[str, Any]:
        """Return the choices that were made as plain JSON, which the constructor takes back."""
        chosen = {"task": self.task, **self._choices, "evaluator": self.evaluator}
        chosen["scores"] = self.scores
        plain: dict[str, Any] = json.loads(json.dumps(chosen))
        return {name: value for name, value in plain.items() if value is not None}


def parse_configuration(typed: Mapping[str, str | None]) -> Configuration:
    """Read the choices as they are typed into the app or the shell. An empty one is left open.

    >>> parse_configuration({"ious": "0.5:0.7:0.1", "sizes": "far=:400, near=400:"}).to_dict()
    {'ious': [0.5, 0.6, 0.7], 'sizes': {'far': [0.0, 400.0], 'near': [400.0, 10000000000.0]}}
    """
    texts = dict(typed)
    task = (texts.pop("task", None) or "").strip() or None
    _check_names(texts)
    given = {name: text for name, text in texts.items() if text and text.strip()}
    choices = {name: declared_options()[name].read(text) for name, text in given.items()}
    return Configuration(task=task, **choices)


def _check_names(choices: Mapping[str, object]) -> None:
    if unknown := [name for name in choices if name not in declared_options()]:
        known = ", ".join(name.replace("_", "-") for name in ("task", *declared_options()))
        raise SlicewiseError(f"A configuration has no {quoted(unknown[0])}. Choose from: {known}.")
