"""A mask has the values that Pillow gives it, whichever decoder reads it."""

import io

import numpy as np
import pytest
from PIL import Image

from slicewise import InputError, Source
from slicewise.core.readers.masks.decoding import read_mask


def saved(image, kind="png", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def read(data):
    return read_mask(Source.of_files("masks", {"a.png": data}).folder, "a.png")


def drawn(mode, classes, side=37):
    rng = np.random.default_rng(classes)
    image = Image.fromarray(rng.integers(classes, size=(side, side + 2), dtype=np.uint8))
    if mode == "P":
        image.putpalette(rng.integers(256, size=3 * classes).tolist())
    return image


@pytest.mark.parametrize("mode", ["L", "P"])
@pytest.mark.parametrize(("classes", "side"), [(2, 37), (11, 1), (40, 37), (256, 300)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"transparency": 1},
        {"optimize": True, "dpi": (72, 72)},
        {"kind": "tiff"},
        {"kind": "bmp"},
    ],
    ids=str,
)
def test_values_and_colours_are_pillows(mode, classes, side, options, capfd):
    data = saved(drawn(mode, classes, side), **options)
    runs, colours = read(data)
    wanted = Image.open(io.BytesIO(data))
    assert np.array_equal(runs.painted(runs.values), np.asarray(wanted))
    if wanted.mode == "P":
        listed = np.reshape(wanted.getpalette(), (-1, 3)) @ [1 << 16, 1 << 8, 1]
        assert colours.tolist() == listed[runs.values].tolist()
    assert (colours is None) == (wanted.mode == "L") and capfd.readouterr().err == ""


@pytest.mark.parametrize("mode", ["L", "P"])
def test_a_damaged_png_is_refused_or_read_as_it_was(mode):
    image, rng, refused = drawn(mode, 40), np.random.default_rng(0), 0
    whole = saved(image)
    for place in rng.integers(8, len(whole), 150).tolist():
        for data in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 85]) + whole[place + 1 :],
        ):
            try:
                runs, _ = read(data)
            except InputError as error:
                refused += "It is damaged" in str(error)
            else:
                assert np.array_equal(runs.painted(runs.values), np.asarray(image))
    assert refused > 280
