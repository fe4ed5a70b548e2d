"""Masks, tags and texts as public sets lay them out, and baselines that a slip makes look poor."""

import json

import numpy as np
import pytest

from in_process import command
from making import check, compare, evaluate, refusal, source, zipped
from masks import blocks, damaged, folder
from slicewise import Upload, Workspace
from slicewise.core.errors import InputError
from slicewise.core.readers.files import source as sources
from slicewise.core.readers.files.source import Source

WORDS = ["#Oslo", "is", "where", "Ada", "Brook", "lives", "now", '"', "."]
TAGS = [["B-LOC", "O", "O", "B-PER", "I-PER", "O", "O", "O", "O"][: 7 + at % 3] for at in range(30)]
NO_PLACES = [["O", *own[1:]] for own in TAGS]
SAID = [" ".join(own) for own in np.random.default_rng(0).choice([*"abcdefghijklmnop"], (30, 8))]


def conll(sentences, form=str):
    lines = ([f"{w} {form(t)}" for w, t in zip(WORDS, own, strict=False)] for own in sentences)
    return "\n\n".join(map("\n".join, lines)) + "\n"


def kaldi(texts):
    return "".join(f"19-{at} {text}\n" for at, text in enumerate(texts))


def doubted(comparison):
    return [each.id for each in comparison.doubts]


@pytest.mark.parametrize("axes", [1, 2, (1, 2)])
def test_a_mirrored_baseline_is_doubted(axes):
    truth = blocks(8)
    mirrored, worse = np.flip(damaged(truth, 0.05), axes), damaged(truth, 0.5)
    ids = doubted(compare(folder(mirrored), folder(worse), truth=folder(truth)))
    assert "baseline:orientation" in ids and "candidate:orientation" not in ids


def test_a_baseline_whose_tags_slip_by_a_token_part_way_is_doubted():
    slipped = [*TAGS[:20], *(["O", *own[:-1]] for own in TAGS[20:])]
    worse = [*TAGS[:25], *NO_PLACES[25:]]
    comparison = compare(conll(slipped), conll(worse), truth=conll(TAGS))
    assert doubted(comparison) == ["baseline:tag-offsets"]


@pytest.mark.parametrize(
    "form", [str.lower, lambda tag: tag[2:] or tag, lambda tag: "-".join(tag.split("-")[::-1])]
)
def test_tags_in_other_forms_give_the_same_entities(form):
    said = [["O"] * len(TAGS[0]), *TAGS[1:]]
    assert evaluate(conll(said, form), truth=conll(TAGS)).values["recall"] == 58 / 60
    rows = [
        {"tags": list(map(form, true)), "prediction": list(map(form, own))}
        for true, own in zip(TAGS, said, strict=True)
    ]
    assert evaluate(rows).values["recall"] == 58 / 60


def test_numbered_tags_are_not_taken_for_sets_of_labels():
    names = ["O", "B-LOC", "B-PER", "I-PER"]
    truth = [{"tags": list(map(names.index, own))} for own in TAGS]
    said = [{"prediction": [f"LABEL_{names.index(tag)}" for tag in own]} for own in NO_PLACES]
    assert "Its tags are numbers" in refusal(said, truth=truth)
    named = {str(at): name for at, name in enumerate(names)}
    result = evaluate(said, truth=Upload(source(truth), class_map=named), class_map=named)
    assert result.values["recall"] == 0.5


def test_the_lists_of_seqeval_and_the_pairs_of_spacy_are_read():
    assert evaluate(NO_PLACES, truth=TAGS).values["recall"] == 0.5
    spans = [[0, 3, "PER"], [7, 11, "LOC"]]
    truth, said = ([["Ada in Oslo", {"entities": own}]] * 2 for own in (spans, spans[:1]))
    assert evaluate(said, truth=truth).values["recall"] == 0.5


@pytest.mark.parametrize("rows", [[[]], [[], []], [[], [1]]])
def test_empty_json_rows_are_refused(rows):
    assert refusal(json.dumps(rows)).startswith("model")


