"""Reading a model's answers on a plan's inputs from files, and turning answers into inferences."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from slicewise.core.errors import InputError, SlicewiseError, file_error
from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.reading import ModelFiles, check_files
from slicewise.core.messages import option_hint, reworded
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset, DatasetInfo, Inferences, Outcomes
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.robustness.relations.judging import own_verdicts
from slicewise.core.robustness.relations.outputs.base import Answer
from slicewise.core.robustness.relations.plan import INPUT, RELATION, AnswersInfo, Plan
from slicewise.core.robustness.relations.relation import Step
from slicewise.core.tasks import answering_of, judge, task_for, task_named

ORIGINAL = "original"  # in a manifest, in place of a relation


def manifest_of(plan: Plan) -> pd.DataFrame:
    """Return a row for each input that a model must be run on, each original before its changes."""
    variants = plan.variants
    changed = variants.assign(id=variants["after"])
    if plan.medium == "image":
        moves = map(plan.geometry, variants.itertuples())
        sizes = zip(moves, variants["width"], variants["height"], strict=True)
        changed[["width", "height"]] = [move.new_size if move else size for move, *size in sizes]
    originals = variants.assign(id=variants["before"], **{RELATION: ORIGINAL})
    every = pd.concat([originals, changed]).sort_values(ORIGINAL, kind="stable")
    columns = ["id", INPUT, RELATION, ORIGINAL]
    if plan.medium == "image":
        columns += ["width", "height"]
    return every.drop_duplicates("id")[columns].reset_index(drop=True)


def labelled_source(plan: Plan) -> Dataset | None:
    """Return the dataset that the inputs came from, or None if its truth is of another task."""
    source = columns_of(plan.dataset).source
    assert source is not None
    return source if plan.task in (source.task, *task_named(source.task).also_judged_as) else None


def check_answers(plan: Plan, files: ModelFiles) -> ImportCheck:
    """Read and check a model's files of inferences on the manifest's inputs.

    The task's usual reader is used, with a stand-in dataset that has a sample for each input.

    Returns:
        The check. If the files cannot be used, its `error` says why.
    """
    manifest, answering = manifest_of(plan), answering_of(plan.task)
    metadata = manifest.filter(["width", "height"])
    if plan.medium == "image":
        metadata = metadata.assign(
            file_name=manifest["id"] + ".png", file="images/" + manifest["id"] + ".png"
        )
    info = dict(DatasetInfo(id_column="id", notes=[], images=None))
    ids = pd.Index(manifest["id"], dtype="str")
    blank = Dataset(task=plan.task, ids=ids, metadata=metadata, truth=pd.DataFrame(), info=info)
    source = labelled_source(plan)
    stand_ins = (
        answering.without_truth(blank)
        if source is None
        else [answering.with_truth(blank, source, manifest[ORIGINAL].to_numpy())]
    )
    checks = [check_files(inferences=files, stored=each) for each in stand_ins]
    usable = [each for each in checks if each.error is None and not _gives_fractions(each)]
    check = next(iter(usable), checks[0])
    for file in check.files:
        # Rows cannot be matched by position: a folder is seldom listed in the manifest's order.
        if not answering.outputs.is_drawn and "id" not in file.columns:
            remedy = (
                "It has no column of the manifest's ids. Add it, or choose it"
                + option_hint("--column", "id=NAME")
                + "."
            )
            return replace(check, error=file_error(file.upload.source.name, remedy))
    return replace(check, error=check.error and _of_the_manifest(check.error))


def _gives_fractions(check: ImportCheck) -> bool:
    """Return whether most of the labels that were read look like probabilities.

    With no classes known, a column of probabilities is read as that many different labels.
    """
    labels = [label for file in check.files for label in file.classes]
    fractions = [label for label in labels if label.startswith(("0.", "0,"))]
    return len(fractions) > max(len(labels) / 2, 1)


def _of_the_manifest(error: SlicewiseError) -> SlicewiseError:
    """Reword an error about ids to speak of the manifest instead of the ground truth."""
    if not isinstance(error, InputError):
        return error

    def for_manifest(remedy: str) -> str:
        is_of_ids = "its ids" in remedy or "no such image" in remedy
        if not is_of_ids:
            return remedy
        found = reworded(remedy, lambda text: text.replace("he ground truth", "he manifest"))
        return found + " Other relations or other inputs make other ids."

    return InputError(
        [replace(p, remedy=for_manifest(p.remedy)) for p in error.problems], error.count
    )


def gathered(
    plan: Plan,
    answers: Mapping[str, str],
    errors: Mapping[str, str],
    steps: Mapping[str, Step],
    *,
    positive: str | None,
) -> Inferences:
    """Pair a model's answers into inferences on a plan's variants.

    A variant gets a row only if both its original and its changed input have an answer. Otherwise
    it counts as failed if either has an error, and as missing if neither has.

    Args:
        plan: The variants.
        answers: Each answer as JSON, by the key of its input.
        errors: The model's error, by the key of each input that it failed on.
        steps: The steps by name, with any functions of the user's that judge a pair.
        positive: The class that a threshold applies to. By default, the source dataset's.

    Raises:
        SlicewiseError: If no variant has both answers.
    """
    outputs, ids = answering_of(plan.task).outputs, plan.dataset.ids
    places: list[int] = []
    rows, failures = [], {}
    keys = zip(
        *(plan.variants[name].tolist() for name in ("before", "after", RELATION)), strict=True
    )
    for at, (before, after, relation) in enumerate(keys):
        if before in answers and after in answers:
            row = {"sample": len(places), "before": answers[before], "after": answers[after]}
            if (step := steps[relation]).holds or step.expect:
                row |= own_verdicts(
                    step, outputs, *(json.loads(answers[k]) for k in (before, after))
                )
            rows.append(row)
        elif error := errors.get(before) or errors.get(after):
            failures[ids[at]] = error
        else:
            continue
        places.append(at)
    if not rows:
        cause = next((f" The first failed with: {each}" for each in failures.values()), "")
        raise SlicewiseError(f"No input has an answer both as it was and as it was changed.{cause}")
    dtypes = {"sample": "int32", "holds": "float"}
    dtypes |= dict.fromkeys(["before", "after", "expected", "picture"], "str")
    source = labelled_source(plan)
    notes = []
    if failures:
        first, error = next(iter(failures.items()))
        notes.append(
            f"The model failed on {counted(len(failures), 'variant')}. On {quoted(first)}: {error}"
        )
    info = AnswersInfo(
        layout={},
        whole=True,
        notes=notes,
        failures=failures,
        positive=positive or (source.shared_info.get("positive") if source is not None else None),
        threshold=_best_threshold(plan, source, answers) if outputs.is_drawn else None,
    )
    return Inferences(
        ids=ids[places],
        failed=np.array([name in failures for name in ids[places]], dtype=bool),
        rows=pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes),
        info=dict(info),
    )


def scored(plan: Plan, answers: Mapping[str, Answer], threshold: float | None) -> Outcomes | None:
    """Judge answers against the ground truth of the dataset that the inputs came from.

    Args:
        plan: The plan that the answers were given for.
        answers: Each answer, by the id of a sample of that dataset.
        threshold: Turns scores into labels, in tasks that need that.

    Returns:
        The outcomes, or None if there are no answers or no ground truth that fits them.
    """
    if (source := labelled_source(plan)) is None or not answers:
        return None
    document, options = answering_of(plan.task).as_file(answers, source, threshold)
    upload = Upload(Source("The answers", json.dumps(document).encode()), **options)
    check = check_files(inferences={"model": upload}, stored=source)
    if check.imported is None:
        return None
    return judge(source, check.imported.inferences["model"], Configuration(task=plan.task))


def _best_threshold(plan: Plan, source: Dataset | None, answers: Mapping[str, str]) -> float | None:
    """Return the threshold that an ordinary run of a detector would get, or None without truth."""
    originals = plan.variants.drop_duplicates(ORIGINAL)
    originals = originals[originals["before"].map(answers.__contains__)]
    found = {
        n: json.loads(answers[key])
        for n, key in zip(originals[INPUT], originals["before"], strict=True)
    }
    if source is None or (outcomes := scored(plan, found, None)) is None:
        return None
    task = task_for(outcomes.configuration)
    return task.scorecard(outcomes, originals[ORIGINAL].to_numpy(), None, None).threshold_value
