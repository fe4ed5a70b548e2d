"""Entities: their metrics against seqeval, their formats, and files that do not line up."""

import json

import numpy as np
import pytest
from seqeval.metrics import classification_report

from making import check, compare, doubts, evaluate, refusal, source
from slicewise import Settings, Upload
from slicewise.core.analysis.gallery.items import gallery_of
from slicewise.core.model.conditions import OneOf

TOKENS = [
    ["Ada", "Brook", "left", "New", "Delhi"],
    ["#Oslo", "is", "cold"],
    ["ask", "Omar", "at", "Northwind"],
]
TRUE = [
    ["B-PER", "I-PER", "O", "B-LOC", "I-LOC"],
    ["B-LOC", "O", "O"],
    ["O", "B-PER", "O", "B-ORG"],
]
SAID = [["B-PER", "I-PER", "O", "O", "B-LOC"], ["B-PER", "O", "B-LOC"], ["O", "B-PER", "O", "O"]]
SPANS = [[(0, 9, "PER"), (19, 24, "LOC")], [(0, 5, "PER"), (9, 13, "LOC")], [(4, 8, "PER")]]
TRUE_SPANS = [[(0, 9, "PER"), (15, 24, "LOC")], [(0, 5, "LOC")], [(4, 8, "PER"), (12, 21, "ORG")]]
TEXTS = [" ".join(each) for each in TOKENS]


def conll(*columns, between=" "):
    sentences = (zip(*own, strict=True) for own in zip(*columns, strict=True))
    return "\n\n".join("\n".join(map(between.join, lines)) for lines in sentences) + "\n"


def records(**columns):
    rows = enumerate(zip(*columns.values(), strict=True))
    return [{"id": at, **dict(zip(columns, row, strict=True))} for at, row in rows]


def keyed(spans, *names):
    return [[dict(zip(names, span, strict=True)) for span in own] for own in spans]


@pytest.mark.parametrize("places", ["BI", "BIES", "BILU"])
def test_the_metrics_are_seqevals_even_on_tags_that_break_their_scheme(places):
    rng = np.random.default_rng(0)
    tags = ["O"] * 5 + [f"{place}-{kind}" for place in places for kind in ("a", "b", "c-d")]
    true = [rng.choice(tags, rng.integers(1, 12)).tolist() for _ in range(200)]
    said = [[t if rng.random() < 0.8 else str(rng.choice(tags)) for t in own] for own in true]
    model = evaluate(records(tags=true, prediction=said))
    # By conlleval's rule, seqeval knows BILOU only under the letters of BIOES.
    as_bioes = str.maketrans("LU", "ES")
    report = classification_report(
        *([[tag.translate(as_bioes) for tag in own] for own in side] for side in (true, said)),
        output_dict=True,
    )
    names = {"f1": "f1-score", "precision": "precision", "recall": "recall"}
    expected = {key: report["micro avg"][name] for key, name in names.items()}
    assert {key: model.values[key] for key in names} == pytest.approx(expected, abs=1e-12)
    for row in model.per_class().to_dict("records"):
        own = report[row["class"]]
        assert (row["count"], row["F1"]) == (own["support"], pytest.approx(own["f1-score"]))
        as_a_slice = model.values_on(OneOf("object.class", [row["class"]]))
        assert as_a_slice["precision"] == pytest.approx(own["precision"])


