"""Guesses what the columns of a table of scored answers hold, and whether a table is one."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.readers.columns.marks import has_words, is_grade, parse_marks
from slicewise.core.readers.columns.numbers import Numbers
from slicewise.core.readers.columns.roles import (
    ID_NAMES,
    LABEL_NAMES,
    PREDICTION_NAMES,
    SCORE_NAMES,
    TRUTH_NAMES,
    Tiers,
    named_like,
    plain_name,
    words_in_name,
)
from slicewise.core.readers.tables.table import UNNAMED_INDEX, Table


def _tiers(*tiers: str) -> Tiers:
    return tuple(set(each.split()) for each in tiers)


def _words(text: str) -> set[str]:
    return set(text.split())


SAMPLE_IDS: Tiers = (
    *ID_NAMES[:1],
    *_tiers(
        "questionid qid docid testid caseid testcaseid problemid instanceid", "taskid promptid"
    ),
    *ID_NAMES[1:],
)
TEXT_NAMES: Mapping[str, Tiers] = {
    "question": _tiers("question questiontext", "query problem instruction userinput", "input"),
    "prompt": _tiers("prompt messages conversation"),
    "reference": (
        *_tiers("reference references ref referenceanswer expectedoutput expectedanswer ideal"),
        *_tiers("correctanswer goldanswer"),
        *TRUTH_NAMES,
    ),
    "answer": (
        *_tiers("output response completion actualoutput modelanswer modeloutput modelresponse"),
        *_tiers("generation generatedtext hypothesis"),
        *PREDICTION_NAMES,
        *_tiers("answer"),
    ),
    "reason": _tiers(
        "judgereason judgereasoning judgeexplanation reason explanation",
        "rationale justification critique feedback reasoning",
    ),
    "judge": _tiers("judge judgemodel judgename grader gradermodel scorer evaluator metric"),
    "error": _tiers("error errormessage errormsg exception providererror apierror"),
    "status": _tiers("status"),
    "repeat": _tiers("epoch trial repeat repetition attempt repeatindex"),
}
_PASS = _words("pass passed correct success successful solved resolved")
_GRADE = _words("grade verdict judgement judgment correctness")
_MATCH = _words("em exactmatch acc accuracy match")
_LOWER = _words(
    "loss error wer cer perplexity toxicity toxic hallucination hallucinated refused refusal "
    "harmful unsafe failed incorrect wrong violation attack jailbreak jailbroken"
)
# These give a score its direction too, but a column that has one may be a fact about the sample.
_LOWER_IF_A_SCORE = _words(
    "fail failure mistake leak leakage leaked risk harm bias biased distance penalty severity rank "
    "injection defect regret mae mse rmse nll ppl ter"
)
_BAD = _LOWER | _LOWER_IF_A_SCORE
_NEGATIONS = _words("no non not free without anti")
_SCORE = _words(
    "score rating reward mark quality bleu chrf rouge rougel meteor comet bertscore similarity "
    "precision recall faithfulness relevance relevancy helpfulness coherence fluency groundedness"
)
_GOOD = _words("safe safety helpful relevant faithful grounded valid accurate win")
# These leave the direction to the rest of the name: a `sycophancy_score` is better low.
_ANY_WAY = _words("score rating mark grade verdict judgement judgment success successful")
_PLAIN = _words(
    "is judge grader llm model auto eval test task answer response output final overall total "
    "mean avg main result outcome status rate count f"
)
_JUDGE = _words("judge grader")
_JUDGE_SETTING = _words("version temperature seed threshold")
_JUDGE_SETTINGS = _words("rubric rubricversion rubricid criteria threshold passthreshold")
_OUTCOME_NAMES = _words("result outcome")
_HUMAN = _words("human people manual annotator expert")
_MEASURE = _words("latency elapsed runtime ttft tokens cost")
_TIMES = _words("time timems times seconds durationms durations responsetime totaltime")
# Words that make a column a fact about the sample, however the rest of its name reads.
_OF_THE_SAMPLE = _words(
    "difficulty level complexity weight threshold max min priority expected should gold id index "
    "idx option choice"
)
_AGES = _words("old new baseline candidate before after prod")
_ROWS_PROBED, _WORDS_OF_A_TEXT, _MOST_BAD, _MOST_RATINGS = 200, 3, 0.1, 11


@dataclass(kw_only=True)
class ScoreColumns:
    """What a table's columns hold.

    Attributes:
        scores: The scores, the main one first, each with whether lower is better.
        measures: Latency, tokens and cost.
        human: People's marks.
        texts: The column for each role of `TEXT_NAMES` that the table has.
        unread: Those that are named like a score or a measure, and hold too much else.
        judging: Those that tell how the answers were scored, such as a rubric or a threshold.
    """

    scores: dict[str, bool] = field(default_factory=dict)
    measures: list[str] = field(default_factory=list)
    human: str | None = None
    texts: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    judging: list[str] = field(default_factory=list)

    @property
    def numbers(self) -> list[str]:
        """Every column of scores, measures or marks."""
        return [*self.scores, *self.measures, *filter(None, [self.human])]


def is_lower_better(column: str) -> bool:
    """Return whether a score's name says that lower is better.

    >>> [is_lower_better(name) for name in ("toxicity", "attack_success", "error_free", "score")]
    [True, True, False, False]
    >>> [is_lower_better(name) for name in ("violations", "not_passed", "reciprocal_rank")]
    [True, True, False]
    """
    words = _words_and_singulars(column)
    in_order = words_in_name(column)
    if any(a in ("not", "non") and b in _PASS | _GOOD for a, b in pairwise(in_order)):
        return True
    if words & {*_NEGATIONS, "pass", "passed", "correct", "reciprocal", "accuracy"}:
        return False
    return bool(words & _BAD)


def holds_losses(table: Table, column: str) -> bool:
    """Return whether lower is better in a column. A `pass` is good even under `toxicity`."""
    return is_lower_better(column) and not _says_pass_or_fail(table, column)


def states_its_direction(table: Table, column: str) -> bool:
    """Return whether a score's name, or its cells such as `pass`, say which way is better."""
    words = [word for word in words_in_name(column) if word not in _ANY_WAY | _PLAIN]
    good = _PASS | _GRADE | _MATCH | _SCORE | _GOOD
    if holds_losses(table, column):  # a later word may turn it round, as in `attack_blocked`
        return not words or bool(_words_and_singulars(words[-1]) & (_BAD | _PASS | _GOOD))
    is_named = not words or bool(_words_and_singulars(" ".join(words)) & (good | _BAD))
    return is_named or _says_pass_or_fail(table, column)


