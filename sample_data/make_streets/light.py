"""Weather and light: the sky, sun, lamps, headlights, haze, glare and rain.

Pictures are arrays of colour, row and column, with 1 for white.
"""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw
from scipy import ndimage

from slicewise.sample_data.make_streets.layout import CAMERA_HEIGHT, FOCAL, HEIGHT, WIDTH, Street
from slicewise.sample_data.make_streets.shapes import Pixels, Window

ROWS = np.arange(HEIGHT, dtype=np.float32)[:, None] + np.float32(0.5)
COLUMNS = np.arange(WIDTH, dtype=np.float32)[None, :] + np.float32(0.5)
# The colours of the zenith, of the horizon and haze, and of the light that falls everywhere.
PALETTES = {
    ("day", "clear"): ((84, 146, 218), (204, 224, 240), (268, 262, 250)),
    ("day", "rain"): ((116, 128, 144), (178, 186, 194), (204, 210, 220)),
    ("day", "fog"): ((190, 197, 205), (208, 212, 216), (226, 228, 232)),
    ("dusk", "clear"): ((62, 74, 138), (250, 172, 116), (196, 162, 156)),
    ("dusk", "rain"): ((62, 68, 98), (160, 136, 138), (150, 142, 162)),
    ("dusk", "fog"): ((132, 126, 148), (176, 154, 152), (168, 152, 158)),
    ("night", "clear"): ((8, 13, 34), (36, 44, 76), (58, 66, 94)),
    ("night", "rain"): ((14, 18, 32), (42, 48, 68), (56, 64, 88)),
    ("night", "fog"): ((34, 38, 52), (60, 63, 76), (60, 66, 88)),
}
LAMPS = {"day": 0.0, "dusk": 0.12, "night": 0.36}
HEADLIGHTS = {"day": 0.0, "dusk": 0.15, "night": 5.0}  # their strength at 8 metres


def tint(colour: ArrayLike) -> Pixels:
    return np.asarray(colour, np.float32).reshape(3, 1, 1) / np.float32(255)


def enlarge(plane: Pixels) -> Pixels:
    return np.asarray(Image.fromarray(plane).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))


def sky(street: Street, rng: np.random.Generator) -> Pixels:
    zenith, horizon, _ = map(tint, PALETTES[street.time_of_day, street.weather])
    height = np.clip(1 - ROWS / street.horizon, 0, 1) ** 0.75
    noise = sum(
        enlarge(rng.standard_normal((7 * n, 6 * n), np.float32)) / n**1.2 for n in (1, 3, 8)
    )
    clouds = np.clip(noise * 0.6 - 0.1, 0, 1) * height * (0.2 if street.weather == "fog" else 0.9)
    plain = horizon + (zenith - horizon) * height
    return np.asarray(plain + (horizon * 1.1 - plain) * clouds, np.float32)


def falling_on(street: Street, window: Window, z: Pixels, *, upright: bool) -> Pixels:
    """The light on the surfaces that the pixels of `window` show, at the depths `z`."""
    light = tint(PALETTES[street.time_of_day, street.weather][2])
    if street.time_of_day == "day":
        return light
    x = (COLUMNS[:, window[1]] - street.centre) * z / FOCAL
    y = CAMERA_HEIGHT - (ROWS[window[0]] - street.horizon) * z / FOCAL

    gap = street.lamp_gap
    along = (z - street.first_lamp + gap / 2) % gap - gap / 2
    across = np.abs(x + street.camera_x) - (street.kerb - 1.4)
    pools = LAMPS[street.time_of_day] / (1 + (along**2 + across**2) / 26 + y**2 / 30)

    # Dipped headlights fade with the square of distance, and little of them rises above the
    # waist. So they light the legs of someone close far more than the face.
    beam = HEADLIGHTS[street.time_of_day] * (8 / z) ** 2 / (1 + (x / (0.5 * z)) ** 4)
    beam = beam / (1 + (y / 1.0) ** 6) if upright else 0.6 * beam / (1 + beam + (x / 2.4) ** 2)
    return np.asarray(light + pools * tint((255, 206, 136)) + beam * tint((255, 248, 228)))


def through_haze(street: Street, colours: Pixels, cover: Pixels, z: Pixels) -> Pixels:
    clear = np.exp(-z / street.visibility)
    haze = tint(PALETTES[street.time_of_day, street.weather][1])
    return np.asarray(colours * clear + haze * (cover * (1 - clear)))


def glare(street: Street, glow: Pixels) -> Pixels:
    """The halo around lamps, which wet air makes stronger."""
    small = sum(glow[:, i::4, j::4] for i in range(4) for j in range(4)) / np.float32(16)
    wide = {"clear": 0.7, "rain": 1.0, "fog": 1.9}[street.weather]
    halo = 0.7 * ndimage.gaussian_filter(small, (0, 1, 1))
    halo += wide * ndimage.gaussian_filter(small, (0, 4, 4))
    strength = {"day": 0.3, "dusk": 0.7, "night": 1.0}[street.time_of_day]
    return np.stack([enlarge(plane * strength) for plane in halo])


def rain(street: Street, rng: np.random.Generator) -> Pixels:
    streaks = Image.new("L", (WIDTH * 2, HEIGHT * 2))
    pen, slant = ImageDraw.Draw(streaks), rng.uniform(-0.3, 0.3)
    for x, y, long in rng.uniform((0, -30, 18), (WIDTH * 2, HEIGHT * 2, 52), (260, 3)).tolist():
        pen.line((x, y, x + slant * long, y + long), int(long * 4.5))
    strength = 0.17 if street.time_of_day == "night" else 0.26
    return np.asarray(streaks.reduce(2), np.float32) * np.float32(strength / 255)
