import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageEnhance, ImageFilter

from slicewise import SlicewiseError
from slicewise import metamorphic as m
from slicewise.core.robustness.relations.change_table import CHANGES
from slicewise.core.robustness.relations.relation import steps_of

OF_IMAGES = [getattr(m, key)() for key, change in CHANGES.items() if change.takes == "image"]
PHOTO = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)).resize(
    (48, 36), Image.Resampling.BICUBIC
)


def changed(relation, given, sample="0"):
    (step,) = steps_of([relation])
    return step.apply(given, sample, {})


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr", "I;16", "I", "F"]
)
def test_the_model_gets_each_image_in_its_own_mode_and_the_users_stays_as_it_was(mode):
    deep = Image.fromarray(np.asarray(PHOTO.convert("L"), np.uint16) * 16)
    image = (deep if mode[0] in "IF" else PHOTO).convert(mode)
    before, seen = image.tobytes(), []

    def infer(given):
        seen.append((given.mode, given.tobytes()))
        given.paste(0, (0, 0, 9, 9))
        return "a"

    assert m.check(infer, [image], *OF_IMAGES).samples == 1
    assert {each for each, _ in seen} == {mode} and image.tobytes() == before == seen[0][1]
    assert len({pixels for _, pixels in seen}) >= (8 if mode == "1" else len(OF_IMAGES) + 1)


def test_changes_of_look_agree_with_pillows_own():
    PHOTO.save(saved := io.BytesIO(), "JPEG", quality=35)
    for relation, expected, within in (
        (m.brightness(0.3), ImageEnhance.Brightness(PHOTO).enhance(1.3), 1),
        (m.contrast(-0.4), ImageEnhance.Contrast(PHOTO).enhance(0.6), 3),
        (m.blur(2), PHOTO.filter(ImageFilter.GaussianBlur(2)), 3),
        (m.jpeg_quality(35), Image.open(saved), 0),
    ):
        gaps = np.asarray(changed(relation, PHOTO), int) - np.asarray(expected, int)
        assert np.abs(gaps[6:-6, 6:-6]).max() <= within


def test_noise_has_its_strength_and_follows_the_seed_and_the_sample():
    grey = Image.new("RGBA", (100, 100), (128, 128, 128, 77))
    one = np.asarray(changed(m.noise(0.04), grey))
    assert one[..., :3].std() == pytest.approx(0.04 * 255, rel=0.03) and (one[..., 3] == 77).all()
    assert (one == np.asarray(changed(m.noise(0.04), grey))).all()
    assert (one != np.asarray(changed(m.noise(0.04, seed=1), grey))).any()
    assert (one != np.asarray(changed(m.noise(0.04), grey, "1"))).any()


def test_a_white_page_is_padded_with_white():
    page = Image.new("L", (40, 30), 255)
    page.paste(0, (0, 0, 8, 8))
    assert (np.asarray(changed(m.pad(0.5), page)) == 0).sum() == 64


def test_a_photo_is_turned_upright_before_it_is_changed(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    PHOTO.save(path := tmp_path / "a.jpg", exif=exif)
    sizes = []
    m.check(lambda image: sizes.append(image.size) or 1, [path, Image.open(path)], m.blur())
    assert sizes == [(36, 48)] * 4


def test_texts_change_in_the_stated_way_and_in_no_other():
    text = "Straße number 12: the quick brown fox jumps over seven lazy dogs, twice."
    assert changed(m.letter_case(), text) == text.upper()
    assert changed(m.spacing(1), text) == text.replace(" ", "  ")
    for sample in map(str, range(30)):
        words = zip(text.split(), changed(m.typos(0.3), text, sample).split(), strict=True)
        slips = [(old, new) for old, new in words if old != new]
        assert len(slips) == 3 and all(
            old[0] == new[0] and set(new) <= set(old) for old, new in slips
        )
    swap = m.swap_terms({"he": "she", "New York": "Lagos", "C++": "Go"})
    assert (
        changed(swap, "He left New York; SHE then used C++.") == "She left Lagos; HE then used Go."
    )


def test_a_text_with_nothing_to_change_is_not_counted_as_kept():
    texts = ["he is late", "it is late", "she is early", None]
    result = m.check(lambda text: "she" in text, texts, m.swap_terms({"he": "she"}))
    assert (result.samples, result.violations) == (2, 2)
    assert [each.input for each in result.left_out] == [1, 3]


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    columns = {"income": rng.integers(10, 99, 300), "sex": rng.choice(["f", "m"], 300)}
    return pd.DataFrame(columns | {"owner": rng.integers(0, 2, 300)})


def test_a_column_that_must_not_matter(people):
    seen = []

    def approve(row):
        seen.append(row)
        return row["income"] + 10 * (row["sex"] == "m") > 60

    result = m.check(approve, people, m.irrelevant_column("sex"), m.irrelevant_column("owner"))
    by_sex, by_owner = result.relations.values()
    assert (by_sex.violations, by_owner.violations) == (people["income"].between(51, 60).sum(), 0)
    assert by_owner.samples == 300 and {row["owner"] for row in seen} == {0, 1}


def test_a_column_that_may_push_one_way(people):
    def violations(infer, task="regression", **how):
        result = m.check(infer, people, m.monotonic_column("income", **how), task=task)
        assert result.samples == 300
        return result.violations

    assert violations(lambda row: row["income"] // 30) == 0
    assert violations(lambda row: row["income"], direction="down") == 300
    assert violations(lambda row: -row["income"] / 1000, tolerance=0.1) == 0
    assert 0 < violations(lambda row: min(row["income"], 140 - row["income"])) < 300
    assert violations(lambda row: row["income"] / 100, "classification") == 0
    assert violations(lambda row: {"yes": 1 / row["income"]}, "classification", label="yes") == 300
    with pytest.raises(SlicewiseError, match="watches the label '1', which the model never gives"):
        violations(lambda row: "yes", "classification")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: m.blur(0), "cannot have the strength 0. Give a number from 0.2"),
        (lambda: m.quarter_turn(1.5), "a whole number"),
        (lambda: m.blur([]), "is empty"),
        (lambda: m.blur("2"), "cannot have the strength '2'"),
        (lambda: m.noise(tolerance=-1), "tolerance of -1"),
        (lambda: m.swap_terms(["he"]), "list of pairs"),
        (lambda: m.check(str, ["a"], m.typos), "Give one relation or more"),
        (lambda: m.check(str, ["a"], m.typos(), m.blur()), "Check them apart"),
        (lambda: m.check(str, ["a"], m.typos(), m.typos()), "given twice"),
        (lambda: m.check(str, [np.zeros((2, 2))], m.blur()), "Image.fromarray"),
        (lambda: m.check(str, [{"a": 1}], m.irrelevant_column("b")), "'b'"),
        (lambda: m.check(str, [{"a": "x"}, {"a": "y"}], m.monotonic_column("a")), "cannot rise"),
        (lambda: m.check(str, [PHOTO], m.blur(), task="retrieval"), "one of these tasks"),
        (lambda: m.check(str, [PHOTO], m.blur(tolerance=2), task="detection"), "runs from 0 to"),
        (lambda: m.check(str, [PHOTO], m.blur(), task="detection"), "must be a list of dicts"),
        (lambda: m.check(lambda _: 2.5, [PHOTO], m.blur()), "regression"),
        (lambda: m.check(str, [], m.blur()), "No input could be checked"),
    ],
)
def test_a_slip_is_refused_with_its_cause(make, words):
    with pytest.raises(SlicewiseError, match=words):
        make()
