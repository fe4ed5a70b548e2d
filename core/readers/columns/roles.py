"""Guesses from its name which role a column plays, such as id, truth, prediction or score."""

import re
from collections.abc import Collection, Iterable, Sequence

from slicewise.core.errors import InputError, Problem, file_error
from slicewise.core.messages import file_heading, option_hint
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table

# Names are compared in lower case, without spaces or punctuation. An earlier tier wins.
Tiers = Sequence[Collection[str]]


def _spellings(first: str, second: str) -> set[str]:
    """Return each word of `first`, alone and joined to either side of each word of `second`."""
    words, kinds = first.split(), second.split()
    return {*words, *(name for a in words for b in kinds for name in (a + b, b + a))}


_LABEL = "label class category y value classid labelid classname labelname"
_SCORE = "score prob proba probability conf confidence logit"
FILE_NAMES = {
    *["filename", "file", "filepath", "path", "locator"],
    *(image + kind for image in ("image", "img") for kind in ("", "name", "path", "file", "url")),
}
ID_NAMES: Tiers = (
    {"id", "sampleid"},
    {"imageid", "imgid", "exampleid", "itemid", "rowid", "recordid", "uid", "uuid", "guid", "key"},
    FILE_NAMES,
)
TRUTH_NAMES: Tiers = (
    _spellings("truth groundtruth gt actual target gold expected true", _LABEL) - {"true"},
)
PREDICTION_NAMES: Tiers = (
    _spellings("prediction predictions pred preds predict predicted inference", _LABEL) | {"yhat"},
    _spellings("output top top1 model", _LABEL) - {"top", "model"},
)
# The truth in one file, and the prediction in another.
LABEL_NAMES: Tiers = (
    {"label", "labels", "y"},
    {"class", "classname", "labelname", "classid", "labelid"},
    {"category", "categoryid"},
)
# These are taken for the ground truth of the text task, unless the user names another task.
REFERENCE_NAMES = {"ref", "reference", "references"}
CONFIDENCE_NAMES = _spellings("conf confidence", "score pred predicted prediction top top1 max")
SCORE_NAMES: Tiers = (
    CONFIDENCE_NAMES
    | _spellings(_SCORE, "y pred predicted prediction ypred pos positive max top top1 model")
    | {"scores", "probs", "probabilities", "confidences", "logits", "predictproba"},
    {"p", "distance", "similarity", "decisionfunction"},
)
_OUTCOME_WORDS = {
    *["correct", "iscorrect", "incorrect", "right", "wrong", "ok", "hit", "miss", "match", "acc"],
    *["accuracy", "loss", "nll", "ce", "error", "err", "residual", "mae", "mse", "diff", "outcome"],
    *["pass", "passed", "fail", "failed", "success", "misclassified", "rouge", "rougel", "wer"],
}
_OUTPUT_WORDS = {
    *["score", "scores", "decile", "prob", "proba", "probability", "confidence", "logit", "model"],
    *["pred", "preds", "predicted", "prediction", "yhat", "output", "decision", "flagged"],
}
_KNOWN = {
    name
    for tiers in (ID_NAMES, TRUTH_NAMES, PREDICTION_NAMES, LABEL_NAMES, SCORE_NAMES)
    for tier in tiers
    for name in tier
}


def plain_name(column: str) -> str:
    """Return a column's name in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", column.casefold())


def words_in_name(name: str) -> list[str]:
    """Split a name such as `isCorrect` or `old_model` into its words, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_role_name(column: str) -> bool:
    """Return whether a name is a usual one for an id, truth, prediction, label or score."""
    return plain_name(column) in _KNOWN


def is_named_like_an_outcome(column: str) -> bool:
    """Return whether a column's name suggests that it says how well a model did on a sample.

    >>> [is_named_like_an_outcome(name) for name in ("isCorrect", "abs_error", "gloss")]
    [True, True, False]
    """
    return not _OUTCOME_WORDS.isdisjoint(words_in_name(column))


