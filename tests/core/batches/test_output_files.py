"""The differences between two versions of an output file."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageChops

from slicewise import SlicewiseError
from slicewise.charts.output_images import Window, as_shown, difference_map, wiped
from slicewise.core.batches.file_differences import (
    PixelDifference,
    table_difference,
    text_difference,
)
from slicewise.core.readers.images.image_files import values_in


def read(image, form="PNG"):
    image.save(buffer := io.BytesIO(), form)
    return values_in(buffer)


def test_the_difference_equals_pillows():
    rng = np.random.default_rng(0)
    old, new = (
        Image.fromarray(rng.integers(256, size=(9, 7, 3), dtype=np.uint8)) for _ in range(2)
    )
    gaps = PixelDifference.of(read(old), read(new)).gaps
    assert (gaps == np.asarray(ImageChops.difference(old, new)).max(axis=2)).all()
    assert (
        PixelDifference.of(read(grey := old.convert("L")), read(grey.convert("RGBA"))).changed == 0
    )
    with pytest.raises(SlicewiseError, match="7 by 9 and 9 by 7"):
        PixelDifference.of(read(old), read(old.rotate(90, expand=True)))


@pytest.mark.parametrize(("kind", "form"), [(np.uint16, "PNG"), (np.float32, "TIFF")])
def test_one_step_in_one_pixel_of_a_large_deep_image_shows(kind, form):
    old = np.full((1500, 2400), 40_000, dtype=kind)
    new = old.copy()
    new[301, 1801] += 1
    difference = PixelDifference.of(*(read(Image.fromarray(each), form) for each in (old, new)))
    assert (difference.changed, difference.largest) == (1, 1)
    assert difference.centre == pytest.approx((0.75, 0.2), abs=0.002)
    assert np.asarray(difference_map(difference, Window())).max() > 200


def test_the_wipe_has_the_reference_on_the_left_and_the_zoom_stays_inside():
    old, new = np.zeros((8, 8, 1), np.uint8), np.full((8, 8, 1), 200, np.uint8)
    new[7, 7] = 90
    pixels = np.asarray(wiped(*as_shown([old, new], Window(4, (1, 1))), 0.25))[..., 0]
    assert (pixels[-1, 0], pixels[0, -1], pixels[-1, -1]) == (0, 200, 90)


def test_a_long_text_is_compared_from_its_first_change():
    lines = [str(n) for n in range(50_000)]
    found = text_difference("\n".join(lines), "\n".join([*lines[:40_000], "x", *lines[40_001:]]))
    assert "-40000\n+x" in found and "from line 39,998" in found


def test_cells_are_paired_by_row_and_column_name():
    old, new = (
        pd.DataFrame({"a": ["1"], "b": ["2"]}),
        pd.DataFrame({"b": ["2", "5"], "a": ["9", "4"]}),
    )
    assert table_difference(old, new).to_numpy().tolist() == [
        [1, "a", "1", "9"],
        [2, "a", "(absent)", "4"],
        [2, "b", "(absent)", "5"],
    ]
