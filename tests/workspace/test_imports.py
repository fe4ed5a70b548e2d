import pytest

from making import check, source
from slicewise import InputError, SlicewiseError, Upload

TRUTH = "id,label\na,cat\nb,dog\nc,cat\nd,dog\n"


@pytest.fixture
def add(workspace):
    workspace.datasets.store(check(truth=TRUTH), "d")

    def add(inferences=None, *, replace=False, **files):
        checked = workspace.check(
            dataset="d",
            inferences=inferences and {"m": source(inferences)},
            **{part: source(content) for part, content in files.items()},
        )
        return workspace.datasets.store(checked, replace=replace)

    return add


def run(workspace):
    return workspace.runs.run("m", workspace.suites.get("d"))


def stored_files(workspace):
    return sorted(path for path in workspace.path.glob("files/*/*"))


def test_checking_stores_nothing_and_lists_what_did_not_match(workspace):
    _, file = check("id,pred\na,cat\nb,cat\nc,cat\nz,cat\n", truth=TRUTH).files
    assert file.summary == "3 of 4 matched"
    assert file.unmatched["id"].tolist() == ["d", "z"]
    assert not workspace.path.exists()


def test_bad_input_stores_nothing(workspace, add):
    before = stored_files(workspace)
    with pytest.raises(InputError):
        add("id,pred,conf\na,cat,high\n", metadata="id,site\na,x\n")
    assert (workspace.models.all(), workspace.datasets.get("d").version) == ([], 1)
    assert stored_files(workspace) == before


def test_inferences_arrive_in_parts(workspace, add):
    add("id,pred\na,cat\nb,cat\n")
    first = run(workspace)
    add("id,pred\nc,cat\nd,dog\n")
    second = run(workspace)
    assert (first.missing, first.metrics["accuracy"]) == (2, 0.5)
    assert (second.missing, second.metrics["accuracy"]) == (0, 0.75)


def test_parts_in_different_forms_are_refused(workspace, add):
    add("id,pred\na,cat\n")
    with pytest.raises(SlicewiseError, match="same form"):
        add("id,p_cat,p_dog\nb,0.1,0.9\n")
    assert len(workspace.models.uploads()) == 1


def test_a_correction_needs_confirming_and_leaves_earlier_runs(workspace, add):
    add("id,pred\na,cat\nb,cat\nc,cat\nd,cat\n")
    before, files = run(workspace), stored_files(workspace)
    with pytest.raises(SlicewiseError, match="would replace 1 inference of 'm'"):
        add("id,pred\nb,dog\n")
    assert run(workspace) == before and stored_files(workspace) == files
    add("id,pred\nb,dog\n", replace=True)
    assert [workspace.evaluate(r).values["accuracy"] for r in (before, run(workspace))] == [
        0.5,
        0.75,
    ]


def test_the_same_bytes_twice_make_no_duplicate(workspace, add):
    for _ in range(2):
        add("id,pred\na,cat\n", truth=TRUTH)
        workspace.datasets.store(check(truth=TRUTH))
    assert [dataset.version for dataset in workspace.datasets.all()] == [1]
    assert (len(workspace.models.uploads()), len(stored_files(workspace))) == (1, 2)


def test_corrected_truth_is_a_new_version_that_keeps_metadata_and_inferences(workspace, add):
    add("id,pred\na,cat\nb,cat\nc,cat\nd,dog\n", metadata="id,site\na,x\nb,y\n")
    before = run(workspace)
    assert add(truth=TRUTH.replace("b,dog", "b,cat")).dataset.version == 3
    after = run(workspace)
    assert (before.metrics["accuracy"], after.metrics["accuracy"]) == (0.75, 1)
    assert workspace.datasets.metadata("d")["site"].dropna().to_dict() == {"a": "x", "b": "y"}
    assert workspace.compare(before, after).flips.fixed == 0  # both are scored on the new truth


def test_a_name_that_other_data_holds_is_refused_or_numbered(workspace, add):
    other = check(truth="id,label\nq,owl\nr,cat\n")
    with pytest.raises(SlicewiseError, match="with other contents"):
        workspace.datasets.store(other, "d")
    assert workspace.datasets.store(other, "d", renumber=True).dataset.name == "d (2)"


def test_corrected_truth_must_keep_the_meaning_of_the_ids(workspace, add):
    with pytest.raises(InputError, match="None of its ids"):
        add(truth="id,label\nx,cat\n")
    with pytest.raises(InputError, match="cannot be paired"):
        add(truth="label\ncat\ndog\ncat\ndog\n")
    checked = workspace.check(dataset="d", truth=source("id,label\na,cat\nz,cat\n"))
    assert workspace.datasets.corrects(checked)
    assert "adds 1 sample to the stored ground truth, and drops 3" in checked.files[0].warnings[0]


def test_corrected_truth_makes_the_last_runs_again(workspace, add):
    add("id,pred\na,cat\nb,cat\nc,cat\nd,dog\n")
    workspace.runs.run("m", workspace.suites.get("d"), slice_by=["label"])
    assert workspace.runs.outdated("d") == []
    add(truth=TRUTH.replace("b,dog", "b,cat"))
    (again,) = map(workspace.runs.repeat, workspace.runs.outdated("d"))
    assert (again.dataset_version, again.slice_by, again.metrics["accuracy"]) == (
        2,
        (("label",),),
        1,
    )
    assert workspace.runs.outdated("d") == []


def test_a_correction_is_remembered_for_the_next_file_like_it(workspace, add):
    def checked(content, **options):
        return workspace.check(dataset="d", inferences={"m": Upload(source(content), **options)})

    options = {"columns": {"prediction": "says"}, "class_map": {"0": "cat", "1": "dog"}}
    workspace.datasets.store(checked("id,says\na,0\n", **options))
    offer = workspace.datasets.remembered(checked("says,id\n1,b\n").files[0])
    assert offer.corrections == options
    accepted = workspace.check(dataset="d", inferences={"next": offer})
    assert accepted.files[0].classes == {"1": "dog"}
    assert workspace.datasets.remembered(accepted.files[0]) is None
    assert workspace.datasets.remembered(checked("id,other\na,0\n").files[0]) is None