def is_named_like_an_output(column: str) -> bool:
    """Return whether a column's name suggests that a model made it.

    >>> [is_named_like_an_output(name) for name in ("v_score_text", "oldPrediction", "amount")]
    [True, True, False]
    """
    return not _OUTPUT_WORDS.isdisjoint(words_in_name(column))


def named_like(columns: Iterable[str], tiers: Tiers) -> list[str]:
    """Return the columns whose names are in the earliest of `tiers` that matches any column."""
    plain = {column: plain_name(column) for column in columns}
    for tier in tiers:
        if found := [column for column, name in plain.items() if name in tier]:
            return found
    return []


def find_column(table: Table, name: str) -> str | None:
    """Find a column as `find_name` does, also under the name that it had before it was guessed."""
    return find_name(table.columns, table.aliases.get(name, name))


def find_name(columns: Collection[str], name: str) -> str | None:
    """Return the column that the user means by `name`, ignoring case and punctuation.

    An exact match wins. Otherwise the result is None unless exactly one column matches.
    """
    if name in columns:
        return name
    alike = named_like(columns, [{plain_name(name)}]) if plain_name(name) else []
    return alike[0] if len(alike) == 1 else None


def choose_column(
    table: Table, upload: Upload, findings: Findings, role: str, tiers: Tiers
) -> str | None:
    """Choose the column for a role: the user's choice, or else a free one with a fitting name.

    Args:
        table: The file's table.
        upload: The file's options, which hold the user's choices.
        findings: Where the roles are recorded. A column that already has one is not free.
        role: The role, such as "id" or "score".
        tiers: The usual names for the role, the best first.

    Returns:
        The column, or None if none fits or the user said that there is none.

    Raises:
        InputError: If the user's column is missing, or several fit equally well.
    """
    if role in upload.columns:
        chosen = upload.columns[role] and chosen_column(table, role, upload.columns[role])
        return assign(findings, role, chosen or None)
    taken = {*findings.roles.values(), *(find_column(table, c) for c in upload.columns.values())}
    found = named_like((column for column in table.columns if column not in taken), tiers)
    if len(found) > 1:
        raise file_error(
            table.file,
            f"Columns {examples(found)} could each be the {role}. Choose one"
            + option_hint("--column", f"{role}=NAME")
            + ".",
        )
    return assign(findings, role, found[0] if found else None)


def assign(findings: Findings, role: str, column: str | None) -> str | None:
    """Record in `findings` that a column plays a role, unless it is None, and return it."""
    if column is not None:
        findings.roles[role] = column
    return column


def chosen_column(table: Table, role: str, name: str) -> str:
    """Return the column that the user named for a role, or raise an InputError if it is missing."""
    if found := find_column(table, name):
        return found
    remedy = f"There is no such column for the {role}. {listing(table)}"
    raise InputError([Problem(file=table.file, column=name, remedy=remedy)])


def listing(table: Table) -> str:
    """Return a sentence that lists a table's columns, for an error message."""
    return f"The file has {examples(table.columns, most=20)}."


def describe_roles(findings: Findings) -> None:
    """Put a note first in `findings` that says which column was read for each role."""
    if findings.roles:
        read = ", ".join(f"{role} from {quoted(name)}" for role, name in findings.roles.items())
        findings.notes.insert(0, file_heading(findings.file) + f"read {read}.")


def doubt_a_copy_of_the_truth(
    findings: Findings, role: str, truth_columns: Sequence[str | None]
) -> None:
    """Record a doubt about a model's column that equals the ground truth and is named like it.

    The caller has already found the values to be equal. Under any other name, the column is taken
    to be from a model that makes no mistakes.

    Args:
        findings: The findings of the model's file.
        role: The role that the column plays, such as "prediction".
        truth_columns: The columns that the ground truth was read from.
    """
    column = findings.roles.get(role, "")
    if column in truth_columns or named_like([column], (*TRUTH_NAMES, *LABEL_NAMES)):
        findings.doubt(
            "copy-of-truth",
            f"Column {quoted(column)} equals the ground truth in every row.",
            "Give the model's own file, or choose its column"
            + option_hint("--column", f"{role}=NAME")
            + ".",
        )
