"""The task of finding entities in text: names, slots, or any other typed spans."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.errors import InputError, Problem, SlicewiseError, file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.conditions import Condition, OneOf
from slicewise.core.model.data import OBJECT, Dataset, DatasetInfo, JudgedInfo, Outcomes
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.labels import Classes, in_natural_order
from slicewise.core.readers.columns.roles import (
    ID_NAMES,
    LABEL_NAMES,
    PREDICTION_NAMES,
    TRUTH_NAMES,
    choose_column,
    named_like,
    plain_name,
)
from slicewise.core.readers.columns.samples import open_table, read_samples
from slicewise.core.readers.columns.unlabelled_rows import places_of_truth_rows, without_unlabelled
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.conll import TOKEN_NAMES
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.table import Table
from slicewise.core.tasks.base import JudgedTables
from slicewise.core.tasks.entities.alignment import check_texts, check_tokens, misfit, shift_doubts
from slicewise.core.tasks.entities.cells import (
    CellError,
    Tagged,
    hold_entities,
    hold_numbered_tags,
    in_characters,
    parse_cell,
    tag_names,
    tokens_in,
    unpacked,
)
from slicewise.core.tasks.entities.matching import PLACE, same_in
from slicewise.core.tasks.entities.scorecard import METRICS, EntityScorecard, f1, recall
from slicewise.core.tasks.entities.sentences import (
    UNKNOWN_TOKEN,
    Sentence,
    entity_table,
    objects_of,
    sentences_of,
    true_entities,
)
from slicewise.core.tasks.guessing_evidence import Evidence, first_cells
from slicewise.core.tasks.per_sample import ColumnTask
from slicewise.core.tasks.reading import Contents
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard
from slicewise.core.tasks.scorecard import Scorecard

_KINDS = ("tags", "labels", "entities", "ents", "spans", "nertags", "ner")
_TRUE = {side + kind for side in ("true", "gold") for kind in _KINDS}
_PREDICTED = {side + kind for side in ("pred", "predicted") for kind in _KINDS}
_EITHER = ({"nertags", "ner", "entities", "ents"}, {"tags", "tag", "spans", "slots", "bio"})
_TEXTS = ({"text"}, {"sentence", "content", "document", "utterance"})
_LEAST_OF_OTHER_TYPES = 5  # entities; a small test set may just lack a type
_PROBED = 50  # rows, since every table that is uploaded is asked about


class EntitiesInfo(JudgedInfo):
    """What is stored with the outcomes."""

    classes: list[str]  # the true types, and then those that only the model has


class Entities(ColumnTask):
    """Entity recognition: a true entity passes if the model gives its exact words and type.

    The ground truth has a row for each sentence: its entities in `value`, its `text`, and where its
    `tokens` are. A model's `answer` is kept in its own unit, tokens or characters, so that it
    serves every version of the dataset.
    """

    name = "entities"
    unit = "entity"
    metrics = METRICS
    primary = f1
    safeguards = (
        ClassSafeguard(replace(f1, label="F1")),
        ClassSafeguard(recall, unless_rises="f1", if_halved=True),
        Safeguard("f1"),
        Safeguard("precision"),
        Safeguard("recall"),
    )
    pass_rule = "A true entity passes when the model gives its exact words and its type."
    pass_rate_label = "Entities found"
    result_words = ("found", "missed")
    roles = (*ColumnTask.roles, "tokens")
    upload_options = truth_upload_options = ("class_map",)
    precedence = 3
    truth_names = (*TRUTH_NAMES, _TRUE, LABEL_NAMES[0], *_EITHER)
    answer_names = (*PREDICTION_NAMES, _PREDICTED, LABEL_NAMES[0], *_EITHER)

    objects_of = staticmethod(objects_of)

    def class_condition(self, dataset: Dataset, name: str) -> Condition | None:
        return OneOf(f"{OBJECT}class", [name])

    def is_plainly_truth(self, table: Table, column: str) -> bool:
        """Return whether a column holds tags or spans, or has Hugging Face's name for tags."""
        cells = first_cells(table, column)
        if plain_name(column) == "nertags" and all(cell.startswith("[") for cell in cells):
            return True
        probed = [cell for cell in cells if cell != "[]"][:_PROBED]
        return hold_entities(probed) or hold_numbered_tags(probed)

    def recognise(self, source: Source) -> Contents | None:
        with suppress(InputError):
            table = read_table(source)
            truth = named_like(table.columns, self.truth_names)
            answers = named_like(table.columns, (*PREDICTION_NAMES, _PREDICTED))
            answers = answers or list(self._by_model(table).values())
            unnamed = [name for name in table.aliases.values() if name.startswith("column ")]
            if any(self.is_plainly_truth(table, name) for name in (truth or answers or unnamed)):
                return Contents(truth=bool(truth), inferences=bool(answers or not truth))
        return None

    def fits(self, evidence: Evidence) -> bool:
        answers = (own[:_PROBED] for own in evidence.answers)
        return super().fits(evidence) or any(map(hold_entities, answers))

    def _by_model(self, table: Table) -> dict[str, str]:
        """Return columns such as pred_v1. One such as pos_tags names no model."""
        return {
            model: column
            for model, column in super()._by_model(table).items()
            if plain_name(column).startswith("pred") or plain_name(column).endswith("pred")
        }

    def cells(self, table: Table, column: str, findings: Findings) -> pd.Series:
        return _packed(_parsed(table, column, {}, findings))

    def read_truth(self, upload: Upload, findings: Findings) -> Dataset:
        table, ids = read_samples(upload, findings)
        tokens = choose_column(table, upload, findings, "tokens", [TOKEN_NAMES])
        column = self.needed_column(table, upload, findings, "truth", self.truth_names)
        tagged = _parsed(table, column, upload.class_map, findings)
        sentences = _sentences_in(table, tokens, tagged)
        _flag_misfits(table, column, tagged, list(sentences), findings)
        findings.stop_if_flagged()
        types = [entity.type for own in filter(None, tagged) for entity in own.entities]
        classes = Classes()
        classes.codes(list(dict.fromkeys(types)), findings)
        if not classes.names:
            raise file_error(table.file, f"Column {quoted(column)} has no entity. Check it.")
        cells = _packed(tagged)
        dataset = self.dataset_of(ids, cells, column, findings)
        texts = pd.Series([each.text for each in sentences], dtype="str")
        places = pd.Series([each.packed_tokens() for each in sentences], dtype="str")
        has_own_text = tokens is None or bool(named_like(table.columns, _TEXTS))
        dataset = replace(
            dataset,
            metadata=dataset.metadata if has_own_text else dataset.metadata.assign(text=texts),
            truth=dataset.truth.assign(text=texts, tokens=places),
            info=dataset.info | DatasetInfo(classes=in_natural_order(classes.names)),
        )
        return without_unlabelled(dataset, cells.isna().to_numpy(), column, findings)

    def open_samples(
        self, upload: Upload, findings: Findings, dataset: Dataset | None = None
    ) -> tuple[Table, pd.Index]:
        table = open_table(upload, findings)
        tokens = choose_column(table, upload, findings, "tokens", [TOKEN_NAMES])
        has_ids = "id" in upload.columns or named_like(table.columns, ID_NAMES)
        if dataset and tokens and not has_ids and len(table) != len(dataset):
            # The rows cannot be paired, and the tokens tell where a sentence was lost or split.
            sentences = _sentences_at(dataset, places_of_truth_rows(dataset))
            check_tokens(table, tokens, sentences)
            if tokens in table.aliases.values() and len(table) < len(sentences):
                raise file_error(
                    table.file,
                    f"It ends after sentence {len(table):,}, and the ground truth has "
                    f"{len(sentences):,}. Check that it was written in full.",
                )
        return read_samples(upload, findings, dataset, table=table)

    def set_truth_aside(
        self, table: Table, upload: Upload, dataset: Dataset, findings: Findings
    ) -> None:
        """Check that the tokens line up, and that any copy of the ground truth agrees with it."""
        assert findings.places is not None
        sentences = _sentences_at(dataset, findings.places)
        if tokens := findings.roles.get("tokens"):
            check_tokens(table, tokens, sentences)
        named = named_like(table.columns, (*TRUTH_NAMES, _TRUE))
        has_answers = named_like(table.columns, (*PREDICTION_NAMES, _PREDICTED))
        if has_answers or self._by_model(table) or "prediction" in upload.columns:
            named = named or named_like(table.columns, self.truth_names)
        if not named or upload.columns.get("prediction") == named[0]:
            return
        column = findings.roles["truth"] = named[0]
        if "truth" in upload.columns:
            column = self.needed_column(table, upload, findings, "truth", ())
        own = _parsed(table, column, upload.class_map, Findings(file=table.file))
        true = dataset.truth["value"].to_numpy()[findings.places]
        rows = zip(own, true, sentences, strict=True)
        differs = np.array([_differs(copy, cell, sentence) for copy, cell, sentence in rows])
        if findings.truth_from_inferences:
            remedy = "The other file has other ground truth here. Give one" + option_hint("--truth")
            table.flag(findings, differs, column, remedy + ".")
        elif differs.any():
            findings.doubt(
                "other-truth",
                f"Its column {quoted(column)} differs from the ground truth in "
                f"{differs.sum():,} of {len(table):,} sentences, first in row "
                f"{table.locate(int(differs.argmax()))[1]}.",
                "Check that the rows belong together, and that the truth comes before the answer.",
            )

    def answers(
        self, table: Table, upload: Upload, dataset: Dataset, findings: Findings
    ) -> tuple[Mapping[str, Any], dict[str, Any]]:
        assert findings.places is not None
        column = self.needed_column(table, upload, findings, "prediction", self.answer_names)
        findings.outputs.update([column, *self._by_model(table).values()])
        tagged = _parsed(table, column, upload.class_map, findings)
        sentences = _sentences_at(dataset, findings.places)
        has_spans = any(own and own.entities and own.tokens is None for own in tagged)
        if has_spans and (texts := named_like(table.columns, _TEXTS)):
            check_texts(table, texts[0], sentences)
        _flag_misfits(table, column, tagged, sentences, findings)
        _doubt_other_types(tagged, dataset, findings)
        return {"answer": _packed(tagged)}, {}

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: Any
    ) -> tuple[JudgedTables, EntitiesInfo]:
        sentences, classes = sentences_of(dataset), Classes(dataset.shared_info["classes"])
        rows = rows.sort_values("sample")
        answers = list(zip(rows["sample"].tolist(), map(unpacked, rows["answer"]), strict=True))
        for sample, tagged in answers:
            if why := misfit(tagged, sentences[sample]):
                raise SlicewiseError(
                    f"The inference for {quoted(dataset.ids[sample])} does not fit this version "
                    f"of the ground truth. {why} Run the model on the corrected sentences."
                )
        true, found = true_entities(dataset, sentences), entity_table(answers, sentences, classes)
        found["object"] = same_in(found, true, [*PLACE, "label"])
        tables = {"units": true, "found": found, "sentences": dataset.truth[["text"]]}
        cells = dataset.truth["value"].tolist()
        doubts = shift_doubts((unpacked(cells[sample]), tagged) for sample, tagged in answers)
        return tables, {"classes": classes.names, "notes": [*doubts]}

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        return EntityScorecard(outcomes, threshold)


