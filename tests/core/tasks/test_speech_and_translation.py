"""Error rates against jiwer, BLEU and chrF against sacreBLEU, and the files that they come in."""

import json

import jiwer
import numpy as np
import pandas as pd
import pytest
import sacrebleu

from making import check, compare, doubts, evaluate, refusal, said, source, zipped
from slicewise import Configuration, Settings, SlicewiseError, Source, Workspace
from slicewise.core.intake.file_roles import guess_roles
from slicewise.core.intake.truth_sets import one_truth, truth_set_among
from slicewise.core.model.rules import Limit, Rules
from slicewise.core.readers.files.recordings import recording_of
from slicewise.core.tasks.text import judging

WORDS = ["the", "The", "cat", "sat,", "on", "a", "mat.", "3.5", "1-2", "it's", "été", "猫", "(x)"]
TEXT = "u1 good morning all\nu2 see you\nu3\nu4 one two three four\n"
HEARD = "u4 one two tree four \nu3 hello\nu2\nu1 good morning all\n"  # 4 errors in 9 words


def sentences(rng, count, longest=14):
    return [" ".join(rng.choice(WORDS, rng.integers(1, longest))) for _ in range(count)]


def garbled(rng, texts, share):
    def slip(word):
        return " ".join(rng.choice(WORDS, rng.integers(3))) if rng.random() < share else word

    return [" ".join(" ".join(map(slip, text.split())).split()) for text in texts]


def lines(texts, name):
    return source("\n".join(texts) + "\n", name)


@pytest.mark.parametrize("normalise", ["none", "case", "case,punctuation"])
def test_error_rates_are_jiwers(normalise):
    rng = np.random.default_rng(0)
    true = sentences(rng, 150)
    heard = garbled(rng, true, 0.3)
    rows = pd.DataFrame({"transcript": true, "prediction": heard})
    model = evaluate(rows, configuration=Configuration(normalise=normalise))
    steps = {"case": jiwer.ToLowerCase(), "punctuation": jiwer.RemovePunctuation()}
    for name in steps.keys() & normalise.split(","):
        true, heard = steps[name](true), steps[name](heard)
    expected = jiwer.wer(true, heard), jiwer.cer(true, heard)
    assert (model.values["wer"], model.values["cer"]) == pytest.approx(expected, abs=1e-12)
    counts = jiwer.process_words(true, heard)
    assert list(model.plots()[0].values) == [
        counts.substitutions,
        counts.deletions,
        counts.insertions,
    ]
    assert said(model, "Texts are not normalised" if normalise == "none" else "without case")


@pytest.mark.parametrize(
    ("count", "longest", "references", "tokenizer"),
    [
        (120, 14, 1, "13a"),
        (120, 14, 3, "zh"),
        (3, 8, 2, "13a"),
        (4, 3, 1, "13a"),
        (2, 6, 1, "intl"),
    ],
)
def test_bleu_and_chrf_are_sacrebleus(count, longest, references, tokenizer):
    rng = np.random.default_rng(count)
    true = [sentences(rng, count, longest)]
    true += [[text + " a" for text in garbled(rng, true[0], 0.3)] for _ in range(references - 1)]
    answers = [*garbled(rng, true[0], 0.5)[:-1], "on"]
    truth = one_truth([lines(own, f"{at}.en") for at, own in enumerate(true)])
    how = {"task": "text", "configuration": Configuration(bleu_tokenizer=tokenizer)}
    values = evaluate(lines(answers, "hyp.en"), truth=truth, **how).values
    bleu = sacrebleu.corpus_bleu(answers, true, tokenize=tokenizer)
    expected = bleu.score / 100, sacrebleu.corpus_chrf(answers, true).score / 100
    assert (values["bleu"], values["chrf"]) == pytest.approx(expected, abs=1e-12)


