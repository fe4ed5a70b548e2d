"""A correction changes only what it mentions, and says so first."""

import json

import numpy as np
import pandas as pd
import pytest

import shell
from making import source
from slicewise import Between, InputError, Limit, Listed, Margin, OneOf, Rules, Settings, Upload

N = 1200
IDS = [f"s{at}" for at in range(N)]
LABELS = np.resize(["Bird", "cat", "dog", "cat"], N)
TRUTH = pd.DataFrame({"id": IDS, "label": LABELS})
METADATA = pd.DataFrame({"id": IDS, "site": np.resize(["north", "south", "south"], N)}).assign(
    speed=np.arange(N) % 200
)
QUICK = Settings(resamples=50)


@pytest.fixture
def correct(workspace):
    """The dataset "d", on which "new" misses one bird in three and "old" misses none."""
    misses = (LABELS == "Bird") & (np.arange(N) % 3 == 0)
    files = {"old": LABELS, "new": np.where(misses, "dog", LABELS)}
    checked = workspace.check(
        truth=source(TRUTH),
        metadata=source(METADATA),
        inferences={m: source(pd.DataFrame({"id": IDS, "pred": p})) for m, p in files.items()},
    )
    workspace.datasets.store(checked, "d")

    def correct(*, store=True, **parts):
        checked = workspace.check(dataset="d", **{p: source(f, p) for p, f in parts.items()})
        if store:
            workspace.datasets.store(checked)
        return checked

    return correct


def held_to(workspace, **rules):
    suite = workspace.suites.save("d", "All samples", rules=Rules(safeguards=False, **rules))
    runs = [workspace.runs.run(model, suite) for model in ("old", "new")]
    return lambda: workspace.compare(*runs, settings=QUICK)


def stored(workspace):
    return workspace.datasets.metadata("d")


@pytest.mark.parametrize("where", ["a file of its own", "the ground truth"])
def test_metadata_for_new_samples_leaves_that_of_the_old_ones(workspace, correct, where):
    before = stored(workspace)
    more = pd.DataFrame({"id": ["x"], "label": ["cat"], "site": ["east"], "speed": [7]})
    if where == "the ground truth":
        correct(truth=pd.concat([TRUTH, more]))
    else:
        correct(
            truth=pd.concat([TRUTH, more[["id", "label"]]]), metadata=more.drop(columns="label")
        )
    pd.testing.assert_frame_equal(stored(workspace).loc[IDS], before)
    assert stored(workspace).loc["x"].tolist() == ["cat", "east", 7]


@pytest.mark.parametrize(
    "content",
    [
        "id,site,speed\ns0,,0\ns1,west,\n",
        [{"id": "s0", "site": None}, {"id": "s1", "site": "west", "speed": None}],
        '{"id": "s0", "site": ""}\n{"id": "s1", "site": "west", "speed": NaN}\n',
        {"s0": {"site": None}, "s1": {"site": "west", "speed": None}},
    ],
    ids=["csv", "records", "lines", "by id"],
)
def test_an_empty_cell_clears_a_value_and_a_key_that_is_left_out_does_not(
    workspace, correct, content
):
    expected = stored(workspace).copy()
    expected.loc[["s0", "s1"], "site"], expected.loc["s1", "speed"] = [None, "west"], np.nan
    correct(metadata=content)
    pd.testing.assert_frame_equal(stored(workspace), expected)


def test_a_few_new_values_of_a_column_of_text_stay_as_written(workspace, correct):
    correct(metadata="id,firmware\ns0,1.1\ns1,1.10\ns2,2.0b\n")
    correct(metadata="id,firmware\ns3,1.20\n")
    assert stored(workspace)["firmware"].dropna().tolist() == ["1.1", "1.10", "2.0b", "1.20"]


def test_unknown_among_numbers_is_no_value_and_the_good_file_restores_it(workspace, correct):
    before, fast = stored(workspace), Between("speed", 100)
    checked = correct(metadata=METADATA.astype(str).replace({"speed": {"150": "unknown"}}))
    assert any("'unknown' is no value" in note for note in checked.files[0].notes)
    assert workspace.suites.count("d", fast) == 594
    assert workspace.suites.count("d", OneOf("speed", ["unknown"])) == 6
    correct(metadata="id,speed\ns0,unknown\ns1,NA\n")
    assert stored(workspace)["speed"].isna().sum() == 8
    correct(metadata=METADATA)
    pd.testing.assert_frame_equal(stored(workspace), before)