def _parsed(
    table: Table, column: str, class_map: Mapping[str, str], findings: Findings
) -> list[Tagged | None]:
    """Return each row's entities, or None for an empty cell. Other bad cells are flagged."""
    cells = table.text(column).to_pylist()
    names = tag_names(cells, class_map)
    known: dict[str, Tagged | None] = {"": None}  # short sentences often have the same tags
    for at, cell in enumerate(cells):
        try:
            if cell not in known:
                known[cell] = parse_cell(cell, class_map, names)
        except CellError as error:
            _add_fault(table, at, column, error.args[0], findings)
    return list(map(known.get, cells))


def _packed(tagged: list[Tagged | None]) -> pd.Series:
    return pd.Series([own and own.packed() for own in tagged], dtype="str")


def _add_fault(table: Table, at: int, column: str, remedy: str, findings: Findings) -> None:
    file, row = table.locate(at)
    findings.add(Problem(file=file, row=row, column=column, remedy=remedy))


def _sentences_in(table: Table, tokens: str | None, tagged: list[Tagged | None]) -> list[Sentence]:
    """Return the sentence of each row of the ground truth, from its text, its tokens or both."""
    texts, sentences = named_like(table.columns, _TEXTS), []
    for at, own in enumerate(tagged):
        text = table.cell(texts[0], at) if texts else ""
        words = tokens_in(table.cell(tokens, at).strip()) if tokens else []
        if own and own.tokens is not None and not words:
            words = tokens_in(text)
            if len(words) != own.tokens:
                words = list(text) if len(text) == own.tokens else [UNKNOWN_TOKEN] * own.tokens
        sentence = Sentence.of(text, words)
        # Spans count the characters of the text as it was given, whatever the tokens are.
        keeps_text = own and own.tokens is None and text and sentence.text != text
        sentences.append(Sentence(text, []) if keeps_text else sentence)
    return sentences