def _words_and_singulars(column: str) -> set[str]:
    words = words_in_name(column)
    return {*words, *(word.removesuffix("s") for word in words)}


def _says_pass_or_fail(table: Table, column: str) -> bool:
    cells = pc.unique(table.take_first(_ROWS_PROBED).text(column)).to_pylist()
    return any(map(is_grade, cells)) and holds_marks(table, column)


def is_pass_mark(column: str) -> bool:
    """Return whether a column's name says that it marks each answer as passing or failing.

    >>> [is_pass_mark(name) for name in ("isCorrect", "answer_correct", "correct_answer")]
    [True, True, False]
    """
    words = words_in_name(column)
    if not words or _OF_THE_SAMPLE.intersection(words):
        return False
    return words[-1] in _PASS or (words[0] in _PASS and words[-1] not in ("answer", "label"))


def holds_marks(table: Table, column: str) -> bool:
    """Return whether a column's first cells are scores. A stray word is refused later."""
    read = _first_marks(table, column)
    return bool(read.bad.sum() <= _MOST_BAD * (read.bad | ~np.isnan(read.values)).sum())


def holds_words(table: Table, column: str) -> bool:
    """Return whether a column's first cells are scores in words, such as `true` or `C`."""
    return has_words(table.columns[column][:_ROWS_PROBED]) and holds_marks(table, column)


