import pytest
from PIL import Image, ImageColor

from labelled import jpeg
from making import check, zipped
from slicewise.charts.import_preview import pictures
from slicewise.charts.photos import TRUTH_COLOUR

RED, BLUE = (255, 0, 0), (0, 0, 255)


def drawn(*models, **files):
    (picture,) = pictures(check(*models, **files).accepted(), "model" if models else None, "red")
    return picture


def test_boxes_in_fractions_and_in_pixels_land_in_their_places():
    found = "image,class,score,x,y,w,h\na,0,0.9,160,40,120,80\n"
    labels = zipped({"a.txt": "0 0.25 0.5 0.25 0.5", "a.jpg": jpeg((320, 160))})
    image = drawn(found, truth=labels).image
    assert image.size == (640, 320)
    assert (image.getpixel((81, 160)), image.getpixel((321, 160))) == (
        ImageColor.getrgb(TRUTH_COLOUR),
        RED,
    )


@pytest.mark.parametrize(
    ("labelled_as", "size", "blue_at"),
    [((40, 80), (320, 640), (160, 9)), ((80, 40), (640, 320), (9, 160))],
)
def test_a_rotated_photo_is_shown_as_it_was_labelled(labelled_as, size, blue_at):
    stored = Image.new("RGB", (80, 40), "white")
    stored.paste(BLUE, (0, 0, 16, 40))
    sides = dict(zip(("width", "height"), labelled_as, strict=True))
    truth = {"images": [{"id": 1, "file_name": "a.jpg", **sides}], "annotations": []}
    image = drawn(
        truth=truth, images=zipped({"a.jpg": jpeg(None, orientation=6, picture=stored)})
    ).image
    assert image.size == size and image.getpixel(blue_at) == pytest.approx(BLUE, abs=8)


def test_a_damaged_image_leaves_the_boxes_and_the_reason():
    picture = drawn(truth=zipped({"a.txt": "0 .5 .5 .5 .5", "a.jpg": jpeg((90, 90))[:-40]}))
    assert "damaged" in picture.remark
    assert picture.image.getpixel((161, 320)) == ImageColor.getrgb(TRUTH_COLOUR)


def test_a_classifiers_images_are_shown_with_their_labels():
    picture = drawn(truth="file,label\na.jpg,cat\n", images=zipped({"x/a.jpg": jpeg((9, 9))}))
    assert (picture.sample, picture.remark) == ("a.jpg", "cat")