def test_a_conll_file_that_is_cut_short_says_where_it_ends():
    assert "ends after sentence 20" in refusal(conll(TAGS[:20]), truth=conll(TAGS))


@pytest.mark.parametrize(
    ("slip", "key"),
    [
        (lambda text: f"<|en|> {text} </s>", "tokenizer-marks"),
        (lambda text: text.replace("a", "a@@ a"), "tokenizer-marks"),
        (str.upper, "text-style"),
    ],
)
def test_a_baseline_that_was_not_decoded_or_has_another_case_is_doubted(slip, key):
    def lines(texts):
        return source("\n".join(texts), "lines.en")

    worse = [*(f"{text} uh" for text in SAID[:5]), *SAID[5:]]
    comparison = compare(lines(map(slip, SAID)), lines(worse), truth=lines(SAID), task="text")
    assert doubted(comparison) == [f"baseline:{key}"]


def test_librispeech_and_common_voice_are_read_as_they_come():
    chapters = {"19/1/19-1.trans.txt": kaldi(SAID[:2]), "26/2/26-2.trans.txt": "26-0 b c d e\n"}
    result = evaluate(
        kaldi(SAID[:2]) + "26-0 b c d\n", truth=zipped(chapters), slice_by=["speaker"]
    )
    assert result.values["wer"] == pytest.approx(1 / 20) and len(result.slices) == 2
    truth = 'path\tsentence\tage\n1.mp3\t"Go," he said\t\n2.mp3\t"It is late\t\n'
    said = [{"path": "1.mp3", "pred": '"Go," he said'}, {"path": "2.mp3", "pred": '"It is'}]
    assert evaluate(said, truth=truth).values["wer"] == pytest.approx(1 / 6)
    assert "--column truth=NAME" in refusal(
        [{"sentence": text, "prediction": text[2:]} for text in SAID], task="text"
    )


@pytest.mark.parametrize("inside", ["text", "ref.A.ru"])
def test_a_stated_encoding_reaches_the_files_in_a_folder(tmp_path, inside):
    write = kaldi if inside == "text" else "\n".join
    texts = ["добрый день всем вам", "как ваши дела"]
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / inside).write_text(write(texts), "cp1251")
    (tmp_path / "model.ru").write_text(write([texts[0], "как дела"]), "utf-8")
    files = tmp_path / "model.ru", "--truth", tmp_path / "data", "--workspace", tmp_path / "own"
    code, printed = command("evaluate", *files, "--encoding", "cp1251", "--task", "text", "--json")
    assert code == 0 and str(1 / 7)[:8] in printed


def test_outputs_of_one_name_are_told_apart_by_their_folders(tmp_path):
    paths = [tmp_path / model / "decode" / "19.txt" for model in ("tri1", "tri2")]
    for path, texts in zip(paths, (SAID, [each[2:] for each in SAID]), strict=True):
        path.parent.mkdir(parents=True)
        path.write_text(kaldi(texts))
    (tmp_path / "text").write_text(kaldi([f"{SAID[0]} a", *SAID[1:]]))
    _, printed = command("compare", *paths, "--truth", tmp_path / "text", "--resamples", 100)
    assert "May tri2/19 replace tri1/19?" in printed and printed.count('metric = "wer"') == 1


def test_a_large_zip_is_read_and_stored_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_LARGEST_ZIP_HELD", 0)
    truth, path = blocks(3), tmp_path / "model.zip"
    path.write_bytes(folder(truth).data)
    opened = Source.open(path)
    assert evaluate(opened, truth=folder(truth)).values["miou"] == 1
    Workspace(tmp_path / "own").datasets.store(check(opened, truth=folder(truth)))
    assert "data" not in vars(opened)
    (kept,) = (tmp_path / "own").rglob(opened.digest)
    assert kept.read_bytes() == path.read_bytes()
    path.write_bytes(b"another")
    with pytest.raises(InputError, match="changed or moved"), opened.stream():
        pass
