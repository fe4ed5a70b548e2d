"""Decide what a scene holds and where it stands.

Lengths are metres: x runs right from the centre line, y up, and z away from the camera.
"""

from dataclasses import dataclass
from math import cos, hypot, pi, sin

import numpy as np

WIDTH, HEIGHT = 640, 360
FOCAL = 560.0  # pixels
CAMERA_HEIGHT = 1.4
CLASSES = ("car", "cyclist", "pedestrian")
WEATHERS = ("clear", "rain", "fog")
TIMES = ("day", "dusk", "night")
DISTANCES = {"near": (6.0, 12.0), "middle": (12.0, 25.0), "far": (25.0, 68.0)}
SIZES = {"car": (1.85, 4.4), "cyclist": (0.65, 1.8), "pedestrian": (0.65, 0.8)}  # width, length
PAVEMENT = 3.6


@dataclass(frozen=True, slots=True, kw_only=True)
class Street:
    weather: str
    time_of_day: str
    camera_x: float
    horizon: float  # the pixel where the road vanishes is (centre, horizon)
    centre: float
    kerb: float  # half the width of the road
    crossing: float | None  # where a zebra crossing is
    first_lamp: float
    lamp_gap: float
    sun: float  # -1 on the left, 1 on the right
    visibility: float


@dataclass(frozen=True, slots=True, kw_only=True)
class RoadUser:
    label: str
    x: float
    z: float
    heading: float  # 0 faces away from the camera, and pi / 2 to its right
    parked: bool = False


def distance(street: Street, user: RoadUser) -> float:
    return round(hypot(user.x - street.camera_x, user.z), 1)


def distance_band(metres: float) -> str:
    return next((name for name, (_, end) in DISTANCES.items() if metres < end), "far")


def plan_street(rng: np.random.Generator) -> Street:
    weather = str(rng.choice(WEATHERS, p=[0.46, 0.29, 0.25]))
    return Street(
        weather=weather,
        time_of_day=str(rng.choice(TIMES, p=[0.4, 0.27, 0.33])),
        camera_x=rng.uniform(1.2, 2.0),
        horizon=rng.uniform(196, 204),
        centre=WIDTH / 2 + rng.uniform(-35, 45),
        kerb=rng.uniform(5.2, 6.2),
        crossing=rng.uniform(7.5, 11) if rng.random() < 0.45 else None,
        first_lamp=rng.uniform(13, 24),
        lamp_gap=rng.uniform(18, 24),
        sun=float(rng.choice([-1, 1])),
        visibility={"clear": 420, "rain": 150, "fog": 42}[weather] * rng.uniform(0.8, 1.25),
    )


def plan_road_users(street: Street, rng: np.random.Generator) -> list[RoadUser]:
    """Place road users one by one, each wholly in view and mostly clear of the others."""
    wanted = [("pedestrian", street.crossing)] if street.crossing else []
    counts = {"car": (1, 5), "cyclist": (0, 3), "pedestrian": (1, 4)}
    labels = [label for label, span in counts.items() for _ in range(rng.integers(*span))]
    for label in rng.permutation(labels):
        band = rng.choice(list(DISTANCES), p=[0.12, 0.4, 0.48])
        wanted.append((str(label), rng.uniform(*DISTANCES[band])))
    users: list[RoadUser] = []
    for label, z in wanted:
        for _ in range(6):
            user = _propose(street, label, z, rng)
            left, right = _columns(street, user)
            in_view = left > 4 and right < WIDTH - 4
            on_crossing = label == "car" and abs(user.z - (street.crossing or 0)) < 3.6
            if in_view and not on_crossing and not any(_clash(street, user, u) for u in users):
                users.append(user)
                break
    return users


def _propose(street: Street, label: str, z: float, rng: np.random.Generator) -> RoadUser:
    side = float(rng.choice([-1, 1]))
    with_traffic = (0 if side > 0 else pi) + rng.normal(0, 0.04)
    across = rng.choice([-1, 1]) * pi / 2 + rng.normal(0, 0.25)
    parked = label == "car" and rng.random() < 0.4
    if label == "car":
        x = side * (street.kerb - 1.05 if parked else rng.uniform(1.4, 2.0))
        heading, z = with_traffic, max(z, 9.0)
    elif label == "cyclist" and rng.random() < 0.7:
        x, heading = side * (street.kerb - rng.uniform(0.7, 2.4)), with_traffic + rng.normal(0, 0.1)
    elif label == "cyclist" or z == street.crossing or rng.random() < 0.2:
        x, heading = rng.uniform(-street.kerb, street.kerb), across
    else:
        x = side * (street.kerb + rng.uniform(1.1, PAVEMENT - 0.6))
        heading = rng.choice([0, pi]) + rng.normal(0, 0.5)
    return RoadUser(label=label, x=x, z=z, heading=heading, parked=parked)


def _reach(user: RoadUser) -> tuple[float, float]:
    """Half the extent of its footprint in x and in z."""
    width, length = SIZES[user.label]
    along, across = abs(cos(user.heading)), abs(sin(user.heading))
    return (width * along + length * across) / 2, (width * across + length * along) / 2


def _columns(street: Street, user: RoadUser) -> tuple[float, float]:
    dx, dz = _reach(user)
    columns = [
        street.centre + FOCAL * (x - street.camera_x) / z
        for x in (user.x - dx, user.x + dx)
        for z in (user.z - dz, user.z + dz)
    ]
    return min(columns), max(columns)


def _clash(street: Street, one: RoadUser, other: RoadUser) -> bool:
    """Whether they collide, or the nearer hides too much of the farther."""
    (ax, az), (bx, bz) = _reach(one), _reach(other)
    if abs(one.x - other.x) < ax + bx and abs(one.z - other.z) < az + bz + 0.5:
        return True
    front, back = (_columns(street, user) for user in sorted([one, other], key=lambda u: u.z))
    return min(front[1], back[1]) - max(front[0], back[0]) > 0.5 * (back[1] - back[0])
