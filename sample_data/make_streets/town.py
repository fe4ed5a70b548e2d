"""Draw what surrounds the road users: the road, buildings, trees and street lamps."""

import numpy as np

from slicewise.sample_data.make_streets.layout import PAVEMENT, Street
from slicewise.sample_data.make_streets.shapes import Colour, Figure, pick, shade

WALLS = [
    *[(204, 184, 158), (172, 112, 92), (216, 208, 194), (156, 164, 172), (198, 160, 122)],
    *[(150, 104, 90), (176, 188, 178), (222, 198, 160)],
]
SHOPS = [(56, 92, 88), (134, 58, 54), (58, 76, 112), (74, 72, 76), (176, 134, 70)]
LEAVES = [(78, 122, 66), (96, 134, 64), (66, 110, 74), (128, 138, 62)]
LAMPLIGHT = [(226, 184, 112), (204, 156, 92), (214, 196, 152)]
NEAREST, FARTHEST = 3.0, 150.0
STOREY = 3.2


def road(street: Street, rng: np.random.Generator) -> Figure:
    figure = Figure(street)

    def patch(x: float, half: float, colour: Colour, z: float = NEAREST, long: float = 900) -> None:
        corners = [(-half, 0), (half, 0), (half, long), (-half, long)]
        figure.polygon([(x + dx, 0, z + dz) for dx, dz in corners], colour)

    wet = 0.78 if street.weather == "rain" else 1.0
    asphalt = shade((104, 106, 112), wet * rng.uniform(0.88, 1.1))
    paving, white = shade((172, 166, 158), wet * rng.uniform(0.92, 1.06)), (214, 214, 208)
    patch(0, 700, (104, 128, 84))
    patch(0, street.kerb + PAVEMENT + 1.5, paving)
    for z in np.arange(NEAREST, 24, 1.5):
        patch(0, street.kerb + PAVEMENT, shade(paving, 0.93), float(z), 0.04)
    patch(0, street.kerb + 0.3, shade(paving, 1.14))
    patch(0, street.kerb + 0.06, shade(asphalt, 0.72))
    patch(0, street.kerb - 0.16, asphalt)
    for x in (-2.5, -1.0, 1.0, 2.5):  # where tyres have worn it
        patch(x, 0.3, shade(asphalt, 0.97))
    for side in (-1, 1):
        patch(side * (street.kerb - 2.15), 0.045, shade(white, 0.88))
    for z in np.arange(NEAREST + rng.uniform(0, 4), FARTHEST, 7):
        patch(0, 0.07, white, float(z), 3)
    if street.crossing:
        patch(0, street.kerb - 0.16, asphalt, street.crossing - 2.2, 4.4)
        for x in np.linspace(0.7 - street.kerb, street.kerb - 0.7, 10):
            patch(float(x), 0.27, shade(white, 0.92), street.crossing - 1.4, 2.8)
    return figure


def skyline(street: Street, rng: np.random.Generator) -> Figure:
    figure = Figure(street, z=260)
    for x in range(-170, 170, 13):
        right, high = x + rng.uniform(10, 18), rng.uniform(10, 44)
        outline = [(x, 0, 0), (right, 0, 0), (right, high, 0), (x, high, 0)]
        figure.polygon(outline, shade((132, 146, 166), rng.uniform(0.85, 1.1)))
    return figure


def buildings(street: Street, rng: np.random.Generator) -> list[Figure]:
    figures = []
    for side in (-1, 1):
        z = rng.uniform(8, 12)
        while z < FARTHEST:
            length = rng.uniform(9, 16) * (1 + z / 90)
            if rng.random() < 0.86:
                x = side * (street.kerb + PAVEMENT + rng.uniform(0, 1.2))
                figures.append(_building(Figure(street, x, z, length=length), side, rng))
            z += length
    return figures


