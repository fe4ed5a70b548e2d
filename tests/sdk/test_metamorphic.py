"""Relations with a live model: in the short form, and into the workspace."""

import json
import subprocess
import sys
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

import blobs
from making import source
from slicewise import Limit, OneOf, Report, Rules, SlicewiseError
from slicewise import metamorphic as m
from slicewise.core.analysis.gallery.items import gallery_of


class Counting:
    def __init__(self, infer, stop_after=None):
        self.infer, self.seen, self.stop_after = infer, Counter(), stop_after

    def __call__(self, given):
        if self.seen.total() == self.stop_after:
            raise KeyboardInterrupt
        self.seen[given.tobytes() if hasattr(given, "tobytes") else repr(given)] += 1
        return self.infer(given)


def test_the_short_form_lists_what_it_cannot_read_and_touches_no_workspace(tmp_path, workspace):
    blobs.on_disk(folder := tmp_path / "photos", 6)
    (folder / "s001.png").write_bytes((folder / "s001.png").read_bytes()[:60])
    paths = [*sorted(folder.iterdir()), str(folder / "gone.png")]
    model = Counting(blobs.colour_of)
    result = m.check(model, paths, m.horizontal_flip(), m.blur(), task="classification")
    assert (result.samples, result.violations, model.seen.total()) == (5, 0, 15)
    assert [each.input[-8:] for each in result.left_out] == ["s001.png", "gone.png"]
    assert m.check(blobs.colour_of, folder, m.blur()).samples == 5 and not workspace.exists


def test_a_failed_inference_is_never_counted_as_kept():
    def infer(text):
        return {"GOOD": "a", "good": "a", "none": "a", "NONE": None, "bad": "a"}[text]

    result = m.check(infer, ["good", "none", "bad"], m.letter_case())
    assert (result.samples, result.violations) == (1, 0)
    assert [each.reason for each in result.left_out] == [
        "The model returned None.",
        "KeyError: 'BAD'",
    ]


@pytest.mark.parametrize("way", ["short", "stored", "zip"])
def test_few_images_are_in_memory_at_once(way, tmp_path, workspace, monkeypatch):
    blobs.on_disk(folder := tmp_path / "photos", 120)
    alive, most, made = weakref.WeakValueDictionary(), [0], Image.Image.__init__

    def tracked(image):
        made(image)
        alive[id(image)] = image
        most[0] = max(most[0], len(alive))

    monkeypatch.setattr(Image.Image, "__init__", tracked)
    if way == "short":
        m.check(blobs.colour_of, folder, m.blur())
    elif way == "stored":
        m.test("v1", blobs.colour_of, folder, m.blur(), task="classification")
    else:
        workspace.datasets.store(workspace.check(images=folder), "d")
        name = workspace.robustness.prepare("d", m.blur(), task="classification").name
        sizes = list(map(len, workspace.robustness.zip(name)))
        assert len(sizes) > 240 and max(sizes[:-1]) < sum(sizes) / 100
    assert 0 < most[0] < 20


def test_each_input_is_inferred_once_and_an_interrupted_run_resumes(tmp_path, workspace):
    blobs.on_disk(folder := tmp_path / "photos", 10)
    model, how = Counting(blobs.colour_of, stop_after=13), {"task": "classification"}
    with pytest.raises(KeyboardInterrupt):
        m.test("v1", model, folder, m.horizontal_flip(), m.blur([1, 2]), **how)
    model.stop_after = None
    first = m.test("v1", model, folder, m.horizontal_flip(), m.blur([1, 2]), **how)
    assert (first.samples, first.missing, model.seen.total()) == (30, 0, 40)
    with ThreadPoolExecutor(2) as pool:
        m.test("v1", model, folder, m.blur([2, 3], tolerance=0.1), executor=pool, **how)
    assert model.seen.total() == 50 and max(model.seen.values()) == 1

    blobs.scene(np.random.default_rng(9)).save(folder / "s003.png")
    m.test("v1", model, folder, m.blur(2), **how)
    assert model.seen.total() == 52
    m.test("v1", model, folder, m.blur(2), reset=True, **how)
    assert model.seen.total() == 72 and workspace.evaluate(first).samples == 30