def test_other_text_among_measurements_is_refused_with_its_row(workspace, correct):
    with pytest.raises(InputError, match=r"row 3, column 'speed'.*'fast'.*holds numbers"):
        correct(metadata="id,speed\ns0,3\ns1,fast\n")
    assert workspace.datasets.get("d").version == 1


def test_a_word_in_a_range_blocks_a_pass_until_the_column_is_mended(workspace, correct):
    grades = pd.DataFrame({"id": IDS, "grade": np.arange(N) % 5})
    correct(metadata=grades)
    compare = held_to(workspace, margin=0.3, cases={"Good": Between("grade", 3)})
    correct(metadata="id,grade\ns3,n/a yet\n")
    assert compare().slices["samples"].tolist() == [479]
    assert compare().verdict.outcome == "undecided" and "'n/a yet'" in compare().verdict.reason
    correct(metadata=grades)
    assert compare().verdict.outcome == "pass"
    assert pd.api.types.is_numeric_dtype(stored(workspace)["grade"])


@pytest.mark.parametrize(
    "rules",
    [
        {"cases": {"Birds": OneOf("label", ["Bird"])}, "samples": "cases"},
        {
            "slice_by": ["label"],
            "margin": 0.5,
            "margins": [Margin("accuracy", 0.01, "label = Bird")],
        },
        {
            "slice_by": ["label"],
            "margin": 0.5,
            "limits": [Limit("accuracy", least=0.9, slice="label = Bird")],
        },
    ],
)
def test_a_respelt_class_keeps_its_rules(workspace, correct, rules):
    name = "Birds" if "samples" in rules else "All samples"
    suite = workspace.suites.save("d", name, rules=Rules(safeguards=False, **rules))
    runs = [workspace.runs.run(model, suite) for model in ("old", "new")]
    before = workspace.compare(*runs, settings=QUICK)
    correct(truth=TRUTH.replace("Bird", "bird"))
    after = workspace.compare(*runs, settings=QUICK)
    assert (after.verdict, after.samples) == (before.verdict, before.samples)
    assert after.verdict.outcome == "fail"


@pytest.mark.parametrize(
    "rules",
    [
        {"cases": {"North": OneOf("site", ["north"])}},
        {"must_pass": {"North": OneOf("site", ["north"])}},
        {"slice_by": ["site"], "margins": [Margin("accuracy", 0.01, "site = north")]},
    ],
)
def test_a_rule_that_a_correction_empties_blocks_a_pass(workspace, correct, rules):
    compare = held_to(workspace, margin=0.15, **rules)
    assert compare().verdict.outcome == "fail"
    correct(metadata=METADATA.assign(site="N"))
    assert compare().verdict.outcome == "undecided"
    assert [doubt.about for doubt in compare().doubts] == ["suite"]


def test_what_was_confirmed_of_a_test_case_lapses_with_a_correction(workspace, correct):
    compare = held_to(workspace, margin=0.5, cases={"X": OneOf("site", ["north", "nowhere"])})
    workspace.runs.confirm(compare().doubts[0], *workspace.runs.all())
    assert compare().verdict.outcome == "pass"
    reopened = type(workspace)(workspace.path)
    reopened.datasets.store(reopened.check(dataset="d", metadata=source(METADATA.assign(site="N"))))
    assert compare().verdict.outcome == "undecided"


def test_a_test_case_that_a_correction_breaks_blocks_a_pass_and_can_be_taken_out(workspace):
    def truth(shift, **attributes):
        box = {"category_id": 1, "bbox": [shift, 0, 20, 20], **attributes}
        return source(
            {
                "images": [{"id": at} for at in range(30)],
                "annotations": [{"id": at + 1, "image_id": at, **box} for at in range(30)],
                "categories": [{"id": 1, "name": "car"}],
            }
        )

    found = [
        {"image_id": at, "category_id": 1, "bbox": [0, 0, 20, 20], "score": 0.9} for at in range(30)
    ]
    files = {"a": source(found), "b": source(found)}
    workspace.datasets.store(workspace.check(truth=truth(0, depth=5), inferences=files), "d")
    listed = Listed(["0"], ["0: car at 0,0,20,20"])
    rules = Rules(cases={"Near": Between("object.depth", high=9)}, must_pass={"First": listed})
    suite = workspace.suites.save("d", "All samples", rules=rules)
    runs = [workspace.runs.run(model, suite) for model in files]
    assert workspace.compare(*runs).verdict.outcome == "pass"

    checked = workspace.check(dataset="d", truth=truth(1))
    assert [bool(case.fault) for case in workspace.correction(checked).cases] == [True, True]
    workspace.datasets.store(checked)
    again = [workspace.runs.repeat(run) for run in runs]
    assert [d.id for d in workspace.compare(*again).doubts] == [
        "suite:case=Near",
        "suite:case=First",
    ]
    workspace.suites.save("d", "All samples", rules=Rules())
    assert workspace.compare(*again).verdict.outcome == "pass"


