"""Deciding whether each variant keeps its relation, from the model's answers before and after.

A variant is one input under one step of a relation.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.robustness.relations.geometry import Geometry
from slicewise.core.robustness.relations.outputs.base import (
    CHANGED,
    KEPT,
    Answer,
    Case,
    Compared,
    Outputs,
    Swaps,
)
from slicewise.core.robustness.relations.plan import Plan
from slicewise.core.robustness.relations.relation import Step


def own_verdicts(step: Step, outputs: Outputs, before: Answer, after: Answer) -> dict[str, Any]:
    """Call a relation's own `expect` or `holds` function on one variant.

    The result is stored, so that nothing later needs the user's code.

    Args:
        step: The step that made the variant.
        outputs: The kind of output that the model gives.
        before: The answer on the original input.
        after: The answer on the changed input.

    Returns:
        A dict with `expected` as JSON text, or with `holds` as 1.0 or 0.0. It is empty if the step
        has neither function.

    Raises:
        SlicewiseError: If `holds` returns None, or `expect` returns something that is no output.
    """
    # The user's functions get copies, since they may change their arguments.
    old, new = (json.loads(json.dumps(each)) for each in (before, after))
    if step.expect is not None:
        return {"expected": json.dumps(outputs.answer(step.expect(old)))}
    if step.holds is None:
        return {}
    if (holds := step.holds(old, new)) is None:
        raise SlicewiseError(f"`holds` of {quoted(step.name)} must return True or False.")
    return {"holds": float(bool(holds))}


def direction_of(step: Step, row: Any, changed: Any) -> int:
    """Return the way that the output may go, now that `row` has become `changed`.

    Returns:
        1 if it may only rise, -1 if it may only fall, and 0 if the step is not a monotonic one.
    """
    if "direction" not in step.options:
        return 0
    rose = changed[step.options["column"]] > row[step.options["column"]]
    return 1 if rose == (step.options["direction"] == "up") else -1


def case_of(
    outputs: Outputs,
    step: Step,
    answers: tuple[Answer, Answer],
    *,
    own: Mapping[str, Any],
    geometry: Geometry | None,
    direction: int,
    swaps: Swaps,
) -> Case:
    """Return one variant's expected and actual answer, ready to be compared.

    Args:
        outputs: The kind of output that the model gives.
        step: The step that made the variant.
        answers: The answers on the original and on the changed input.
        own: What `own_verdicts` returned. If it has `expected`, that is the expected answer. If
            not, the original answer is expected, moved by any `geometry`.
        geometry: How the image's pixels moved, if they did.
        direction: What `direction_of` returned.
        swaps: For each class, the keypoints that change sides in a mirror.
    """
    expected, actual = answers
    if isinstance(own.get("expected"), str):
        expected = json.loads(own["expected"])
    elif geometry is not None:
        expected = outputs.moved(expected, geometry, step, swaps)
    return Case(step=step, expected=expected, actual=actual, geometry=geometry, direction=direction)


def cases_in(plan: Plan, outputs: Outputs, rows: pd.DataFrame) -> list[Case]:
    """Return a case for each stored pair of answers.

    Args:
        plan: The plan that the variants belong to.
        outputs: The kind of output that the model gives.
        rows: Each variant's position as `sample`, and as JSON text its answers `before` and `after`
            and any `expected`.
    """
    variants = plan.variants.iloc[rows["sample"].to_numpy()].itertuples()
    return [
        case_of(
            outputs,
            plan.steps[str(variant.relation)],
            (json.loads(before), json.loads(after)),
            own={"expected": expected},
            geometry=plan.geometry(variant),
            direction=variant.direction,
            swaps=plan.swaps,
        )
        for variant, before, after, expected in zip(
            variants,
            *(rows[name].tolist() for name in ("before", "after", "expected")),
            strict=True,
        )
    ]


def compared_on(plan: Plan, outputs: Outputs, rows: pd.DataFrame, positive: str | None) -> Compared:
    """Compare the stored answers of a plan's variants, with no threshold applied.

    Args:
        plan: The plan that the variants belong to.
        outputs: The kind of output that the model gives.
        rows: As for `cases_in`, with a column `holds` too.
        positive: The positive label of a binary classifier, if it is known.

    Raises:
        SlicewiseError: If a monotonic relation watches a label that the model never gives.
    """
    cases = cases_in(plan, outputs, rows)
    compared = compare(outputs, cases, rows["holds"].tolist(), positive)
    check_watched_labels(testable_steps(cases, compared), plan.steps)
    return compared


def compare(
    outputs: Outputs, cases: Sequence[Case], holds: Sequence[float | None], positive: str | None
) -> Compared:
    """Compare each case's two answers, and add the user's own verdicts to the `units` table.

    Args:
        outputs: The kind of output that the model gives.
        cases: The cases to compare.
        holds: For each case, 1 or 0 from the user's `holds` function, or None if there is none.
        positive: The positive label of a binary classifier, if it is known.
    """
    compared = dict(outputs.compare(cases, positive))
    compared["units"] = compared["units"].assign(holds=pd.Series(holds, dtype=float))
    return compared


def results_of(outputs: Outputs, compared: Compared, threshold: float | None) -> pd.DataFrame:
    """Return each case's `result` and `answer` at a threshold.

    Where the user's `holds` function gave a verdict, it overrules the built-in comparison.
    """
    results = outputs.results(compared, threshold)
    holds = compared["units"]["holds"]
    overruled = results["result"].mask(holds == 1, KEPT).mask(holds == 0, CHANGED)
    return results.assign(result=overruled)


def testable_steps(cases: Sequence[Case], compared: Compared) -> dict[str, bool]:
    """Return, for each step's name, whether any of its cases could have shown a violation.

    A case cannot if it watches the score of a label that is in neither of its answers.
    """
    telling = compared["units"].get("telling", pd.Series([True] * len(cases)))
    by_step = telling.groupby(pd.Series([case.step.name for case in cases], dtype="str")).any()
    return {str(name): bool(value) for name, value in by_step.items()}


def check_watched_labels(telling: Mapping[str, bool], steps: Mapping[str, Step]) -> None:
    """Refuse a monotonic relation that watches a label that the model never gives.

    That label's score would never move, so the relation could not be violated.

    Args:
        telling: What `testable_steps` returned.
        steps: The steps, by name.

    Raises:
        SlicewiseError: If there is such a relation.
    """
    if untestable := [name for name, tells in telling.items() if not tells]:
        name = untestable[0]
        raise SlicewiseError(
            f"{quoted(name)} watches the label {quoted(steps[name].options['label'])}, which the "
            "model never gives. Name the label whose score must go one way (label=)."
        )