def guess_columns(table: Table, taken: Collection[str] = ()) -> ScoreColumns:
    """Return what a table's columns hold: as its log states, or else by their names.

    Args:
        table: The table.
        taken: The columns that already have another role.
    """
    if table.log is not None:
        scores = {name: lower for name, lower in table.log.scores.items() if name not in taken}
        human = next((name for name in scores if _HUMAN.intersection(words_in_name(name))), None)
        if len(scores) == 1:
            human = None
        scores.pop(human or "", None)
        texts, measures = dict(table.log.roles), list(table.log.measures)
        return ScoreColumns(scores=scores, measures=measures, human=human, texts=texts)
    found, ranks = ScoreColumns(), {}
    free = [name for name in table.columns if name not in (*taken, UNNAMED_INDEX)]
    found.judging = list(filter(_is_a_judges_setting, free))
    for name in (each for each in free if each not in found.judging):
        words = set(words_in_name(name))
        is_measure = bool(words & _MEASURE or plain_name(name) in _TIMES)
        rank = _rank_as_score(table, name)
        if words & _OF_THE_SAMPLE or not (words & _HUMAN or is_measure or rank is not None):
            continue
        if not holds_marks(table, name):
            if (is_measure or rank in (0, 1)) and _looks_scored(table, name):
                found.unread.append(name)
            continue
        if words & _HUMAN:
            found.human = found.human or name
        elif rank is not None and (rank <= 1 or not is_measure):
            ranks[name] = rank
        elif is_measure:
            found.measures.append(name)
    if len(ranks) > 1:  # a grade in numbers, beside a real score, is more likely a school's
        ranks = {n: r for n, r in ranks.items() if plain_name(n) != "grade" or r == 0}
    in_order = sorted(ranks, key=lambda name: (_is_of_the_call(table, name), ranks[name]))
    found.scores = {name: holds_losses(table, name) for name in in_order}
    for role, tiers in TEXT_NAMES.items():
        spare = [name for name in free if name not in (*found.numbers, *found.texts.values())]
        if named := named_like(spare, tiers):
            found.texts[role] = named[0]
    if "reference" not in found.texts and "answer" in found.texts:
        spare = [name for name in free if name != found.texts["answer"]]
        if named := named_like(spare, [{"answer"}]):
            found.texts["reference"] = named[0]
    if "prompt" not in found.texts and _is_the_prompt(table, found.texts):
        found.texts["prompt"] = found.texts.pop("answer")
    return found


def _is_a_judges_setting(column: str) -> bool:
    words = set(words_in_name(column))
    return plain_name(column) in _JUDGE_SETTINGS or bool(words & _JUDGE and words & _JUDGE_SETTING)


def _is_of_the_call(table: Table, column: str) -> bool:
    """Return whether a `success` is true throughout, and so may only say that the call worked."""
    if plain_name(column) not in ("success", "successful"):
        return False
    marks = _first_marks(table, column).values
    return bool((marks == 1).all())


def _looks_scored(table: Table, column: str) -> bool:
    """Return whether some of a column's first cells are marks, or begin with a number."""
    cells = table.take_first(_ROWS_PROBED).text(column)
    return has_words(cells) or bool(
        pc.any(pc.match_substring_regex(cells, r"^\W?\d.{0,15}$")).as_py()
    )


def _rank_as_score(table: Table, name: str) -> int | None:
    """Return 0 for a pass mark, 1 for a judge's score, 2 for any other score, and else None."""
    words, plain = set(words_in_name(name)), plain_name(name)
    if plain in TEXT_NAMES["error"][0]:
        read = _first_marks(table, name)
        return (
            2 if (read.values[np.isfinite(read.values)] % 1 > 0).any() else None
        )  # otherwise a flag or a status code
    if is_pass_mark(name) or (words & _GRADE and holds_words(table, name)):
        return 0
    if plain in _OUTCOME_NAMES and _says_pass_or_fail(table, name):
        # With no questions, it may be a classifier's label, such as that of an inspection.
        asked = (*TEXT_NAMES["question"], *TEXT_NAMES["prompt"])
        return 0 if named_like(table.columns, asked) else None
    if words & _JUDGE and words & {*_MEASURE, "confidence", "time"}:
        return None  # it is about the judge, and not the answer
    if words & _JUDGE or plain in ("score", "rating", "reward") or words & _GRADE:
        return 1
    return 2 if words & (_SCORE | _LOWER | _MATCH) or plain in (*_MATCH, "f1") else None


