"""Geometric transforms of an image, which also apply to its points, boxes and masks.

Coordinates are continuous, as in COCO: the left edge is 0 and the right edge is the width.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from PIL import Image

from slicewise.core.arrays import Floats
from slicewise.core.readers.images.image_files import Size

Box = list[float]  # left, top, width and height


@dataclass(frozen=True)
class Geometry(ABC):
    """A transform that moves the pixels of an image.

    Attributes:
        size: The width and height of the image before the transform.
    """

    size: Size

    @property
    def new_size(self) -> Size:
        """The width and height of the image after the transform."""
        return self.size

    @property
    def mirrors(self) -> bool:
        """Whether it is a reflection, so that a left hand then looks like a right one."""
        return False

    @property
    def crops(self) -> bool:
        """Whether it cuts off a part of the image."""
        return False

    @property
    @abstractmethod
    def inverse(self) -> "Geometry":
        """The transform that undoes this one."""

    @abstractmethod
    def points(self, xy: Floats) -> Floats:
        """Return where some points end up, given a row of x and y for each."""

    @abstractmethod
    def pixels(self, image: Image.Image, *, is_mask: bool = False) -> Image.Image:
        """Return the transformed image. A mask is not interpolated, and is padded with 0."""

    def box(self, box: Box) -> Box:
        """Return where a box ends up. Both are given as left, top, width and height.

        >>> Turn((100, 50), 1).box([10, 5, 20, 10])
        [5.0, 70.0, 10.0, 20.0]
        """
        x, y, width, height = box
        corners = self.points(np.array([[x, y], [x + width, y + height]], dtype=float))
        return [*corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist()]


@dataclass(frozen=True)
class Flip(Geometry):
    """A reflection of the image.

    Attributes:
        axis: 0 swaps left and right, and 1 swaps top and bottom.
    """

    axis: int

    @property
    def mirrors(self) -> bool:
        return True

    @property
    def inverse(self) -> Geometry:
        return self

    def points(self, xy: Floats) -> Floats:
        return np.where(np.arange(2) == self.axis, self.size - xy, xy)

    def pixels(self, image: Image.Image, *, is_mask: bool = False) -> Image.Image:
        ways = Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM
        return image.transpose(ways[self.axis])


@dataclass(frozen=True)
class Turn(Geometry):
    """A rotation of the image by right angles.

    Attributes:
        quarters: The number of quarter turns counterclockwise, from 1 to 3.
    """

    quarters: int

    @property
    def new_size(self) -> Size:
        return self.size[::-1] if self.quarters % 2 else self.size

    @property
    def inverse(self) -> Geometry:
        return Turn(self.new_size, 4 - self.quarters)

    def points(self, xy: Floats) -> Floats:
        for done in range(self.quarters):
            xy = np.column_stack([xy[:, 1], self.size[done % 2] - xy[:, 0]])
        return xy

    def pixels(self, image: Image.Image, *, is_mask: bool = False) -> Image.Image:
        return image.transpose(Image.Transpose[f"ROTATE_{90 * self.quarters}"])


@dataclass(frozen=True)
class Resize(Geometry):
    """A scaling of the image.

    Attributes:
        to: The new width and height.
    """

    to: Size

    @property
    def new_size(self) -> Size:
        return self.to

    @property
    def inverse(self) -> Geometry:
        return Resize(self.to, self.size)

    def points(self, xy: Floats) -> Floats:
        return np.asarray(xy * self.to / self.size)

    def pixels(self, image: Image.Image, *, is_mask: bool = False) -> Image.Image:
        ways = Image.Resampling
        return image.resize(self.to, ways.NEAREST if is_mask else ways.BILINEAR)


@dataclass(frozen=True)
class Place(Geometry):
    """The image pasted on a canvas. A larger canvas pads it, and one of its own size shifts it.

    Attributes:
        canvas: The width and height of the canvas.
        offset: Where on the canvas the image's top left corner goes.
    """

    canvas: Size
    offset: tuple[int, int]

    @property
    def new_size(self) -> Size:
        return self.canvas

    @property
    def crops(self) -> bool:
        sides = zip(self.offset, self.size, self.canvas, strict=True)
        return any(start < 0 or start + side > room for start, side, room in sides)

    @property
    def inverse(self) -> Geometry:
        return Place(self.canvas, self.size, (-self.offset[0], -self.offset[1]))

    def points(self, xy: Floats) -> Floats:
        return np.asarray(xy + self.offset)

    def pixels(self, image: Image.Image, *, is_mask: bool = False) -> Image.Image:
        fill = Image.new(image.mode, (1, 1)) if is_mask else _backdrop(image)
        canvas = fill.resize(self.canvas, Image.Resampling.NEAREST)
        canvas.paste(image, self.offset)
        return canvas


def _backdrop(image: Image.Image) -> Image.Image:
    """Return the border's pixel of median brightness, as an image of one pixel to pad with.

    A fixed colour would not do: black around a white page would look like a new object.
    """
    width, height = image.size
    xs, ys = (np.linspace(0, side - 1, 32).astype(int).tolist() for side in image.size)
    border = [(x, y) for x in xs for y in (0, height - 1)]
    border += [(x, y) for x in (0, width - 1) for y in ys]
    border.sort(key=lambda at: float(np.sum(image.getpixel(at) or 0)))
    x, y = border[len(border) // 2]
    return image.crop((x, y, x + 1, y + 1))