@pytest.fixture
def labelled(tmp_path, workspace):
    """Every fifth label is wrong, so a right model is "wrong both times" there."""
    images = blobs.on_disk(tmp_path / "photos", 40)
    found = {name: blobs.detect(image)[0] for name, image in images.items()}
    truth = {
        "images": [
            {"id": name, "file_name": f"{name}.png", "side": "rl"[at % 2 == 0]}
            for at, name in enumerate(images)
        ],
        "categories": [{"id": 1, "name": "red"}, {"id": 2, "name": "green"}],
        "annotations": [
            {"image_id": name, "bbox": each["bbox"]}
            | {"category_id": 1 + ((each["label"] == "green") != (at % 5 == 0))}
            for at, (name, each) in enumerate(found.items())
        ],
    }
    results = [
        {
            "image_id": name,
            "category_id": 1 + (e["label"] == "green"),
            "bbox": e["bbox"],
            "score": 0.9,
        }
        for name, e in found.items()
    ]
    files = {"truth": source(truth, "t.json"), "inferences": {"v1": source(results, "r.json")}}
    workspace.datasets.store(workspace.check(**files, images=tmp_path / "photos"), "Blobs")
    return found


def test_stored_inferences_stand_for_the_originals_and_labels_show_what_is_wrong_both_times(
    workspace, labelled
):
    model = Counting(blobs.detect)
    run = m.test("v1", model, "Blobs", m.horizontal_flip(), m.quarter_turn())
    found = workspace.evaluate(run).robustness
    assert model.seen.total() == 80 and found.relations["violations"].tolist() == [0, 0]
    assert found.wrong_both_times == {"horizontal flip": 8, "quarter turn x1": 8}
    assert str(found.of("horizontal flip")) == "no violation in 40: under 7.5%, with 95% confidence"


@pytest.mark.long
def test_the_gate_the_rules_and_the_report_cover_violations(workspace, labelled, tmp_path):
    relations = m.horizontal_flip(), m.vertical_flip()
    old = m.test("v1", blobs.detect, "Blobs", *relations)
    new = m.test("v2", blobs.blind_on_the_right, "Blobs", *relations)
    reds = sum(each["label"] == "red" for each in labelled.values())
    comparison = workspace.compare(old, new)
    assert comparison.flips.broken == reds and comparison.verdict.outcome == "fail"
    assert comparison.slices.iloc[0]["slice"] == "relation = horizontal flip"
    by_side = comparison.candidate.robustness.slices_by("side", "horizontal flip")
    assert by_side["violations"].sum() == reds and by_side["samples"].tolist() == [20, 20]
    limit = Limit("violation_rate", most=0.1, slice="relation = horizontal flip")
    again = workspace.compare(new, new, rules=Rules(slice_by=["relation"], limits=[limit]))
    assert "over the limit of 10%" in again.verdict.reason

    page = Report(comparison).html()
    assert "no violation in 40: under 7.5%" in page and "data:image/jpeg" in page
    command = ["compare", str(old.id), str(new.id), "--gate", "--json"]
    done = subprocess.run([sys.executable, "-m", "slicewise", *command], capture_output=True)
    assert done.returncode == 1
    assert json.loads(done.stdout)["candidate"]["relations"][0]["violations"] == reds


def test_a_model_that_says_nothing_keeps_every_relation_and_cannot_pass(workspace, labelled):
    old = m.test("v1", blobs.blind_on_the_right, "Blobs", m.horizontal_flip(), reset=True)
    comparison = workspace.compare(old, m.test("v2", lambda _: [], "Blobs", m.horizontal_flip()))
    assert comparison.change.value > 0 and comparison.verdict.outcome == "undecided"
    assert "finds nothing in 40 variants" in comparison.verdict.reason
    assert m.check(lambda _: [], [Image.new("L", (4, 4))], m.blur(), task="detection").empty == 1