CHUNKS = [["B-NP"] * len(own) for own in TOKENS]
FORMS = {
    "one file": (conll(TOKENS, TRUE, SAID), None),
    "tabs and CRLF": (conll(TOKENS, TRUE, SAID, between="\t").replace("\n", "\r\n"), None),
    "a header": ("word gold pred\n" + conll(TOKENS, TRUE, SAID), None),
    "CoNLL-2003": (
        conll(TOKENS, SAID),
        "-DOCSTART- -X- -X- O\n\n# id 1\n" + conll(TOKENS, TOKENS, CHUNKS, TRUE),
    ),
    "tags alone": (conll(SAID), conll(TOKENS, TRUE)),
    "a sentence a line": ("\n".join(map(" ".join, SAID)), conll(TOKENS, TRUE)),
    "lists": (records(predictions=SAID)[::-1], records(tokens=TOKENS, ner_tags=TRUE)),
    "triples": (records(entities=SPANS), records(text=TEXTS, label=TRUE_SPANS)),
    "spans against tags": (
        records(spans=keyed(SPANS, "start", "end", "entity_group")),
        records(tokens=TOKENS, tags=TRUE),
    ),
    "spans with no text": (records(gold=TRUE_SPANS, prediction=SPANS), None),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_entities_and_errors(form):
    model = evaluate(FORMS[form][0], truth=FORMS[form][1])
    assert model.task == "entities" and not model.doubts
    assert model.values == {"f1": 0.4, "precision": 0.4, "recall": 0.4, "false_alarms": 3}
    errors = model.error_types().set_index("type")
    assert errors[["misses", "false_alarms"]].T.to_dict("list") == {
        "boundary": [1, 1],
        "type": [1, 1],
        "missed": [1, 0],
        "spurious": [0, 1],
    }
    assert errors["cost"].tolist() == pytest.approx([0.2, 0.2, 6 / 11 - 0.4, 4 / 9 - 0.4])


def test_a_slice_by_length_holds_the_false_alarms_of_that_length():
    model = evaluate(conll(TOKENS, TRUE, SAID))
    short, long = (model.values_on(OneOf("object.length", [n])) for n in (1, 2))
    assert (short["recall"], short["false_alarms"]) == (pytest.approx(1 / 3), 3)
    assert (long["recall"], long["false_alarms"]) == (0.5, 0)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (
            conll([TOKENS[0], ["#Oslo", "cold"], TOKENS[2]], [SAID[0], ["O", "O"], SAID[2]]),
            "row 7: Its tokens part from the ground truth's at token 2 of sentence 2: it has "
            "'cold', and the ground truth has 'is'",
        ),
        (conll(TOKENS[::2], SAID[::2]), "token 1 of sentence 2: it has 'ask'"),
        (
            conll([SAID[0], SAID[1][:2], SAID[2]]),
            "row 7, column 'label': It has 2 tags for 3 tokens",
        ),
        (records(spans=[[(0, 99, "PER")], [], []]), "A span ends at 99, and the text has 24"),
        (records(spans=SPANS, text=[TEXTS[0], " " + TEXTS[1], TEXTS[2]]), "at character 0"),
        (conll(TOKENS * 4, SAID * 4).replace("left O", "left", 1), "row 3: cannot use 'left'"),
    ],
)
def test_files_that_do_not_line_up_name_the_first_place(model, words):
    assert words in refusal(model, truth=conll(TOKENS, TRUE))


def test_a_blank_row_does_not_turn_a_table_of_tags_into_conll():
    lengths = enumerate([3, 4, 5, 6] * 5)
    rows = [f"{at},Ann{' x' * n},B-PER{' O' * n},B-ORG{' O' * n},web" for at, n in lengths]
    rows[0] = rows[0].replace("B-ORG", "B-PER")
    result = evaluate("\n".join(["id,tokens,tags,prediction,channel", *rows[:2], "", *rows[2:]]))
    assert (result.samples, result.values["recall"]) == (20, 1 / 20)


def test_numbered_tags_need_their_names():
    names = sorted({tag for own in TRUE for tag in own})
    truth = source(records(tokens=TOKENS, ner_tags=[list(map(names.index, own)) for own in TRUE]))
    assert "Its tags are numbers" in refusal(records(prediction=SAID), truth=truth)
    named = Upload(truth, class_map={str(at): name for at, name in enumerate(names)})
    assert evaluate(records(prediction=SAID), truth=named).values["f1"] == 0.4