def test_truth_under_another_name_corrects_the_stored_column(workspace, correct):
    correct(truth=TRUTH.replace("Bird", "cat").rename(columns={"label": "y_true"}))
    assert list(stored(workspace).columns) == ["label", "site", "speed"]
    assert workspace.suites.count("d", OneOf("label", ["cat"])) == 900


def test_metadata_cannot_change_the_labels_that_slices_go_by(workspace, correct):
    checked = correct(metadata="id,label,site\ns0,dog,west\n")
    assert stored(workspace).loc["s0", ["label", "site"]].tolist() == ["Bird", "west"]
    assert "give the file as ground truth" in checked.files[0].warnings[0]


def test_corrected_truth_keeps_the_positive_class_that_was_chosen(workspace):
    truth = pd.DataFrame({"id": range(4), "label": ["bad", "bad", "bad", "good"]})
    model = source(pd.DataFrame({"id": range(4), "pred": ["bad", "good", "good", "good"]}))
    checked = workspace.check(truth=Upload(source(truth), positive="bad"), inferences={"m": model})
    workspace.datasets.store(checked, "d")
    truth.loc[1, "label"] = "good"
    workspace.datasets.store(workspace.check(dataset="d", truth=source(truth)))
    metrics = workspace.runs.run("m", workspace.suites.get("d")).metrics
    assert (metrics["precision"], metrics["recall"]) == (1, 0.5)


def test_a_correction_says_first_what_it_changes(workspace, correct):
    cases = {"Birds": OneOf("label", ["Bird"]), "North": OneOf("site", ["north"])}
    held_to(workspace, margin=0.1, cases=cases | {"Still": Listed(["s2"])})
    truth = TRUTH.assign(label=np.where(np.arange(N) % 12 == 0, "dog", LABELS))[:-1]
    files = {"truth": truth, "metadata": "id,site,shift\ns1,,day\ns5,north,day\n"}
    correction = workspace.correction(correct(store=False, **files))
    assert correction.summary(with_verdicts=False) == [
        "It drops 1 sample, which the file lacks: 's1199'.",
        "The ground truth of 100 samples changes ('s0' from Bird to dog; 's12' from Bird to dog; "
        "'s24' from Bird to dog).",
        "Column 'site': 1 value changed and 1 value cleared ('s1' from south to nothing; 's5' "
        "from south to north).",
        "The column 'shift' is new.",
        "The test case 'Birds' goes from 300 to 200 samples.",
        "The test case 'North' goes from 400 to 401 samples.",
    ]
    (verdict,) = correction.verdicts
    assert (verdict.before, verdict.after, workspace.datasets.get("d").version) == (
        "fail",
        "pass",
        1,
    )
    correct(**files)
    assert workspace.compare(*workspace.runs.all()).verdict.reason == verdict.reason


@pytest.mark.long
def test_the_shell_shows_a_correction_and_stores_it_only_when_confirmed(
    workspace, correct, tmp_path
):
    held_to(workspace, cases={"North": OneOf("site", ["north"])})
    (tmp_path / "m.csv").write_text("id,site\ns0,\n")
    pd.DataFrame({"id": IDS, "pred": LABELS}).to_csv(tmp_path / "old.csv", index=False)
    command = ["evaluate", "old.csv", "--dataset", "d", "--metadata", "m.csv", "--save", "--json"]
    refused = shell.run(*command, cwd=tmp_path)
    assert (refused.returncode, workspace.datasets.get("d").version) == (2, 1)
    for words in ("1 value cleared", "from 400 to 399", "stays fail", "--replace"):
        assert words in " ".join(refused.stderr.split())
    done = json.loads(shell.run(*command, "--replace", cwd=tmp_path).stdout)
    assert "1 value cleared" in done["corrected"][0] and stored(workspace)["site"].isna().sum() == 1


def test_filling_in_values_takes_confirming_if_a_test_case_loses_samples(workspace, correct):
    correct(metadata="id,light\ns0,day\n")
    held_to(workspace, cases={"Not by day": OneOf("light", ["day"], negate=True)})
    for value, is_loss in (("dusk", False), ("day", True)):
        checked = correct(store=False, metadata=f"id,light\ns1,{value}\n")
        assert workspace.correction(checked).needs_confirming == is_loss
