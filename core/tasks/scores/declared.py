"""The scores that a dataset declares, the metrics that they make, and the task's options."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from slicewise.core.arrays import Floats, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.options import Option, number_option
from slicewise.core.model.settings import check_choice
from slicewise.core.phrases import examples, quoted, upper_first
from slicewise.core.readers.columns.marks import LARGEST
from slicewise.core.readers.columns.roles import find_name
from slicewise.core.stats.tally import Weights
from slicewise.core.tasks.metrics import Metric, Weighted
from slicewise.core.tasks.scorecard import Scorecard

_WAY = re.compile(r"\s*(?:(?P<score>[^=]+?)\s*=\s*)?(?P<way>higher|lower)\s*(?:,|$)", re.IGNORECASE)
_TAIL = 0.95
_TIME_UNIT = re.compile(r"(?P<name>.+?)[ _(]+(?P<unit>ms|s|sec|seconds)\)?")


class Score(TypedDict):
    """A column of numbers that a dataset's models have. It is stored as plain JSON."""

    key: str
    role: Literal["score", "measure", "human"]  # a measure is a latency, tokens or a cost
    is_share: bool  # whether it runs from 0 to 1
    is_pass_mark: bool  # whether it says by itself which samples pass
    lower_is_better: bool
    passes_from: float | None  # unless it is a share, the score from which a sample passes
    is_way_guessed: NotRequired[bool]  # whether nothing plainly says which way is better


# What the task has until a dataset declares its own scores.
ANY_SCORE = Score(
    key="score",
    role="score",
    is_share=True,
    is_pass_mark=False,
    lower_is_better=False,
    passes_from=None,
)


def _read_ways(text: str) -> dict[str, str]:
    """Parse `lower`, or a list such as `toxicity=lower, wit=higher`."""
    if _WAY.sub("", text).strip():
        raise SlicewiseError(
            f"{quoted(text)} does not say which way is better. Write higher or lower, or for one "
            "of several scores NAME=lower."
        )
    return {each["score"] or "": each["way"].lower() for each in _WAY.finditer(text)}


def _checked_ways(given: str | Mapping[str, str]) -> dict[str, str]:
    ways = _read_ways(given) if isinstance(given, str) else dict(given)
    for way in ways.values():
        check_choice("better way", way, ("higher", "lower"))
    return dict(sorted(ways.items()))


def _write_ways(ways: Mapping[str, str]) -> str:
    return ", ".join(f"{score}={way}" if score else way for score, way in ways.items())


def _checked_marks(given: str) -> str:
    check_choice("way of picking the marked samples", given, ("random", "chosen"))
    return given


BETTER: Option[dict[str, str] | None] = Option(
    name="better",
    label="Better way",
    help="Which way a given score is better: higher or lower, or NAME=lower for one of several.",
    default=None,
    read=_read_ways,
    check=_checked_ways,
    write=_write_ways,
    describe=lambda ways: f"better {_write_ways(ways)}",
    metavar="[NAME=]WAY",
)
PASS_SCORE: Option[float | None] = number_option(
    "pass_score",
    "Pass score",
    "The given score from which a sample passes.",
    default=None,
    least=-LARGEST,
    most=LARGEST,
)
HUMAN_MARKS: Option[str] = Option(
    name="human_marks",
    label="People's marks",
    help="random, if people marked a random part of the samples. The verdict then corrects the "
    "judge's scores by their marks. Otherwise chosen.",
    default="chosen",
    read=lambda text: text.strip().lower(),
    check=_checked_marks,
    write=str,
    describe=lambda _: "corrected by people's marks",
    metavar="random|chosen",
)


def with_ways(scores: Sequence[Score], ways: Mapping[str, str]) -> list[Score]:
    """Return the scores with the directions that the user stated. People's marks follow the first.

    Raises:
        SlicewiseError: If a direction names no score, or it is not plain which it is for.
    """
    own = [each["key"] for each in scores if each["role"] == "score"]
    lower = {}
    for name, way in ways.items():
        key = find_name([each["key"] for each in scores], name) if name else None
        if key is None and (name or len(own) > 1):
            raise SlicewiseError(
                f"The scores are {examples(own, 20)}. Say for which of them {way} is better"
                + option_hint("--better", f"{own[-1]}={way}")
                + "."
            )
        lower[key or own[0]] = way == "lower"
    first = lower.get(own[0], scores[0]["lower_is_better"])
    usual = [first if each["role"] == "human" else each["lower_is_better"] for each in scores]
    return [
        {
            **each,
            "lower_is_better": lower.get(each["key"], by_default),
            "is_way_guessed": each.get("is_way_guessed", False) and each["key"] not in lower,
        }
        for each, by_default in zip(scores, usual, strict=True)
    ]


def metrics_of(scores: Sequence[Score]) -> dict[Metric, Score]:
    """Return each score's mean and each measure's 95th percentile, with what it is made from."""
    metrics: dict[Metric, Score] = {}
    keys = {each["key"] for each in scores}
    has_one_mark = sum(each["is_pass_mark"] for each in scores) == 1
    for score in scores:
        key, name = score["key"], quoted(score["key"])
        label = upper_first(re.sub(r",(?=\S)", ", ", key.replace("_", " ")).strip() or key)
        if score["is_pass_mark"] and has_one_mark:
            label = "Pass rate"
        elif score["role"] == "score" and re.fullmatch(r"[A-Z][^\W_]*-[^_]*\d[^_]*", key):
            label += " score"  # it is named after its judge, such as GPT-4
        suffix = ""
        if score["role"] == "measure" and (timed := _TIME_UNIT.fullmatch(label)):
            label, suffix = timed["name"], " ms" if timed["unit"] == "ms" else " s"
        shared: dict[str, Any] = {
            "higher_is_better": not score["lower_is_better"],
            "kind": "rate" if score["is_share"] else "number",
            "undefined_when": "no sample has one",
            "is_plural": key.lower().endswith("tokens"),
            "suffix": suffix,
            "is_rough": not score["is_share"],
            "is_share": score["is_share"],
        }
        whose = "people's marks, on the samples that have one" if score["role"] == "human" else name
        metrics[Metric(key, label, f"The mean of {whose}", **shared)] = score
        if score["role"] == "measure" and f"{key}_p95" not in keys:
            meaning, formula = f"The 95th percentile of {name}", _Percentile(key)
            tail = Metric(f"{key}_p95", f"{label} p95", meaning, formula=formula, **shared)
            metrics[tail] = score
    return metrics


class _Percentile:
    """The formula of a measure's 95th percentile: the least value that 95% do not exceed."""

    def __init__(self, key: str) -> None:
        self._key = key

    def __call__(self, samples: Weighted[Scorecard]) -> Floats:
        return samples.fold(self._prepared)

    def _prepared(self, card: Scorecard, samples: Ints) -> Callable[[Weights], Floats]:
        values = card.column(self._key)[samples]
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]

        def fold(weights: Weights) -> Floats:
            block = np.ones((1, len(values))) if weights is None else np.asarray(weights)
            if not len(order):
                return np.full(len(block), np.nan)
            # From the slowest down, the tail's weight is reached within a small part of the order.
            tail = (block @ ~np.isnan(values)) * (1 - _TAIL + 1e-12)
            for slowest in (order[::-1][: len(order) // 8 + 1], order[::-1]):
                beyond = block.take(slowest, axis=1).cumsum(axis=1) > tail[:, None]
                if beyond[:, -1].all():
                    break
            return np.where(beyond[:, -1], values[slowest[beyond.argmax(axis=1)]], np.nan)

        return fold