def test_a_misread_baseline_cannot_flatter_a_candidate():
    truth, right = records(text=TEXTS * 20, spans=TRUE_SPANS * 20), records(spans=SPANS * 20)
    inclusive = [[(start, end - 1, kind) for start, end, kind in own] for own in TRUE_SPANS]
    comparison = compare(records(spans=inclusive * 20), right, truth=truth)
    assert comparison.verdict.outcome == "undecided"
    assert [each.id for each in comparison.doubts] == ["baseline:span-offsets"]
    renamed = json.dumps(right).replace("PER", "PERSON")
    assert doubts(check(renamed, truth=truth)) == ["class-names"]
    assert doubts(check(conll(TOKENS, SAID, TRUE), truth=conll(TOKENS, TRUE))) == ["other-truth"]


def test_a_lost_type_fails_though_the_whole_is_better():
    true = [["B-PER", "O", "B-ORG" if at % 10 == 0 else "B-LOC"] for at in range(400)]
    old = [["O", *own[1:]] if at % 3 == 0 else own for at, own in enumerate(true)]
    new = [[tag.replace("B-ORG", "O") for tag in own] for own in true]
    comparison = compare(records(prediction=old), records(prediction=new), truth=records(tags=true))
    assert comparison.change.value > 0 and comparison.verdict.outcome == "fail"
    assert "On the class ORG" in comparison.verdict.reason


def test_scored_spans_take_a_threshold_and_are_calibrated():
    scored = [[(*span, 0.9 if span[2] == "PER" else 0.3) for span in own] for own in SPANS]
    model = records(spans=keyed(scored, "start", "end", "label", "score"))
    result = evaluate(model, truth=conll(TOKENS, TRUE), settings=Settings(threshold=0.5))
    assert result.values["precision"] == pytest.approx(2 / 3)
    assert result.calibration().table["count"].sum() == 5


def test_the_gallery_marks_each_models_entities_in_the_sentence():
    gallery = gallery_of(compare(conll(TOKENS, TRUE, TRUE), conll(TOKENS, TRUE, SAID)), None)
    item = gallery.items[gallery.items["entity"] == "New Delhi"].iloc[0]
    assert (item["kind"], item["error"]) == ("Broken", "boundary")
    new = gallery.passages(item, whole=False)[1].answer
    assert "".join(piece.text for piece in new) == TEXTS[0]
    marked = [piece[:3] for piece in new if piece.label]
    assert marked == [("Ada Brook", "right", "PER"), ("Delhi", "wrong", "LOC")]


def test_tags_that_are_one_token_off_fail():
    true = [["O"] * (at % 5) + ["B-PER", "I-PER", "O", "B-LOC", "O"] for at in range(60)]
    old = [own if at % 20 else [*own[:-2], "O", "O"] for at, own in enumerate(true)]
    new = [["O", *own[:-1]] for own in true]
    comparison = compare(
        records(predictions=old), records(predictions=new), truth=records(labels=true)
    )
    assert (comparison.verdict.outcome, comparison.change.candidate) == ("fail", 0)
    assert comparison.verdict.reason.startswith("Entity F1 is worse")


def test_wnut16_gives_the_figures_of_seqeval_and_conlleval(data):
    folder = data / "ner-wnut16"
    expected = json.loads((folder / "expected.json").read_text())
    comparison = compare(*(next(folder.glob(f"*{name}*")) for name in expected["models"]))
    sides = (comparison.baseline, comparison.candidate)
    for model, own in zip(sides, expected["models"].values(), strict=True):
        assert model.samples == own["sentences"]
        for key in ("f1", "precision", "recall"):
            assert model.values[key] == pytest.approx(own[key], abs=1e-9)
        table = model.per_class().set_index("class")[["precision", "recall", "F1", "count"]]
        for name, figures in own["per_type"].items():
            assert table.loc[name].tolist() == pytest.approx(list(figures.values()), abs=1e-9)
    flips = comparison.flips
    counts = [flips.units, flips.broken, flips.fixed, flips.both_pass, flips.both_fail]
    assert counts == list(expected["pairs_by_gold_entity_found"]["elmo -> flair"].values())