def test_an_image_that_is_added_to_the_folder_is_checked_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = blobs.on_disk(tmp_path / "photos", 3)
    for count in (3, 4):
        assert m.test("v1", blobs.colour_of, "photos", m.blur(), task="text").samples == count
        images["s000"].save("photos/new.png")


@pytest.mark.long
def test_discovery_finds_where_a_relation_breaks_and_groups_widen_its_bound(workspace):
    rng, size = np.random.default_rng(0), 1500
    rows = {
        "id": range(size),
        "region": rng.choice(list("abcde"), size),
        "town": np.arange(size) // 50,
    }
    table = pd.DataFrame(
        rows | {"sex": rng.choice(["f", "m"], size), "age": rng.integers(9, size=size)}
    )
    workspace.datasets.store(workspace.check(metadata=source(table)), "People")
    relations = m.irrelevant_column("sex"), m.irrelevant_column("age")

    def infer(row):
        return row["region"] == "c" and row["sex"] == "m"

    run = m.test("v1", infer, "People", *relations, task="classification")
    first = workspace.evaluate(run).discover().findings[0]
    assert "region = c" in first.name and "relation = sex must not matter" in first.name
    workspace.suites.save("People", "All samples", rules=Rules(group_by="town"))
    grouped = workspace.evaluate(m.test("v1", infer, "People", *relations, task="classification"))
    assert grouped.robustness.of("age must not matter").upper_bound == pytest.approx(3 / 30)


def test_what_is_unreadable_is_listed_and_what_the_model_fails_on_blocks_a_pass(
    tmp_path, workspace
):
    images = blobs.on_disk(folder := tmp_path / "photos", 30)
    (folder / "s002.png").write_bytes(b"no image")

    def fragile(image):
        if image == ImageOps.mirror(images["s005"]):
            raise MemoryError("too big")
        return blobs.colour_of(image)

    how = m.horizontal_flip(), m.blur()
    old = m.test("v1", blobs.colour_of, folder, *how, task="classification")
    new = m.test("v2", fragile, folder, *how, task="classification")
    found = workspace.evaluate(new).robustness
    assert found.relations[["samples", "left_out"]].to_numpy().tolist() == [[28, 2], [29, 1]]
    assert found.left_out["input"].tolist() == ["s002", "s005"] and found.wrong_both_times is None
    assert found.left_out["reason"].iloc[1] == "MemoryError: too big"
    assert workspace.compare(old, new).verdict.outcome == "undecided"
    assert m.test("v2", blobs.colour_of, folder, *how, task="classification").missing == 0


def test_a_users_relation_shows_without_their_code(workspace, labelled):
    def swapped(image):
        red, green, blue = image.split()
        return Image.merge("RGB", (green, red, blue))

    run = m.test(
        "v1", blobs.detect, "Blobs", m.Relation("colours", swapped), on=OneOf("side", ["l"])
    )
    gallery = gallery_of(workspace.evaluate(run), None)
    assert gallery.items["error"].tolist() == ["changed class"] * 20
    shown = gallery.changed.inputs(0)
    assert blobs.colour_of(shown.changed) != blobs.colour_of(shown.original)
    unseeded = m.Relation(
        "dice", lambda image: image.rotate(np.random.default_rng().uniform(1, 359))
    )
    with pytest.raises(SlicewiseError, match="argument `rng`"):
        m.test("v1", blobs.detect, "Blobs", unseeded)
    seeded = m.Relation("dice", lambda image, rng: image.rotate(rng.uniform(1, 359)))
    assert m.test("v1", blobs.detect, "Blobs", seeded, most=5).samples == 5
