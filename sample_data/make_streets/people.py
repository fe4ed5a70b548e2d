"""Draw pedestrians and cyclists from posed skeletons."""

from math import cos, pi, sin

import numpy as np

from slicewise.sample_data.make_streets.layout import RoadUser, Street
from slicewise.sample_data.make_streets.shapes import TURN, Colour, Figure, Points, pick, shade

SKIN = [(236, 196, 168), (214, 165, 128), (172, 120, 86), (118, 80, 58)]
HAIR = [(38, 30, 28), (78, 52, 36), (150, 108, 60), (196, 168, 110), (170, 170, 172)]
TOPS = [
    *[(196, 62, 56), (52, 98, 168), (226, 178, 62), (62, 132, 104), (222, 220, 212)],
    *[(66, 72, 92), (178, 138, 98), (132, 82, 142), (226, 122, 58), (96, 160, 190)],
]
TROUSERS = [(58, 78, 118), (54, 56, 66), (148, 130, 100), (86, 108, 146), (98, 98, 104)]
RUBBER = (30, 30, 34)


def pedestrian(street: Street, user: RoadUser, rng: np.random.Generator) -> Figure:
    figure = Figure(street, user.x, user.z, user.heading, scale=rng.uniform(0.92, 1.06))
    stride = rng.uniform(0.1, 0.42) * rng.choice([-1, 1])
    hip = np.array([0, 0.07 + 0.86 * cos(stride * 0.9), 0])
    neck = hip + np.array([0, 0.54, 0.03])
    legs, arms = [], []
    for side in (-1, 1):
        swing = stride * side
        knee_bend = 0.12 if swing > 0 else -swing * 0.9
        legs.append(_hang(hip, side * 0.085, 0.43, [swing + 0.08, swing + 0.08 - knee_bend]))
        shoulder = neck - np.array([0, 0.05, 0])
        arms.append(_hang(shoulder, side * 0.195, 0.28, [-swing, 0.35 - swing]))
    _body(figure, legs, arms, hip, neck, rng)
    return figure


def cyclist(street: Street, user: RoadUser, rng: np.random.Generator) -> Figure:
    figure = Figure(street, user.x, user.z, user.heading, scale=rng.uniform(0.96, 1.05))
    hip = np.array([0, 1.0, -0.24])
    lean, crank = rng.uniform(0.3, 0.7), rng.uniform(0, 2 * pi)
    neck = hip + 0.54 * np.array([0, cos(lean), sin(lean)])
    legs, arms = [], []
    for side in (-1, 1):
        out = np.array([side, 0, 0])
        pedal = np.array([0, 0.38 + 0.16 * side * sin(crank), -0.1 + 0.16 * side * cos(crank)])
        down = pedal - hip
        reach = float(np.linalg.norm(down))
        forward = np.array([0, down[2], -down[1]]) / reach
        knee = hip + down / 2 + forward * (0.44**2 - reach**2 / 4) ** 0.5
        legs.append(np.array([hip + out * 0.09, knee + out * 0.15, pedal + out * 0.13]))
        grip = np.array([side * 0.27, 1.04, 0.38])
        shoulder = neck + np.array([side * 0.19, -0.05, 0])
        elbow = (shoulder + grip) / 2 + np.array([side * 0.04, -0.04, -0.03])
        arms.append(np.array([shoulder, elbow, grip]))
    _body(figure, legs, arms, hip, neck, rng, riding=True)
    if street.time_of_day != "day" and abs(cos(user.heading)) > 0.5:
        if cos(user.heading) > 0:
            figure.ball((0, 0.8, -0.45), 0.045, (255, 50, 40), glows=True)
        else:
            figure.ball((0, 0.95, 0.46), 0.055, (255, 250, 230), glows=True)
    return figure


def _hang(root: Points, offset: float, bone: float, angles: list[float]) -> Points:
    """The joints of an arm or leg whose bones swing forward from the vertical by `angles`."""
    steps = [(offset * 0.1, -bone * cos(angle), bone * sin(angle)) for angle in angles]
    return np.asarray(root + np.cumsum([(offset, 0, 0), *steps], axis=0))


def _bicycle(figure: Figure, colour: Colour) -> None:
    for axle in (-0.53, 0.53):
        rim = np.column_stack([0 * TURN, 0.35 + 0.32 * np.sin(TURN), axle + 0.32 * np.cos(TURN)])
        for i in range(len(rim)):
            figure.rod(rim[[i - 1, i]], (0.028, 0.028), RUBBER)
        for i in range(0, 12, 3):
            figure.rod(rim[[i, i + 12]], (0.003, 0.003), (170, 172, 176))
    rear, front, crank = (0, 0.35, -0.53), (0, 0.35, 0.53), (0, 0.3, -0.08)
    seat, stem, bar = (0, 0.85, -0.23), (0, 0.85, 0.39), (0, 1.03, 0.36)
    tubes = (rear, crank), (rear, seat), (crank, seat), (crank, stem), (seat, stem), (front, bar)
    for tube in tubes:
        figure.rod(tube, (0.021, 0.021), colour)
    figure.rod([(-0.3, 1.03, 0.38), (0.3, 1.03, 0.38)], (0.016, 0.016), RUBBER)


