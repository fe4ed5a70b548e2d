"""A file of detections speaks for every image, so its parts need care."""

import shutil

import pytest

from labelled import as_images, as_yolo, on_disk
from making import check, evaluate, source, zipped
from scenes import plain_scene
from slicewise import SlicewiseError, Upload

TRUTH, RESULTS = plain_scene()
PARTS = [[r for r in RESULTS if r["image_id"] % 3 == part] for part in range(3)]


@pytest.fixture
def add(workspace):
    workspace.datasets.store(check(truth=TRUTH), "d")

    def add(*parts, replace=False, **options):
        files = [Upload(source(part), **options) for part in parts]
        checked = workspace.check(dataset="d", inferences={"m": files})
        workspace.datasets.store(checked, replace=replace)
        return workspace.runs.run("m", workspace.suites.get("d"))

    return add


def whole(results=RESULTS):
    return evaluate(results, truth=TRUTH).values


def test_parts_given_together_are_one_run(add):
    assert add(*PARTS).metrics == whole()


def test_parts_given_in_turn_add_up_and_sending_one_again_changes_nothing(add):
    assert add(PARTS[0], partial=True).missing > 0
    add(PARTS[1])
    run = add(PARTS[2])
    assert (run.missing, run.metrics) == (0, whole())
    assert add(PARTS[1]) == run


def test_parts_that_disagree_on_an_image_are_refused(add):
    with pytest.raises(SlicewiseError, match="Give each sample in one part alone"):
        add(RESULTS[::2], RESULTS[1::2])


def test_a_file_with_fewer_detections_is_a_correction(add):
    add(RESULTS)
    with pytest.raises(SlicewiseError, match="would replace"):
        add(PARTS[0])
    assert add(PARTS[0], replace=True).metrics == whole(PARTS[0])
    assert add(PARTS[1], replace=True).metrics == whole(PARTS[1])


def test_images_added_later_give_stored_fractions_their_sizes(workspace):
    labels, found = (zipped(as_yolo(TRUTH, boxes)) for boxes in (TRUTH["annotations"], RESULTS))
    workspace.datasets.store(check(found, truth=labels), "d")
    before = workspace.runs.run("model", workspace.suites.get("d"))
    workspace.datasets.store(workspace.check(dataset="d", images=source(zipped(as_images(TRUTH)))))
    assert before.metrics["AP_small"] is None
    assert workspace.runs.repeat(before).metrics == pytest.approx(whole())
    assert len(workspace.check(dataset="d").accepted().images.names) == len(TRUTH["images"])


def test_a_folder_is_stored_once_and_its_images_stay_where_they_are(workspace, tmp_path):
    folder = on_disk(tmp_path / "set", as_yolo(TRUTH, TRUTH["annotations"]) | as_images(TRUTH))
    for _ in range(2):
        workspace.datasets.store(check(truth=folder))
    (kept,) = workspace.path.glob("files/*/*")
    assert [(d.name, d.version) for d in workspace.datasets.all()] == [("set", 1)]
    assert b"JFIF" not in kept.read_bytes()
    shutil.rmtree(folder)
    checked = workspace.check(
        dataset="set", inferences={"m": Upload(source(RESULTS), class_shift=-1)}
    )
    assert workspace.evaluate_files(checked).values == pytest.approx(whole())
