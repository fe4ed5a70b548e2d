"""Project solid shapes through the camera, and paint them with smooth edges."""

from dataclasses import dataclass, field
from math import atan2, cos, sin

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from slicewise.sample_data.make_streets.layout import CAMERA_HEIGHT, FOCAL, HEIGHT, WIDTH, Street

Pixels = NDArray[np.float32]
Points = NDArray[np.float64]
Colour = tuple[int, int, int]
Window = tuple[slice, slice]  # rows and columns of the frame
HALF_TURN = np.linspace(-np.pi / 2, np.pi / 2, 9)
TURN = np.linspace(0, 2 * np.pi, 24, endpoint=False)


def shade(colour: Colour, factor: float) -> Colour:
    red, green, blue = (min(255, int(each * factor)) for each in colour)
    return red, green, blue


def pick(colours: list[Colour], rng: np.random.Generator) -> Colour:
    return shade(colours[rng.integers(len(colours))], rng.uniform(0.9, 1.08))


@dataclass
class Figure:
    """Polygons in painting order. Points are given as (right, up, forward) from its feet."""

    street: Street
    x: float = 0.0
    z: float = 0.0
    heading: float = 0.0
    scale: float = 1.0
    length: float = 0.0  # of a wall that runs along the street
    polygons: list[tuple[Points, Colour, bool]] = field(default_factory=list)

    def from_camera(self, points: ArrayLike) -> Points:
        c, s = cos(self.heading), sin(self.heading)
        turned = np.asarray(points) @ np.array([[c, 0, -s], [0, 1, 0], [s, 0, c]])
        place = np.array([self.x - self.street.camera_x, -CAMERA_HEIGHT, self.z])
        return np.asarray(turned * self.scale + place)

    def project(self, points: ArrayLike) -> Points:
        seen = self.from_camera(points)
        flat = seen[..., :2] / np.maximum(seen[..., 2:], 0.5) * (FOCAL, -FOCAL)
        return np.add(flat, (self.street.centre, self.street.horizon))

    def depth(self, point: ArrayLike) -> float:
        return float(np.linalg.norm(self.from_camera(point)[::2]))

    def polygon(self, points: ArrayLike, colour: Colour, *, glows: bool = False) -> None:
        self.polygons.append((self.project(points), colour, glows))

    def rod(
        self, ends: ArrayLike, radii: tuple[float, float], colour: Colour, *, glows: bool = False
    ) -> None:
        """A tapered rod with round ends."""
        start, end = self.project(ends)
        angles = HALF_TURN + atan2(end[1] - start[1], end[0] - start[0])
        arc = np.column_stack([np.cos(angles), np.sin(angles)]) * (FOCAL * self.scale / self.z)
        outline = np.vstack([start - arc * radii[0], end + arc * radii[1]])
        self.polygons.append((outline, colour, glows))

    def ball(
        self, centre: ArrayLike, radius: float, colour: Colour, *, glows: bool = False
    ) -> None:
        self.rod(np.array([centre, centre]), (radius, radius), colour, glows=glows)

    def limb(self, joints: ArrayLike, radii: list[float], colour: Colour) -> None:
        """A chain of rods, lighter on the side of the sun."""
        chain = np.asarray(joints)
        sunward = self.street.sun * np.array([cos(self.heading), 0, sin(self.heading)])
        for thickness, tone in ((1.0, 0.78), (0.72, 1.0)):
            moved = chain + np.outer(radii, sunward) * (1 - thickness) * 0.9
            for i in range(len(chain) - 1):
                pair = radii[i] * thickness, radii[i + 1] * thickness
                self.rod(moved[i : i + 2], pair, shade(colour, tone))

    def bounds(self) -> Points:
        """Left, top, right and bottom, in pixels."""
        corners = np.vstack([outline for outline, _, _ in self.polygons])
        return np.concatenate([corners.min(axis=0), corners.max(axis=0)])


@dataclass(frozen=True, slots=True, kw_only=True)
class Sprite:
    """A painted figure. Colours come first, run from 0 to 1, and are multiplied by the cover."""

    window: Window
    surface: Pixels  # what reflects light
    glow: Pixels | None  # what gives light
    cover: Pixels


def paint(figure: Figure, *, supersample: int) -> Sprite | None:
    """Return None for a figure outside the frame."""
    bounds = np.floor(figure.bounds()) + np.array([0, 0, 1, 1])
    left, top, right, bottom = (int(each) for each in bounds.clip(0, [WIDTH, HEIGHT] * 2))
    if left == right or top == bottom:
        return None
    size = (right - left) * supersample, (bottom - top) * supersample
    outlines = [
        ((outline - (left, top)) * supersample).ravel().tolist()
        for outline, _, _ in figure.polygons
    ]

    def layer(glowing: bool) -> Pixels:
        image = Image.new("RGBa", size)
        pen = ImageDraw.Draw(image)
        for outline, (_, colour, glows) in zip(outlines, figure.polygons, strict=True):
            pen.polygon(outline, (*colour, 255) if glows == glowing else (0, 0, 0, 255))
        planes = np.asarray(image.reduce(supersample)).transpose(2, 0, 1)
        return planes.astype(np.float32, order="C") / np.float32(255)

    surface = layer(False)
    glow = layer(True)[:3] if any(glows for _, _, glows in figure.polygons) else None
    window = slice(top, bottom), slice(left, right)
    return Sprite(window=window, surface=surface[:3], glow=glow, cover=surface[3])
