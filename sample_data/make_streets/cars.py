"""Draw cars as stacks of rounded outlines, with windows, wheels and lamps."""

import numpy as np

from slicewise.sample_data.make_streets.layout import RoadUser, Street
from slicewise.sample_data.make_streets.shapes import TURN, Colour, Figure, Points, pick, shade

PAINT = [
    *[(228, 230, 232), (176, 182, 190), (58, 62, 72), (178, 44, 44), (44, 82, 152)],
    *[(110, 118, 128), (52, 108, 98), (222, 176, 56), (104, 150, 190)],
]
GLASS, TRIM = (58, 76, 94), (28, 29, 33)
HALF_WIDTH = 0.88
# Half the length, the heights of waist and roof, and where the cabin ends behind and in front.
BODIES = [
    (2.15, 0.92, 1.42, -1.6, 1.05),
    (1.9, 0.95, 1.48, -1.82, 0.95),
    (2.15, 1.06, 1.7, -2.05, 1),
]
# Where glass starts and ends along the cabin's right, front, left and back faces.
PANES = {
    2: [(0.04, 0.47), (0.53, 0.98)],
    5: [(0.0, 1.0)],
    8: [(0.02, 0.47), (0.53, 0.96)],
    11: [(0.02, 0.98)],
}


def car(street: Street, user: RoadUser, rng: np.random.Generator) -> Figure:
    figure = Figure(street, user.x, user.z, user.heading, scale=rng.uniform(0.96, 1.04))
    half, waist, roof, back, front = BODIES[rng.integers(len(BODIES))]
    colour = pick(PAINT, rng)
    axles = sorted((0.78 - half, half - 0.8), key=lambda z: -figure.depth((0, 0, z)))
    for axle in axles:
        for x in (-0.86, -0.79, -0.72, -0.65, 0.65, 0.72, 0.79, 0.86):
            figure.polygon(_disc(x, axle, 0.33), TRIM)
        for x in (-0.75, 0.75):
            figure.polygon(_end_panel(x, 0.11, 0, 0.5, axle), TRIM)

    for x in (-HALF_WIDTH, HALF_WIDTH):
        _mirror(figure, x, waist, colour)
    rings = [
        _ring(0.2, HALF_WIDTH - 0.05, 0.08 - half, half - 0.08),
        _ring(0.34, HALF_WIDTH, -half, half),
        _ring(0.56, HALF_WIDTH, -half, half),
        _ring(waist - 0.1, HALF_WIDTH - 0.01, 0.04 - half, half - 0.08),
        _ring(waist, HALF_WIDTH - 0.08, 0.14 - half, half - 0.5),
    ]
    _loft(figure, rings, [TRIM, shade(colour, 0.88), colour, colour])
    sill = _ring(waist, HALF_WIDTH - 0.08, back, front, corner=0.1)
    eaves = _ring(roof - 0.05, HALF_WIDTH - 0.24, back + 0.45, front - 0.7, corner=0.1)
    top = _ring(roof, HALF_WIDTH - 0.34, back + 0.65, front - 0.9, corner=0.1)
    _loft(figure, [sill, eaves, top], [colour, colour])
    _windows(figure, sill, eaves)

    for side in (-1, 1):
        x = side * HALF_WIDTH
        if figure.depth((x + side * 0.01, 0, 0)) < figure.depth((x, 0, 0)):
            _mirror(figure, x, waist, colour)
            for axle in axles:
                for radius, tone in ((0.33, TRIM), (0.2, (178, 182, 188)), (0.07, (84, 86, 92))):
                    figure.polygon(_disc(x, axle, radius), tone)
    oncoming = figure.depth((0, 0, 1)) < figure.depth((0, 0, 0))
    lit = not user.parked and (street.time_of_day != "day" or street.weather != "clear")
    _end(figure, half if oncoming else -half, waist, lit=lit)
    return figure


def _ring(y: float, wide: float, back: float, front: float, corner: float = 0.26) -> Points:
    """A rectangle with rounded corners: up the right side, then down the left."""
    cuts = [(corner, 0), (corner * 0.3, corner * 0.3), (0, corner)]
    right = [(wide - dx, y, back + dz) for dx, dz in cuts]
    right += [(wide - dx, y, front - dz) for dx, dz in cuts[::-1]]
    return np.array(right + [(-x, y, z) for x, y, z in right[::-1]])


def _faces(figure: Figure, lower: Points, upper: Points) -> list[tuple[int, Points, float]]:
    """The faces between two rings that the camera sees, with their number and brightness."""
    quads = np.stack([lower, np.roll(lower, -1, 0), np.roll(upper, -1, 0), upper], axis=1)
    seen = figure.from_camera(quads)
    normals = np.cross(seen[:, 3] - seen[:, 0], seen[:, 1] - seen[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    tones = 0.84 + normals @ np.array([0.14 * figure.street.sun, 0.3, -0.06])
    visible = np.flatnonzero((normals * seen[:, 0]).sum(axis=1) < 0)
    return [(int(i), quads[i], tones[i]) for i in visible]


def _loft(figure: Figure, rings: list[Points], colours: list[Colour]) -> None:
    figure.polygon(rings[-1], shade(colours[-1], 1.14))
    for lower, upper, colour in zip(rings[:-1], rings[1:], colours, strict=True):
        for _, quad, tone in _faces(figure, lower, upper):
            figure.polygon(quad, shade(colour, tone))


def _windows(figure: Figure, sill: Points, eaves: Points) -> None:
    for number, (a, b, c, d), tone in _faces(figure, sill, eaves):
        for start, end in PANES.get(number, []):
            for low, high, sheen in ((0.1, 0.93, 0.8), (0.55, 0.93, 1.0), (0.78, 0.93, 1.2)):
                corners = [(start, low), (end, low), (end, high), (start, high)]
                pane = [(a + (b - a) * u) * (1 - v) + (d + (c - d) * u) * v for u, v in corners]
                figure.polygon(pane, shade(GLASS, tone * sheen))


def _mirror(figure: Figure, x: float, waist: float, colour: Colour) -> None:
    ends = [(x * 0.96, waist + 0.05, 0.7), (x * 1.06, waist + 0.07, 0.7)]
    figure.rod(ends, (0.045, 0.055), shade(colour, 0.7))


def _disc(x: float, axle: float, radius: float) -> Points:
    ys, zs = 0.33 + radius * np.sin(TURN), axle + radius * np.cos(TURN)
    return np.column_stack([np.full_like(TURN, x), ys, zs])


def _end_panel(x: float, half: float, low: float, high: float, z: float) -> Points:
    cut = 0.03
    right = [(half - cut, low), (half, low + cut), (half, high - cut), (half - cut, high)]
    return np.array([(x + dx, y, z) for dx, y in right] + [(x - dx, y, z) for dx, y in right[::-1]])


def _end(figure: Figure, z: float, waist: float, *, lit: bool) -> None:
    """The front of the car if `z` is positive, or else its back."""
    if z > 0:
        figure.polygon(_end_panel(0, 0.34, waist - 0.33, waist - 0.17, z), TRIM)
        lamp = (255, 248, 222) if lit else (214, 222, 228)
    else:
        lamp = (255, 52, 40) if lit else (150, 28, 30)
    figure.polygon(_end_panel(0, 0.24, 0.41, 0.52, z), (226, 224, 208))
    for x in (-0.6, 0.6):
        figure.polygon(_end_panel(x, 0.19, waist - 0.31, waist - 0.13, z * 0.98), TRIM)
        figure.polygon(_end_panel(x, 0.17, waist - 0.29, waist - 0.15, z * 0.98), lamp, glows=lit)