def _building(figure: Figure, side: int, rng: np.random.Generator) -> Figure:
    street, length = figure.street, figure.length
    storeys = int(rng.choice([2, 2, 3, 3, 4]))
    high = storeys * STOREY + 0.9
    wall, shop = pick(WALLS, rng), pick(SHOPS, rng)
    share_lit = {"day": 0, "dusk": 0.25, "night": 0.36}[street.time_of_day]

    def panel(
        on_street: bool, span: tuple[float, float], low: float, top: float, colour: Colour
    ) -> None:
        corners = [(span[0], low), (span[1], low), (span[1], top), (span[0], top)]
        points = [(0, y, u) if on_street else (side * u, y, 0) for u, y in corners]
        if colour in LAMPLIGHT:
            figure.polygon(points, shade(colour, 0.62 if low < 1 else 0.85), glows=True)
        else:
            tone = (0.76 if side == street.sun else 1.03) if on_street else 0.9
            figure.polygon(points, shade(colour, tone))

    for on_street, long in ((False, 14.0), (True, length)):
        panel(on_street, (0, long), 0, high, wall)
        panel(on_street, (0, long), high - 0.4, high, shade(wall, 1.13))
        panel(on_street, (0, long), 0, 0.4, shade(wall, 0.74))
        if on_street:
            panel(on_street, (0.4, long - 0.4), 2.75, 3.35, shop)
        bays = int(long / (3.3 + figure.z / 50))
        for middle in ((np.arange(bays) + 0.5) * long / bays).tolist():
            for storey in range(0 if on_street else 1, storeys):
                lit = rng.random() < share_lit
                glass = LAMPLIGHT[rng.integers(3)] if lit else shade((104, 126, 146), 0.9)
                low = storey * STOREY + (1.05 if storey else rng.choice([0.1, 0.7, 0.7]))
                half, top = (0.62 if storey else 1.1), storey * STOREY + 2.55
                panel(on_street, (middle - half, middle + half), low, top, glass)
                if storey and figure.z < 40:
                    ledge = middle - half - 0.1, middle + half + 0.1
                    panel(on_street, ledge, low - 0.13, low, shade(wall, 1.15))
    return figure


def lamps(street: Street) -> list[Figure]:
    return [_lamp(Figure(street, x, z), side) for side, x, z in _lamp_posts(street)]


def trees(street: Street, rng: np.random.Generator) -> list[Figure]:
    leaves, leafy = pick(LEAVES, rng), rng.uniform(0.3, 0.95)
    figures = []
    for _, x, z in _lamp_posts(street):
        if rng.random() < leafy:
            spot = z + street.lamp_gap * rng.uniform(0.3, 0.7)
            tree = Figure(street, x, spot, scale=rng.uniform(0.85, 1.2))
            figures.append(_tree(tree, leaves, rng))
    return figures


def _lamp_posts(street: Street) -> list[tuple[int, float, float]]:
    spots = np.arange(street.first_lamp, 110, street.lamp_gap).tolist()
    return [(side, side * (street.kerb + 0.55), z) for side in (-1, 1) for z in spots]


def _lamp(figure: Figure, side: int) -> Figure:
    joints = [(0, 0, 0), (0, 5.6, 0), (-side * 0.35, 6.1, 0), (-side * 1.2, 6.25, 0)]
    figure.limb(joints, [0.075, 0.05, 0.04, 0.04], (84, 90, 98))
    lit = figure.street.time_of_day != "day"
    head = [(-side * 1.15, 6.17, 0), (-side * 1.6, 6.17, 0)]
    figure.rod(head, (0.1, 0.12), (255, 234, 180) if lit else (190, 194, 198), glows=lit)
    return figure


def _tree(figure: Figure, leaves: Colour, rng: np.random.Generator) -> Figure:
    figure.limb([(0, 0.1, 0), (rng.normal(0, 0.08), 3.8, 0)], [0.15, 0.1], (104, 82, 64))
    for tone, spread, radius in ((0.7, 1.25, 0.72), (0.88, 1.05, 0.55), (1.08, 0.8, 0.4)):
        for angle in np.arange(0, 2 * np.pi, 0.55):
            reach = spread * rng.uniform(0.25, 1.0)
            x = reach * np.cos(angle) + figure.street.sun * (tone - 0.7)
            y = 4.5 + 1.15 * reach * np.sin(angle) + (tone - 0.7) * 1.2
            figure.ball((x, y, 0), radius * rng.uniform(0.85, 1.2), shade(leaves, tone))
    return figure