def _body(
    figure: Figure,
    legs: list[Points],
    arms: list[Points],
    hip: Points,
    neck: Points,
    rng: np.random.Generator,
    *,
    riding: bool = False,
) -> None:
    skin, top, trousers = pick(SKIN, rng), pick(TOPS, rng), pick(TROUSERS, rng)
    shoes = pick([RUBBER, (84, 56, 40), (220, 220, 216)], rng)
    far, near = sorted((0, 1), key=lambda side: -figure.depth(arms[side][0]))
    from_behind = figure.depth((0, 0, 1)) > figure.depth((0, 0, 0))
    bag = pick(TOPS, rng) if rng.random() < 0.3 else None
    coat = not riding and rng.random() < 0.35

    def arm(side: int, tone: float) -> None:
        figure.ball(arms[side][2], 0.042, shade(skin, tone))
        cuff = arms[side][2] * 0.8 + arms[side][1] * 0.2
        figure.limb(np.vstack([arms[side][:2], cuff]), [0.058, 0.048, 0.039], shade(top, tone))

    def leg(side: int, tone: float) -> None:
        foot = legs[side][2] + np.array([(0, -0.03, -0.02), (0, -0.045, 0.14)])
        figure.rod(foot, (0.048, 0.036), shade(shoes, tone))
        figure.limb(legs[side], [0.088, 0.064, 0.044], shade(trousers, tone))

    def backpack() -> None:
        if bag:
            spine = np.array([hip * 0.2 + neck * 0.8, hip * 0.55 + neck * 0.45])
            figure.limb(spine - (0, 0, 0.16), [0.11, 0.125], shade(bag, 0.7))

    arm(far, 0.85)
    leg(far, 0.85)
    if riding:
        _bicycle(figure, pick(TOPS, rng))
    leg(near, 1.0)
    if not from_behind:
        backpack()
    figure.rod([neck, neck + np.array([0, 0.12, 0.02])], (0.047, 0.045), shade(skin, 0.82))
    _torso(figure, hip, neck, top, hem=-0.42 if coat else -0.04)
    arm(near, 0.94)
    if from_behind:
        backpack()
    _head(figure, neck + np.array([0, 0.17, 0.03]), skin, rng, helmet=riding)


def _torso(figure: Figure, hip: Points, neck: Points, colour: Colour, *, hem: float) -> None:
    """Stack ellipses along the spine, and fill their outline as the camera sees it."""
    rings = [(hem, 0.18 - hem * 0.08, 0.125 - hem * 0.1), (0.3, 0.16, 0.11), (0.7, 0.185, 0.125)]
    rings += [(0.93, 0.2, 0.1), (1.01, 0.16, 0.075), (1.07, 0.06, 0.05)]
    sides = []
    for along, wide, deep in rings:
        ring = np.column_stack([wide * np.cos(TURN), 0 * TURN, deep * np.sin(TURN)])
        seen = figure.project(ring + hip + (neck - hip) * along)
        sides.append((seen[seen[:, 0].argmin()], seen[seen[:, 0].argmax()]))
    dark, light = np.array(sides).transpose(1, 0, 2)[:: int(figure.street.sun)]
    for start, tone in ((0.0, 0.78), (0.16, 0.9), (0.34, 1.0)):
        outline = np.vstack([dark + (light - dark) * start, light[::-1]])
        figure.polygons.append((outline, shade(colour, tone), False))


def _head(
    figure: Figure, centre: Points, skin: Colour, rng: np.random.Generator, *, helmet: bool
) -> None:
    hair, fall = pick(HAIR, rng), rng.choice([0.02, 0.02, 0.17])
    face = centre + np.array([(0, 0, 0.022), (0, -0.05, 0.036)])
    facing = figure.depth((0, 0, 0)) - figure.depth((0, 0, 1))  # 1 towards the camera, -1 away
    if facing < -0.45:
        figure.limb(face, [0.084, 0.066], skin)
    figure.limb(centre + np.array([(0, 0.025, -0.008), (0, -fall, -0.04)]), [0.1, 0.08], hair)
    if facing >= -0.45:
        figure.limb(face, [0.08, 0.066], skin)
        for side in (-1, 1):
            eye = centre + np.array([side * 0.034, 0, 0.078])
            if figure.depth(eye) < figure.depth(centre) - 0.015:
                figure.ball(eye, 0.009, RUBBER)
    if helmet:
        shell = centre + np.array([(0, 0.075, -0.05), (0, 0.085, 0.04)])
        figure.limb(shell, [0.088, 0.078], pick(TOPS, rng))
