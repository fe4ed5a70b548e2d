"""Samples for entities and transcripts, from several files of ground truth in the shell."""

import json
import wave

import pytest

from in_process import command
from making import check
from screens import opened, pressed, said
from slicewise.sample_data import TASKS


def store_and_run(workspace, *models, **files):
    workspace.datasets.store(check(*models, **files), "d")
    for model in ("baseline", "candidate"):
        workspace.runs.run(model, workspace.suites.get("d"))


def test_a_broken_entity_is_highlighted_for_both_models_and_stays_text(workspace):
    def tagged(tags):
        return [{"id": "s", "tokens": ["![x](y)", "New", "Delhi"], "prediction": tags}, other]

    true = ["O", "B-LOC", "I-LOC"]
    other = {"id": "t", "tokens": ["Oslo", "is"], "prediction": ["B-LOC", "O"]}
    truth = [{"id": r["id"], "tokens": r["tokens"], "tags": r["prediction"]} for r in tagged(true)]
    store_and_run(workspace, tagged(true), tagged(["O", "O", "B-LOC"]), truth=truth)
    app = opened("samples")
    shown = said(app.markdown)
    assert ":green[**New Delhi** :small[LOC ✓]]" in shown
    assert "(wrong boundary)" in shown and "New :orange-background[:orange[**Delhi**" in shown
    assert not any("![x]" in each.value for each in app.markdown)


def test_a_transcript_is_aligned_and_can_be_heard(workspace, tmp_path):
    with wave.open(str(tmp_path / "u0.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))

    def manifest(heard):
        return [
            {"audio_filepath": f"u{at}.wav", "text": "call me back", "pred_text": words}
            for at, words in enumerate([heard, "call me back"])
        ]

    store_and_run(workspace, manifest("call me back"), manifest("call <b>"))
    assert not opened("samples").get("audio")
    workspace.images.mirror("", str(tmp_path))
    app = opened("samples")
    assert len(app.get("audio")) == 1 and ":gray[~~me back~~]" in said(app.markdown)
    aligned = "".join(each.proto.body for each in pressed(app, "Look closer").get("html"))
    assert "<span>&lt;b&gt;</span>" in aligned


def test_the_shell_takes_several_references_and_stores_them(workspace, tmp_path):
    texts = {
        "first.en": "the goods cost less than that\nplease send it back to us today\n",
        "second.en": "the goods were cheaper than that\nplease return it to us by today\n",
        "system.en": "the goods were cheaper than that\nplease send it back to us today\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    first, second, system = (tmp_path / name for name in texts)
    options = ["--truth", first, "--truth", second, "--save", "--workspace", workspace.path]
    code, printed = command("evaluate", system, *options, "--json")
    result = json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]
    assert (code, result["metrics"]["bleu"], result["metrics"]["wer"]) == (0, 1, 0)
    assert [each.name for each in workspace.datasets.all()] == ["first"]


@pytest.mark.parametrize(("name", "task"), [("entities", "entities"), ("transcripts", "text")])
def test_an_example_dropped_on_home_is_ready_to_compare(workspace, name, task):
    app = opened("home")
    app.text_area[0].set_value(str(TASKS / f"{name}.csv")).run()
    assert not app.error and f"Read as {task}" in said(app.caption)
    assert "v2 is compared with v1" in said(app.markdown)
