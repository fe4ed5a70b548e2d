"""The gallery's pictures: each mark lands where its object is."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from labelled import jpeg
from making import check, zipped
from shapes import outline
from slicewise import Settings, Workspace, workflow
from slicewise.charts.drawing import Photo, window_on
from slicewise.charts.panels import THUMBNAIL, Painter
from slicewise.charts.sample_parts import Panel
from slicewise.core.analysis.gallery.items import gallery_of
from slicewise.core.model.python_objects import annotations_by_part, parts_of
from slicewise.core.readers.images.locators import Locators
from slicewise.sdk.serialization import encode
from slicewise.workflow import annotation

BOX = [120, 40, 40, 40]
SHAPES = {
    "boxes": {"bbox": BOX},
    "masks": {"segmentation": [outline(BOX)]},
    "keypoints": {"bbox": BOX, "keypoints": [130, 50, 2, 150, 70, 2]},
}


def painted(shape, photo):
    """The baseline finds the one object, and the candidate nothing."""
    located = {"image_id": 1, "category_id": 1, **SHAPES[shape]}
    truth = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}],
        "categories": [{"id": 1, "name": "a", "sigmas": [0.1, 0.1], "skeleton": [[1, 2]]}],
        "annotations": [located],
    }
    checked = check([located | {"score": 0.9}], [], truth=truth, images=zipped({"a.jpg": photo}))
    gallery = gallery_of(Workspace().compare_files(checked, settings=Settings(resamples=20)), None)
    locators = Locators(gallery.dataset, checked.accepted().images, ())
    return Painter(gallery, locators, ["#ff0000", "#0000ff"]), gallery.items


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data))).astype(int)


def where(image, channel):
    """The corners around the pixels in which one colour stands out."""
    rows, columns = np.nonzero(image[..., channel] - np.delete(image, channel, 2).max(axis=2) > 60)
    return [columns.min(), rows.min(), columns.max(), rows.max()] if len(rows) else None


GREY = jpeg(None, picture=Image.new("RGB", (200, 100), "grey"))


@pytest.mark.parametrize("shape", SHAPES)
def test_truth_and_each_model_are_drawn_in_their_places(shape):
    painter, items = painted(shape, GREY)
    truth, old, new = map(pixels, painter.detail(items.iloc[0], zoomed=False).jpegs)
    left, top, right, bottom = np.array([120, 40, 160, 80]) * 3.2
    assert truth.shape == (320, 640, 3)
    assert where(truth, 1)[2:] == pytest.approx([right, bottom], abs=4)
    assert where(old, 0)[:2] == pytest.approx([left, top], abs=4)
    assert where(new, 2) is None and where(new, 1) == pytest.approx(
        [left, top, right, bottom], abs=4
    )
    filled = where(old[188:196, 444:452], 0) is not None
    assert filled == (shape != "boxes")  # a mask, or a bone, covers the middle


def test_the_detail_zooms_to_the_object():
    painter, items = painted("boxes", GREY)
    left, _, right, _ = where(pixels(painter.detail(items.iloc[0], zoomed=True).jpegs[2]), 1)
    assert right - left > 300 and (left + right) / 2 == pytest.approx(320, abs=4)


def test_a_damaged_image_leaves_the_boxes_and_the_reason():
    painter, items = painted("boxes", b"no picture")
    (thumbnail,) = painter.thumbnails(items)
    image = pixels(thumbnail.jpegs[0])
    assert "damaged" in thumbnail.remark and image.shape[1::-1] == THUMBNAIL
    assert where(image[40:, :238], 0) and not where(image[40:, 242:], 0)


@pytest.mark.parametrize(
    "box", [(0, 0, 0, 0), (190, 90, 50, 50), (0, 0, 200, 100), (-1e8, 5, 1e9, 1)]
)
def test_any_box_has_a_window_no_larger_than_its_photo_needs(box):
    *_, width, height = window_on(Photo(image=None, size=(200, 100)), box, 1)
    assert 25 <= width == height <= 200


def test_each_kind_of_annotation_is_drawn_on_its_own_part_where_it_belongs(workspace, tmp_path):
    Image.new("RGB", (100, 100)).save(tmp_path / "black.png")
    Image.fromarray(np.pad(np.full((20, 20), 2, np.uint8), (70, 10))).save(tmp_path / "mask.png")
    workspace.images.mirror(str(tmp_path), tmp_path)
    black = workflow.Image(str(tmp_path / "black.png"))
    parts = parts_of(encode(workflow.ImagePair(black, black)))
    on_a = [annotation.Polygon([(10, 10), (50, 10), (10, 50)]), annotation.Keypoints([(80, 20)])]
    on_b = [
        annotation.Polyline([(10, 10), (50, 10), (10, 50)]),
        annotation.BitmapMask(str(tmp_path / "mask.png")),
    ]
    locators = workspace._storage.locators(
        check(pd.DataFrame({"label": [1], "prediction": [1]})).accepted().dataset
    )
    a, b = (
        np.asarray(Panel(locators, part, 100).drawn([(own, "#ffffff")], (100, 100)).image)[..., 0]
        > 0
        for part, own in zip(
            parts, annotations_by_part(encode({"a": on_a, "b": {"deep": on_b}}), parts), strict=True
        )
    )
    # The top edge, the edge that closes a polygon, the keypoint, the mask, and nothing.
    places = [10, 30, 20, 80, 50], [30, 10, 80, 80, 50]
    assert a[places].tolist() == [True, True, True, False, False]
    assert b[places].tolist() == [True, False, False, True, False]
