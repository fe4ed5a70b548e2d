"""Turn a seed into a JPEG picture and the truth about it."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from slicewise.sample_data.make_streets import cars, layout, light, people, town
from slicewise.sample_data.make_streets.layout import HEIGHT, WIDTH, RoadUser, Street
from slicewise.sample_data.make_streets.shapes import TURN, Figure, Pixels, Sprite, paint

DRAW = {"car": cars.car, "cyclist": people.cyclist, "pedestrian": people.pedestrian}
JPEG_QUALITY = 66


@dataclass(frozen=True, slots=True, kw_only=True)
class Truth:
    label: str
    box: tuple[float, float, float, float]  # left, top, width and height, hidden parts included
    distance: float
    hidden: float  # the share of it that nearer things cover


@dataclass(frozen=True, slots=True, kw_only=True)
class Scene:
    street: Street
    jpeg: bytes
    objects: list[Truth]


def plan(seed: tuple[int, int]) -> tuple[Street, list[RoadUser]]:
    rng = np.random.default_rng([*seed, 0])
    street = layout.plan_street(rng)
    return street, layout.plan_road_users(street, rng)


def draw(seed: tuple[int, int]) -> Scene:
    street, users = plan(seed)
    rng = np.random.default_rng([*seed, 1])
    figures = [DRAW[user.label](street, user, rng) for user in users]
    walls, trees = town.buildings(street, rng), town.trees(street, rng)
    frame = _Frame(street, light.sky(street, rng))
    frame.add_ground(town.road(street, rng), _shadows(street, users, walls, trees))
    for wall in sorted([town.skyline(street, rng), *walls], key=lambda each: -each.z):
        frame.add(wall, supersample=2)
    for figure in sorted([*town.lamps(street), *trees, *figures], key=lambda each: -each.z):
        frame.add(figure, supersample=4 if any(figure is each for each in figures) else 3)

    objects = []
    for user, figure in zip(users, figures, strict=True):
        corners = figure.bounds().clip(0, [WIDTH, HEIGHT] * 2)
        x, y, wide, high = (round(float(n), 1) for n in (*corners[:2], *corners[2:] - corners[:2]))
        metres, hidden = layout.distance(street, user), frame.hidden(figure)
        objects.append(
            Truth(label=user.label, box=(x, y, wide, high), distance=metres, hidden=hidden)
        )
    return Scene(street=street, jpeg=frame.develop(rng), objects=objects)


class _Frame:
    """The picture so far. Figures are added from the farthest to the nearest."""

    def __init__(self, street: Street, sky: Pixels) -> None:
        self.street, self.colours, self.glow = street, sky, np.zeros_like(sky)
        self.sprites: dict[int, Sprite] = {}
        self.foremost = np.zeros((HEIGHT, WIDTH), np.int64)

    def add_ground(self, road: Figure, shadows: Pixels) -> None:
        sprite = paint(road, supersample=3)
        assert sprite is not None
        below = np.maximum(light.ROWS[sprite.window[0]] - self.street.horizon, 1)
        z = np.asarray(layout.FOCAL * layout.CAMERA_HEIGHT / below, np.float32)
        lit = light.falling_on(self.street, sprite.window, z, upright=False)
        self._blend(sprite, lit * (1 - shadows[sprite.window] * light.tint((255, 245, 215))), z)

    def add(self, figure: Figure, *, supersample: int) -> None:
        sprite = paint(figure, supersample=supersample)
        if sprite is None:
            return
        z = np.full((1, 1), figure.z, np.float32)
        if figure.length:
            offsets = np.abs(light.COLUMNS[:, sprite.window[1]] - self.street.centre) + 0.01
            along = layout.FOCAL * abs(figure.x - self.street.camera_x) / offsets
            z = along.clip(figure.z, figure.z + figure.length)
        lit = light.falling_on(self.street, sprite.window, z, upright=True)
        colours = self._blend(sprite, lit, z)
        if self.street.weather == "rain" and not figure.length and figure.z < 60:
            self._reflect(sprite, colours)
        self.sprites[id(figure)] = sprite
        self.foremost[sprite.window][sprite.cover > 0.5] = id(figure)

    def hidden(self, figure: Figure) -> float:
        sprite = self.sprites[id(figure)]
        return float(np.mean(self.foremost[sprite.window][sprite.cover > 0.5] != id(figure)))

    def develop(self, rng: np.random.Generator) -> bytes:
        colours = self.colours + light.glare(self.street, self.glow)
        if self.street.weather == "rain":
            colours += light.rain(self.street, rng)
        planes = (colours.clip(0, 1) * 255).astype(np.uint8)
        image = Image.merge("RGB", [Image.fromarray(plane) for plane in planes])
        pen = ImageDraw.Draw(image, "RGBA")
        pen.rectangle((WIDTH - 64, HEIGHT - 16, WIDTH, HEIGHT), (0, 0, 0, 120))
        font = ImageFont.load_default(11)
        pen.text((WIDTH - 32, HEIGHT - 8), "synthetic", (235, 235, 235), font, anchor="mm")
        file = BytesIO()
        image.save(file, "JPEG", quality=JPEG_QUALITY, optimize=True, progressive=True)
        return file.getvalue()

    def _blend(self, sprite: Sprite, lit: Pixels, z: Pixels) -> Pixels:
        rows, columns = sprite.window
        colours = sprite.surface * lit
        self.glow[:, rows, columns] *= 1 - sprite.cover
        if self.street.time_of_day == "night":
            # What the headlights strike hard loses its colour and blooms, as in a real camera.
            excess = (colours.max(axis=0) - 0.55).clip(0, 1)
            colours += (sprite.cover - colours) * excess * 0.55
            self.glow[:, rows, columns] += excess * 0.3
        colours = np.minimum(colours, sprite.cover)
        colours = light.through_haze(self.street, colours, sprite.cover, z)
        if sprite.glow is not None:
            glow = sprite.glow * np.exp(-z / (1.6 * self.street.visibility))
            colours += glow
            self.glow[:, rows, columns] += glow * (0.2 if z.size > 1 else 1.5)  # windows are dim
        self.colours[:, rows, columns] *= 1 - sprite.cover
        self.colours[:, rows, columns] += colours
        return colours

    def _reflect(self, sprite: Sprite, colours: Pixels) -> None:
        """Mirror a figure in the wet road."""
        rows, columns = sprite.window
        high = min(len(sprite.cover), HEIGHT - rows.stop)
        mirrored = np.concatenate([colours, sprite.cover[None]])[:, ::-1][:, :high]
        fade = np.linspace(0.36, 0.05, high, dtype=np.float32)[:, None]
        mirrored = ndimage.uniform_filter(mirrored, (1, 7, 3)) * fade
        road = self.colours[:, rows.stop : rows.stop + high, columns]
        road += mirrored[:3] - road * mirrored[3]


def _shadows(
    street: Street, users: list[RoadUser], walls: list[Figure], trees: list[Figure]
) -> Pixels:
    """How much of its light each pixel of the ground loses."""
    mask = Image.new("L", (WIDTH, HEIGHT))
    pen = ImageDraw.Draw(mask)

    def oval(at: Figure, wide: float, long: float, darkness: int) -> None:
        ring = np.column_stack([wide * np.cos(TURN), 0 * TURN, long * np.sin(TURN)])
        pen.polygon(at.project(ring).ravel().tolist(), darkness)

    if street.weather == "clear" and street.time_of_day != "night":
        for wall in walls:
            if wall.x * street.sun > 0:
                reach = -street.sun * (2.5 + wall.length % 3)
                corners = [(0, 0), (reach, -2), (reach, wall.length - 2), (0, wall.length)]
                pen.polygon(wall.project([(x, 0, z) for x, z in corners]).ravel().tolist(), 66)
        for tree in trees:
            oval(Figure(street, tree.x - street.sun * 1.4, tree.z), 1.9, 1.7, 66)
        for user in users:
            long = layout.SIZES[user.label][1] / 2 if user.label == "car" else 0.2
            oval(Figure(street, user.x - street.sun * 0.75, user.z), 0.9, long, 84)
    for user in users:
        wide, long = layout.SIZES[user.label]
        size, darkness = (0.57, 150) if user.label == "car" else (0.48, 92)
        oval(Figure(street, user.x, user.z, user.heading), wide * size, long * size, darkness)
    return ndimage.gaussian_filter(np.asarray(mask, np.float32) / np.float32(255), (0.9, 1.8))
