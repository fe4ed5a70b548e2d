"""`slicewise.compare` gives the shell's verdict, and never pairs the wrong rows or columns."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

import slicewise
from in_process import command
from screens import opened, said
from slicewise import Limit, Rules, Settings, SlicewiseError, compare
from slicewise.core.errors import InputError
from slicewise.notebook import background_app

QUICK = Settings(resamples=50)
PETS = np.array(["Dog", "ant", "cat"])  # in scikit-learn's order, where capitals come first


@pytest.fixture(scope="module")
def frame():
    """600 samples, of which the new model breaks half of those at night."""
    rng = np.random.default_rng(0)
    light, label = rng.choice(["day", "dusk", "night"], 600), rng.integers(2, size=600)
    old = np.clip(0.2 + 0.6 * label + rng.normal(0, 0.2, 600), 0.01, 0.99)
    new = np.where((light == "night") & (rng.random(600) < 0.5), 1 - old, old)
    more = {"patient": rng.integers(150, size=600), "share": rng.uniform(0.5, 2, 600)}
    return pd.DataFrame({"label": label, "old": old, "new": new, "light": light, **more})


@pytest.fixture(scope="module")
def split(frame):
    """Rows as train_test_split leaves them: some, shuffled, under their old index."""
    return frame.sample(300, random_state=0)


@pytest.fixture(scope="module")
def pets():
    rng = np.random.default_rng(1)
    true = rng.integers(3, size=200)
    scores = [np.exp(rng.normal(size=(200, 3)) + skill * np.eye(3)[true]) for skill in (2, 1)]
    return PETS[true], *(each / each.sum(axis=1, keepdims=True) for each in scores)


def values(result):
    return [model.values[result.primary.key] for model in (result.baseline, result.candidate)]


def accuracies(rows):
    return pytest.approx([((rows[m] >= 0.5) == rows["label"]).mean() for m in ("old", "new")])


def test_the_readmes_lines_run_and_store_nothing(workspace):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    (lines,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    exec(lines, names := {})
    assert len(list(filter(None, lines.splitlines()))) == 5
    assert repr(names["result"]).startswith("Pass: candidate may replace baseline. ")
    assert "age = " in names["result"]._repr_html_() and not workspace.path.exists()


def test_importing_slicewise_imports_no_data_library():
    script = "import slicewise, sys; assert not {'numpy', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_result_is_the_shells_on_the_same_data_in_files(split, tmp_path):
    split[["label"]].to_csv(truth := tmp_path / "truth.csv", index_label="id")
    split[["light", "patient", "share"]].to_csv(about := tmp_path / "about.csv", index_label="id")
    paths = [tmp_path / f"{name}.csv" for name in ("old", "new")]
    for path in paths:
        split[path.stem].rename("score").to_csv(path, index_label="id")
    flags = "--group-by patient --column weight=share --slice-by light --threshold recall=0.9"
    flags += " --metric f1 --margin 0.02 --resamples 50 --json"
    shell = json.loads(
        command("compare", *paths, "--truth", truth, "--metadata", about, *flags.split())[1]
    )
    options = {"slice_by": "light", "threshold": "recall=0.9", "metric": "f1", "margin": 0.02}
    from_arrays = compare(
        split["label"],
        split["old"].to_numpy(),
        list(split["new"]),
        metadata=split[["light"]],
        group_by=split["patient"],
        weights=split["share"],
        names=("old", "new"),
        settings=QUICK,
        **options,
    )
    options |= {"group_by": "patient", "weights": "share", "settings": QUICK}
    from_paths = compare(truth, *paths, metadata=about, **options)
    frames = [pd.read_csv(path)[::step] for path, step in zip(paths, (1, -1), strict=True)]
    from_frames = compare(
        pd.read_csv(truth), *frames, metadata=about, names=("old", "new"), **options
    )
    assert shell["verdict"] == "fail"
    for result in (from_arrays, from_paths, from_frames):
        ours = json.loads(json.dumps(result.to_dict()))
        for key in ("verdict", "reason", "change", "flips", "slices", "checks"):
            assert ours[key] == shell[key]


def plain(values):
    return values.reset_index(drop=True)


def named(values):
    return values.set_axis([f"s{each}" for each in values.index])


# Each gives the truth, the baseline, the candidate and the metadata, from a split and its frame.
PAIRED = {
    "arrays": lambda s, f: (s.label, s.old.to_numpy(), s.new.tolist(), s[["light"]]),
    "whole frame": lambda s, f: (s.label, s.old.to_numpy(), f.new, f[["light"]]),
    "other orders": lambda s, f: (s.label, s.old.sort_index(), s.new[::-1], s.light.sort_index()),
    "new Series": lambda s, f: (s.label, plain(s.old), s.new, {"light": s.light.to_numpy()}),
    "bare truth": lambda s, f: (s.label.to_numpy(), s.old, s.new, s[["light"]]),
    "reset truth": lambda s, f: (plain(s.label), s.old, s.new.to_numpy()[:, None], s[["light"]]),
    "same repeats": lambda s, f: [
        s.set_index("patient")[c] for c in ("label", "old", "new", "light")
    ],
    "two levels": lambda s, f: [
        s.set_index("patient", append=True)[column][::step]
        for column, step in (("label", 1), ("old", -1), ("new", 1), ("light", -1))
    ],
    "ids in a column": lambda s, f: (
        named(s.label),
        named(s.old)[::-1],
        named(s.new)[::-1].rename_axis("id").reset_index(name="score"),
        named(f)[["light"]].reset_index(names="id"),
    ),
    "other ids": lambda s, f: (s.label, s.old, s.new, f[["light"]].assign(id=f.index[::-1])),
}
REFUSED = {
    "by index or by position": lambda s, f: (
        f.label.sample(frac=1, random_state=0),
        f.old,
        f.new,
        None,
    ),
    "which of them it follows": lambda s, f: (s.label.sort_index(), s.old.to_numpy(), s.new, None),
    "no labels to pair them by": lambda s, f: (s.label.to_numpy(), s.old, s.new.sort_index(), None),
    "has 600 rows and the ground truth has 300": lambda s, f: (
        plain(s.label),
        s.old,
        s.new,
        f.light,
    ),
    "the same numbers in another order": lambda s, f: (
        list(f.label),
        f.old[::-1],
        list(f.new),
        None,
    ),
    "has 299 rows": lambda s, f: (s.label, s.old.to_numpy()[1:], s.new, None),
    "has no row for": lambda s, f: (s.label, s.old, s.new, f.light.sample(400, random_state=1)),
    "none of it is in the ground truth": lambda s, f: (s.label, f.old.drop(s.index), s.new, None),
    "repeats": lambda s, f: (
        s.label.set_axis(s.patient),
        s.old.set_axis(s.patient)[::-1],
        s.new,
        None,
    ),
    "cannot be of the type set": lambda s, f: (set(s.label), s.old, s.new, None),
    "has the shape": lambda s, f: (s.label, np.zeros((300, 2, 2)), s.new, None),
    "is empty": lambda s, f: ([], [], [], None),
    "only describes the samples (weights=False)": lambda s, f: (
        s.label,
        s.old,
        s.new,
        {"weight": s.share},
    ),
}


@pytest.mark.parametrize("case", PAIRED)
def test_rows_are_paired_as_they_were_meant(case, split, frame):
    *data, metadata = PAIRED[case](split, frame)
    night = (
        compare(*data, metadata=metadata).slices_by("light").set_index("slice").loc["light = night"]
    )
    assert [night["baseline"], night["candidate"]] == accuracies(split[split["light"] == "night"])


@pytest.mark.parametrize("words", REFUSED)
def test_what_could_be_misread_is_refused(words, split, frame):
    *data, metadata = REFUSED[words](split, frame)
    with pytest.raises(SlicewiseError, match=re.escape(words)):
        compare(*data, metadata=metadata)


def test_a_candidate_that_leaves_out_its_mistakes_does_not_pass(split):
    right = split["old"][(split["old"] >= 0.5) == split["label"]]
    result = compare(split["label"], split["old"], right)
    assert result.missing == len(split) - len(right) > 0 and result.verdict.outcome == "undecided"


def test_arrays_stand_beside_files(split, tmp_path):
    named(split)[["label"]].to_csv(truth := tmp_path / "truth.csv", index_label="id")
    named(split)["new"].rename("score").to_csv(new := tmp_path / "new.csv", index_label="id")
    assert values(compare(truth, split["old"].to_numpy(), named(split["new"])[::-1])) == accuracies(
        split
    )
    assert values(compare(list(split["label"]), list(split["old"]), new)) == accuracies(split)
    assert values(compare(named(split["label"])[::-1], named(split["old"]), new)) == accuracies(
        split
    )
    with pytest.raises(SlicewiseError, match="could be its ids or its row numbers"):
        compare(truth, split["old"], new)


def test_the_columns_of_probabilities_get_their_classes(pets):
    true, old, new = pets
    expected = pytest.approx([(PETS[each.argmax(axis=1)] == true).mean() for each in (old, new)])
    assert values(compare(true, old, new.astype(np.float32))) == expected
    assert (
        values(compare(true, old[:, ::-1], new[:, ::-1].tolist(), classes=PETS[::-1])) == expected
    )
    assert (
        values(compare(true, pd.DataFrame(old[:, ::-1], columns=PETS[::-1]), pd.DataFrame(new)))
        == expected
    )
    assert values(compare(pd.get_dummies(true), old, PETS[new.argmax(axis=1)])) == expected
    assert values(compare(np.searchsorted(PETS, true) * 4 + 2, old, new)) == expected  # 2, 6 and 10
    with pytest.raises(SlicewiseError, match="baseline do not seem to be the classes in sorted"):
        compare(true, old[:, [0, 2, 1]], new)
    with pytest.raises(SlicewiseError, match="has 3 columns for 2 classes"):
        compare(true[true != "ant"], old[true != "ant"], new[true != "ant"])


def test_one_score_is_for_the_positive_class(split):
    words = split["label"].map({0: "stays", 1: "leaves"}).astype("category")
    with pytest.raises(SlicewiseError, match="could be for 'leaves' or for 'stays'"):
        compare(words, split["old"], split["new"])
    assert values(compare(words, split["old"], split["new"], positive="leaves")) == accuracies(
        split
    )
    # A tree's first scores may all be 0 or 1, and are still no labels.
    sure = split.assign(old=np.append(split["old"][:250].round(), split["old"][250:]))
    assert values(compare(sure["label"] == 1, sure["old"], sure["new"].round())) == accuracies(sure)


def test_numbers_texts_and_sets_of_labels():
    rng = np.random.default_rng(2)
    true, old, new = rng.normal(size=100) + rng.normal(size=(3, 100)) / 4
    odd = {
        "band": pd.cut(true, 3),
        "day": pd.date_range("2024-01-01", periods=100),
        "mixed": [1, "a"] * 50,
    }
    result = compare(true, old, new, metadata=odd, settings=QUICK)
    assert values(result) == pytest.approx(
        [metrics.mean_absolute_error(true, m) for m in (old, new)]
    )
    assert len(result.slices_by(["band", "mixed"])) == 5

    texts = [f"the cat number {n} sat on the mat" for n in range(40)]
    result = compare(
        texts, list(texts), [t.replace("cat", "dog") for t in texts], metric="wer", settings=QUICK
    )
    assert (result.task, values(result)) == ("text", [0, 1 / 8])

    flags = rng.random((100, 3)) < 0.4
    scores = np.clip(flags + rng.normal(0, 0.4, flags.shape), 0, 1)
    expected = pytest.approx([metrics.f1_score(flags, scores >= 0.5, average="macro")] * 2)
    lists = [list(PETS[row]) for row in flags]
    for truth, classes in ((flags, None), (pd.DataFrame(flags, columns=PETS), None), (lists, PETS)):
        result = compare(
            truth, scores, scores >= 0.5, classes=classes, metric="macro_f1", settings=QUICK
        )
        assert (result.task, values(result)) == ("multilabel", expected)


def test_the_card_shows_the_worst_slice_first_and_users_text_as_text(frame):
    light = frame["light"].replace("night", "<img src=x>")
    result = compare(
        frame["label"], frame["old"], frame["new"], metadata=light, names=["<b>", "<i>"]
    )
    card = result._repr_html_()
    assert "Fail: &lt;i&gt; may not replace &lt;b&gt;" in card
    assert "light = &lt;img src=x&gt;" in re.search("<td.*", card)[0]
    assert not re.search("<(img|b|i)[ >]", card) and "\n" not in repr(result)


def test_saving_keeps_the_verdict_and_changes_nothing_that_is_stored(split, workspace):
    data, rules = (
        (split["label"], split["old"], split["new"]),
        Rules(limits=[Limit("f1", least=0.99)]),
    )
    workspace.models.register("old", threshold=0.9)
    strict = compare(*data, metadata=split["light"], rules=rules, settings=QUICK)
    loose = compare(
        *data,
        metadata=split["light"],
        margin=0.5,
        slice_by="light",
        threshold=(None, 0.4),
        settings=QUICK,
    )
    saved = [result.save("Churn") for result in (strict, loose, strict)]
    assert saved[0] == saved[2] and [old.suite for old, _ in saved[:2]] == [
        "Notebook",
        "Notebook (2)",
    ]
    for result, runs in zip((strict, loose), saved, strict=False):
        at = {
            f"{side}_threshold": run.threshold
            for side, run in zip(("baseline", "candidate"), runs, strict=True)
        }
        assert (
            workspace.compare(*runs, settings=Settings(resamples=50, **at)).verdict
            == result.verdict
        )
    assert workspace.suites.get("Churn", "All samples").version == 1


@pytest.mark.long
def test_open_starts_one_app_that_ends_with_the_kernel(split, workspace):
    import requests

    result = slicewise.compare(split["label"], split["old"], split["new"])
    link = result.open(browser=False)
    process, _ = background_app._apps[workspace.path]
    try:
        assert requests.get(link, timeout=20).ok and result.open(browser=False) == link
        query = dict(parse_qsl(urlsplit(link).query))
        assert (
            workspace.compare(int(query["baseline"]), int(query["candidate"])).verdict
            == result.verdict
        )
        process.stdin.close()
        assert process.wait(20) == 0
    finally:
        process.kill()


def test_the_link_gives_the_app_the_seed_and_the_further_search(split, workspace, monkeypatch):
    monkeypatch.setattr(background_app, "address_of_app", lambda _: "http://localhost")
    settings = Settings(resamples=50, seed=7, discover_by=["light, or not"])
    about = {"light, or not": split["light"]}
    result = compare(
        split["label"],
        split["old"],
        split["new"],
        metadata=about,
        metric="brier",
        settings=settings,
    )
    app = opened("compare", **dict(parse_qsl(urlsplit(result.open(browser=False)).query)))
    assert "seed 7 · also searched by light, or not" in said(app.caption)
    assert result.verdict.reason in said([*app.error, *app.markdown])


def test_messages_name_keywords_and_not_flags(split, pets):
    true, old, new = pets
    with pytest.raises(InputError, match="score_type='logit' or score_type='raw'"):
        compare(true, np.log(old), np.log(new))
    with pytest.raises(InputError, match=r"class_map=\{'\d': '\w+'\}"):
        compare(true, old.argmax(axis=1), new.argmax(axis=1))
    result = compare(split["label"], 1 - split["old"], split["new"], settings=QUICK)
    assert "(positive=...)" in result.notes[0].remedy
    assert "confirm=['baseline:score-direction']" in result.verdict.reason
    texts = [*result.notes, *result.checks["finding"], result._repr_html_()]
    assert not [each for each in texts if "(--" in each]


def test_a_foreign_frame_with_default_headers_is_a_matrix(pets):
    true, *scores = pets
    tables = [pa.table({f"column_{at}": each[:, at] for at in range(3)}) for each in scores]
    expected = [(PETS[each.argmax(axis=1)] == true).mean() for each in scores]
    assert values(compare(pa.array(true), *tables, settings=QUICK)) == pytest.approx(expected)


def test_class_numbers_follow_scikit_learns_order_or_are_refused(pets):
    true, old, new = pets
    codes = np.searchsorted(PETS, true)
    accuracy = [(each.argmax(axis=1) == codes).mean() for each in (old, new)]
    # As text, "10" is the third class and not the last.
    names = np.array(sorted(map(str, range(11))))
    wide = [np.vstack([np.pad(each, ((0, 0), (0, 8))), np.eye(11)[3:]]) for each in (old, new)]
    result = compare(names[[*codes, *range(3, 11)]], *wide, settings=QUICK)
    assert values(result) == pytest.approx([(200 * each + 8) / 208 for each in accuracy])
    # The models know 0, 2 and 5, and no sample is a 5.
    kept = codes < 2
    with pytest.raises(SlicewiseError, match="Give the class of each column"):
        compare(2 * codes[kept], old[kept], new[kept])
    kept = codes != 1
    result = compare(codes[kept], old[kept], new[kept], settings=QUICK)
    assert values(result)[0] == pytest.approx((old.argmax(axis=1) == codes)[kept].mean())


def test_embeddings_are_paired_like_metadata_and_searched(frame):
    rows = frame.sample(500, random_state=0)
    centres = pd.get_dummies(frame["light"]).to_numpy(float)
    vectors = pd.DataFrame(centres + np.random.default_rng(0).normal(0, 0.02, centres.shape))
    for given in (vectors, vectors.loc[rows.index].to_numpy()):
        result = compare(rows["label"], rows["old"], rows["new"], embeddings=given)
        broken = result.broken(result.discover().findings[0].condition)
        assert set(frame["light"][broken["id"].astype(int)]) == {"night"}


def test_scores_need_no_ground_truth(split):
    result = compare(None, split["old"], split["new"].sort_index(), task="scores", settings=QUICK)
    assert values(result) == pytest.approx([split["old"].mean(), split["new"].mean()])
    assert not len(result.slices) and result.missing == 0


@pytest.mark.parametrize("column", ["label", "share"])
def test_the_ground_truth_does_not_pass_as_a_candidate(split, column):
    true = split[column]
    old = true.where(split["light"] != "night", true.to_numpy()[::-1])
    result = compare(true, old, true.to_numpy(), settings=QUICK)
    assert result.verdict.outcome == "undecided"
    assert "candidate:copy-of-truth" in [each.id for each in result.doubts]
    with pytest.raises(SlicewiseError, match="given as a model's outputs too"):
        compare(true, old, true)


def test_whole_numbers_are_scores_once_their_type_is_given():
    truth = np.arange(200) % 2
    deciles = np.random.default_rng(0).integers(1, 7, 200) + 4 * truth
    result = slicewise.compare(truth, deciles, deciles.clip(2, 9), score_type="raw", threshold=5)
    assert result.baseline.values["accuracy"] == ((deciles >= 5) == truth).mean()
    assert not result.doubts