def _sentences_at(dataset: Dataset, places: Ints) -> list[Sentence | None]:
    """Return the sentences at some positions, with None for -1."""
    sentences = [*sentences_of(dataset), None]
    return [sentences[at] for at in places.tolist()]


def _flag_misfits(
    table: Table,
    column: str,
    tagged: list[Tagged | None],
    sentences: list[Sentence | None],
    findings: Findings,
) -> None:
    """Flag the first row whose entities cannot be those of its sentence."""
    pairs = zip(tagged, sentences, strict=True)
    reasons = [own and sentence and misfit(own, sentence) for own, sentence in pairs]
    if rows := [at for at, why in enumerate(reasons) if why]:
        remedy = f"{reasons[rows[0]]} In all, {len(rows):,} of {len(table):,} rows do not line up."
        _add_fault(table, rows[0], column, remedy, findings)


def _differs(copy: Tagged | None, cell: str, sentence: Sentence | None) -> bool:
    """Return whether a model's copy of a sentence's ground truth has other entities."""
    if copy is None or sentence is None:
        return False
    if misfit(copy, sentence):
        return True
    ours, theirs = (
        {(*e[:2], e.type.casefold()) for e in in_characters(side, sentence.text, sentence.tokens)}
        for side in (copy, unpacked(cell))
    )
    return ours != theirs


def _doubt_other_types(tagged: list[Tagged | None], dataset: Dataset, findings: Findings) -> None:
    """Doubt a model that has types of its own and lacks true ones, as PERSON for PER."""
    true = Classes(dataset.shared_info["classes"])
    used = Counter(entity.type for own in filter(None, tagged) for entity in own.entities)
    found = {true.find(name) for name in used}
    unknown = sorted(name for name in used if true.find(name) is None)
    lacking = [name for code, name in enumerate(true.names) if code not in found]
    if lacking and sum(used[name] for name in unknown) >= _LEAST_OF_OTHER_TYPES:
        findings.doubt(
            "class-names",
            f"The ground truth never has its types {examples(unknown)}, and it never gives "
            f"{examples(lacking)}.",
            "If they are the same, say so" + option_hint("--class-map", "FROM=TO") + ".",
        )


TASK = Entities()