def test_on_much_text_bleu_and_chrf_wait_to_be_asked_for(monkeypatch):
    rng = np.random.default_rng(0)
    true = sentences(rng, 30)
    rows = pd.DataFrame({"reference": true, "prediction": garbled(rng, true, 0.3)})
    every = evaluate(rows).values
    monkeypatch.setattr(judging, "MOST_CHARACTERS_UNASKED", 100)
    assert every.keys() - evaluate(rows).values.keys() == {"bleu", "chrf"}
    assert evaluate(rows, settings=Settings(metric="chrf")).values["chrf"] == every["chrf"]
    rules = Rules(limits=(Limit(metric="bleu", least=0.99),))
    assert compare(rows, rows, rules=rules).verdict.outcome == "fail"


def manifest(text, column):
    pairs = (line.partition(" ") for line in text.splitlines())
    rows = (
        {"audio_filepath": f"a/{key}.wav", "duration": 2, column: words} for key, _, words in pairs
    )
    return "\n".join(map(json.dumps, rows))


def trn(text):
    pairs = (line.partition(" ") for line in text.splitlines())
    return "".join(f"{words} ({key})\n" for key, _, words in pairs)


FORMS = {
    "Kaldi": (source(HEARD, "19.txt"), source(TEXT, "text")),
    "a zip": (source(HEARD, "text"), zipped({"test/text": TEXT, "test/utt2spk": "u1 a\nu2 b\n"})),
    "trn": (source(trn(HEARD), "hyp.trn"), source(trn(TEXT), "ref.trn")),
    "NeMo": (manifest(HEARD, "pred_text"), manifest(TEXT, "text")),
    "two manifests alike": (manifest(HEARD, "text"), manifest(TEXT, "text")),
}


@pytest.mark.parametrize("form", FORMS)
def test_transcripts_are_joined_by_id_and_judged_by_word_error_rate(form):
    model = evaluate(FORMS[form][0], truth=FORMS[form][1])
    assert (model.primary.key, model.samples, model.pass_rate) == ("wer", 4, 0.25)
    assert model.values["wer"] == pytest.approx(4 / 9) and not model.doubts