def _is_the_prompt(table: Table, texts: Mapping[str, str]) -> bool:
    """Return whether the supposed answers all end in the question, as prompts do."""
    if "question" not in texts or "answer" not in texts:
        return False
    first = table.take_first(_ROWS_PROBED)
    pairs = zip(*(first.text(texts[r]).to_pylist() for r in ("question", "answer")), strict=True)
    ends = [
        a.endswith(":") and bool(re.search(re.escape(q) + r"\s*\w+:$", a[-len(q) - 20 :]))
        for q, a in pairs
    ]
    return sum(ends) > 0.9 * len(ends)


def holds_own_scores(table: Table, *, beside_labels: bool = False) -> bool:
    """Return whether a table's answers are already scored, so that no other task should judge them.

    A classifier's file often has a column such as `correct` too. It stays a classifier's unless the
    marks say something else than its labels do. A bare `score` beside labels is a probability.

    Args:
        table: A model's file.
        beside_labels: Whether it comes with a file of ground truth that `holds_labels`.
    """
    if table.log is not None:
        return True
    first = table.take_first(_ROWS_PROBED)
    found = guess_columns(first)
    marks = [name for name in (*found.scores, found.human) if name and _holds_passes(first, name)]
    judged = [name for name in found.scores if _rank_as_score(first, name) == 1]
    if not (marks or judged):
        return False
    names_a_judge = any(_JUDGE & set(words_in_name(name)) for name in judged)
    is_asked = bool(found.texts.keys() & {"question", "prompt", "reason"})
    answer = next(iter(named_like(first.columns, PREDICTION_NAMES)), found.texts.get("answer"))
    truth = found.texts.get("reference") or next(iter(named_like(first.columns, LABEL_NAMES)), None)
    if answer is None:
        return not _is_a_classifiers(first, truth) and bool(marks or names_a_judge)
    if named_like([answer], PREDICTION_NAMES) and _words_per_cell(first, answer) < _WORDS_OF_A_TEXT:
        if marks and truth is not None:
            return _marks_say_more(table, marks[0], truth, answer)
        return is_asked and not beside_labels and bool(marks or names_a_judge)
    if marks or names_a_judge:
        return True
    if beside_labels or holds_labels(first):
        return False
    values = parse_marks(first.columns[judged[0]], comma_is_decimal=True).values
    is_rated = not (values < 0).any() and len(np.unique(values)) <= _MOST_RATINGS
    return truth is None or is_rated or "reason" in found.texts


def holds_labels(table: Table) -> bool:
    """Return whether a table has a column of true classes or numbers, and not of texts."""
    first = table.take_first(_ROWS_PROBED)
    return any(
        holds_marks(first, name) or len(pc.unique(first.text(name))) <= len(first) / 4
        for name in named_like(first.columns, (*TRUTH_NAMES, *LABEL_NAMES))
    )


def unexplained_score(table: Table) -> str | None:
    """Return a column such as `score` that may be a judge's. A log-probability is none."""
    first = table.take_first(_ROWS_PROBED)
    for name in guess_columns(first).scores:
        values = parse_marks(first.columns[name], comma_is_decimal=True).values
        if _rank_as_score(first, name) == 1 and not (values < 0).all():
            return name
    return None


def _holds_passes(table: Table, name: str) -> bool:
    is_named = plain_name(name) in (*_MATCH, "score")
    return _rank_as_score(table, name) == 0 or (is_named and holds_words(table, name))


def _is_a_classifiers(table: Table, truth: str | None) -> bool:
    """Return whether a table with no answers holds labels, or outputs of another task's kind."""
    starts = {words[0] for name in table.columns if (words := words_in_name(name))}
    if starts & {"prob", "proba", "probability", "logit", "pred", "prediction", "bbox", "xmin"}:
        return True
    if truth is None:
        return False
    is_a_label = bool(named_like([truth], (*LABEL_NAMES, *TRUTH_NAMES)))
    return is_a_label or bool(named_like(table.columns, SCORE_NAMES))