def test_kaldis_text_brings_the_files_beside_it(tmp_path):
    files = {
        "text": TEXT,
        "utt2spk": "u1 a\nu2 a\nu3 b\nu4 b\n",
        "spk2gender": "a f\nb m\n",
        "segments": "u1 r1 1.5 3.2\nu2 r2 0 1\n",
        "wav.scp": "r1 /a/r1.wav\nr2 sox r2.sph -t wav - |\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    for truth in (tmp_path, tmp_path / "text"):
        dataset = check(source(HEARD, "hyp"), truth=truth).accepted().dataset
        assert dataset.metadata["gender"].tolist() == list("ffmm")
        assert [recording_of(dataset, at) for at in (0, 1)] == [("/a/r1.wav", 1, 4), None]
    apart = {"truth": source(TEXT, "text"), "metadata": tmp_path / "utt2spk"}
    model = evaluate(source(HEARD, "hyp"), slice_by=["speaker"], **apart)
    assert model.values_on("speaker = a")["wer"] == pytest.approx(2 / 5)


def test_files_that_do_not_belong_together_are_refused_or_doubted():
    uneven = one_truth([lines(["a b", "c d"], "A.en"), lines(["a b"], "B.en")])
    assert "It has 1 line, and" in refusal(lines(["a b", "c"], "hyp.en"), truth=uneven)
    with pytest.raises(SlicewiseError, match="Give one file"):
        one_truth([source("id,label", "a.csv"), source("id,label", "b.csv")])
    plain = lines(["good morning all", "see you", "hi", "one two"], "ref.txt")
    assert doubts(check(source(HEARD, "hyp.txt"), truth=plain, task="text")) == ["ids-in-text"]


def test_a_baseline_that_only_writes_in_another_style_cannot_flatter_a_candidate():
    rng = np.random.default_rng(0)
    true = [text.lower() for text in sentences(rng, 200)]
    old, new = [t.capitalize() + "!" for t in garbled(rng, true, 0.02)], garbled(rng, true, 0.1)
    checked = check(*(pd.DataFrame({"transcript": true, "prediction": own}) for own in (old, new)))
    as_written = Workspace().compare_files(checked, settings=Settings(resamples=50))
    assert as_written.change.value < 0 and as_written.verdict.outcome != "pass"
    assert [each.id for each in as_written.doubts] == ["baseline:text-style"]
    plain = Workspace().compare_files(
        checked,
        settings=Settings(resamples=50),
        configuration=Configuration(normalise="case,punctuation"),
    )
    assert plain.verdict.outcome == "fail" and not plain.doubts


def test_dropped_references_and_kaldi_files_are_one_ground_truth():
    rng = np.random.default_rng(0)
    prose = [text + " and then some more words of it" * 3 for text in sentences(rng, 9)]
    sets = (
        [lines(prose, name) for name in ("t.ref.A.en", "t.ref.B.en", "t.src.de", "a.hyp", "b.hyp")],
        [
            source(TEXT, "text"),
            source("u1 a", "utt2spk"),
            *(source(HEARD, f"{n}.txt") for n in "12"),
        ],
    )
    for files in sets:
        assert truth_set_among(files) == files[:-2]
        assert guess_roles([*files[-2:], one_truth(files[:-2])]) == [
            "baseline",
            "candidate",
            "truth",
        ]


def test_the_indonesian_kaldi_runs_give_the_figures_of_jiwer(data):
    folder = data / "asr-kaldi-indonesian"
    expected = json.loads((folder / "expected.json").read_text())
    files = {name: next(folder.glob(f"exp/{name}/**/*.txt")) for name in expected["models"]}
    how = {"truth": folder / "data/test/text", "slice_by": ["speaker", "gender"]}
    for name, own in expected["models"].items():
        model = evaluate(files[name], **how)
        for key in ("wer", "cer"):
            assert model.values[key] == pytest.approx(own[key], abs=1e-9)
        for column in ("speaker", "gender"):
            for value, figures in own[f"by_{column}"].items():
                on = f"{column} = {value}"
                assert model.values_on(on)["wer"] == pytest.approx(figures["wer"], abs=1e-9)
                assert list(model.plots(on)[0].values) == [
                    figures[k] for k in ("sub", "dele", "ins")
                ]
    for pair, counts in expected["pairs_by_exact_utterance"].items():
        flips = compare(*(files[name] for name in pair.split(" -> ")), truth=how["truth"]).flips
        ours = [flips.units, flips.broken, flips.fixed, flips.both_pass, flips.both_fail]
        assert ours == list(counts.values())


@pytest.mark.long
@pytest.mark.parametrize(("references", "pattern"), [("A", "*ref.A*"), ("all", "*ref.*")])
def test_wmt22_gives_the_published_bleu_and_chrf(data, references, pattern):
    folder = data / "mt-wmt22-de-en"
    truth = one_truth([Source.open(path) for path in sorted(folder.glob(pattern))])
    for name, own in json.loads((folder / "expected.json").read_text())["models"].items():
        values = evaluate(next(folder.glob(f"*{name}*")), truth=truth).values
        for key in ("bleu", "chrf"):
            assert 100 * values[key] == pytest.approx(own[f"{key}-{references}"], abs=1e-9)


def translations(spoilt, useless):
    """Compare two models, the second of which is a little better but for its first answers."""
    letters = np.random.default_rng(0).choice(list("abcdefgh"), size=(500, 10, 4))
    words = [["".join(word) for word in row] for row in letters]
    true, old, new = (
        [" ".join([*row[:right], *["x"] * (10 - right)]) for row in words] for right in (10, 4, 5)
    )
    new[: 5 * spoilt : 5] = [useless] * spoilt
    return compare(lines(old, "old.en"), lines(new, "new.en"), truth=lines(true, "ref.en"))


def test_a_better_mean_does_not_excuse_many_useless_translations():
    result = translations(55, "nicht übersetzt")
    assert result.change.low > 0
    assert result.verdict.outcome == "fail"
    assert "share of samples that pass goes from 100.0% to 89.0%" in result.verdict.reason


@pytest.mark.parametrize(("empty", "warns"), [(2, False), (12, True)])
def test_new_empty_answers_are_warned_of(empty, warns):
    result = translations(empty, "")
    assert result.verdict.outcome == "pass"
    assert said(result, f"no answer for {empty} samples, and the baseline for 0") == warns