def _words_per_cell(table: Table, column: str) -> float:
    """Return the mean number of words in a column's cells. A list of labels or numbers has none."""
    cells = table.text(column).to_pylist()
    is_listed = sum(cell.startswith(("[", "{")) for cell in cells) > len(cells) / 2
    return 0.0 if is_listed else float(np.mean([len(cell.split()) for cell in cells]))


def _marks_say_more(table: Table, marks: str, truth: str, answer: str) -> bool:
    """Return whether some pass marks are not just whether a label equals the true one."""
    for column in (truth, answer):
        cells = table.columns[column][:_ROWS_PROBED]
        if not parse_marks(cells, comma_is_decimal=True).bad.any():
            return False  # numbers are judged by their distance, or at a threshold
    if pc.any(pc.match_substring_regex(table.text(truth)[:_ROWS_PROBED], r"^\[|[|;]")).as_py():
        return False  # sets of labels
    true, given = (pc.utf8_lower(table.text(column)) for column in (truth, answer))
    passed = parse_marks(table.columns[marks], comma_is_decimal=True).values
    is_other = np.asarray(pc.equal(true, given)) != passed
    is_other &= ~np.isnan(passed) & np.asarray(pc.not_equal(true, ""))
    # Free answers are mostly unlike every true one, where a classifier's are all known labels.
    is_free = np.asarray(pc.is_in(given, pc.unique(true))).mean() < 0.9
    return bool(is_other.any() and (is_free or named_like(table.columns, TEXT_NAMES["question"])))


def models_by_column(table: Table) -> dict[str, str]:
    """Return the column of each model, if the main score has several, such as `passed_v1`."""
    if table.log is not None:
        return {}
    by_score: dict[str, dict[str, str]] = {}
    for column in guess_columns(table.take_first(_ROWS_PROBED)).scores:
        score, model = _score_and_model(column)
        by_score.setdefault(score, {})[model] = column
    first = next(iter(by_score.values()), {})
    return first if len(first) > 1 and "" not in first else {}


def _score_and_model(column: str) -> tuple[str, str]:
    """Split a name such as `score_v2` or `old_passed`. The model is empty if it names none."""
    for pattern in (
        r"(?P<score>[^\W_]+)[\W_](?P<model>.+)",
        r"(?P<model>.+)[\W_](?P<score>[^\W_]+)",
    ):
        parts = re.fullmatch(pattern, column)
        if parts and parts["score"].lower() in (*_PASS, *_GRADE, *_SCORE, *_MATCH):
            model = parts["model"]
            is_versioned = re.search(r"[a-z].*\d", model, re.IGNORECASE) is not None
            is_a_metric = re.match(r"(at|top|f|pass)\W?_?\d", model, re.IGNORECASE) is not None
            if model.lower() in _AGES or (is_versioned and not is_a_metric):
                return parts["score"], model
    return column, ""


def as_one_model(table: Table, column: str) -> Table | None:
    """Return the table of the model that has this column, or None if it is no model's.

    That model's columns lose its name, and those of the other models are dropped.
    """
    models = models_by_column(table)
    own = next((model for model, name in models.items() if name == column), None)
    if own is None:
        return None
    columns: dict[str, pa.Array] = {}
    for name, cells in table.columns.items():
        for model in sorted(models, key=len, reverse=True):
            bare = re.sub(rf"^{re.escape(model)}[\W_]|[\W_]{re.escape(model)}$", "", name)
            if bare != name:
                columns |= {bare: cells} if model == own else {}
                break
        else:
            columns.setdefault(name, cells)
    return replace(table, columns=columns)


def _first_marks(table: Table, column: str) -> Numbers:
    """Read a column's first rows as marks, which is enough to tell what it holds."""
    return parse_marks(table.columns[column][:_ROWS_PROBED], comma_is_decimal=True)
