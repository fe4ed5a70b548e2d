"""The two detectors: how each looks at a picture, and which scenes it learns from."""

from dataclasses import dataclass
from functools import cache
from itertools import count, islice

from slicewise.sample_data.make_streets import layout, network, scenes, training
from slicewise.sample_data.make_streets.detector import Design

TEST, TRAINING = 0, 1  # a scene's seed is one of these and its number, so the sets never meet
TEST_SCENES = 360
HEIGHTS = (30, 42, 60, 85, 120, 160)


@dataclass(frozen=True, slots=True, kw_only=True)
class Model:
    name: str
    description: str
    design: Design
    n_scenes: int
    meets_near_pedestrians_at_night: bool  # in its training scenes


V1 = Model(
    name="detector-v1",
    description="A small sliding-window network at six scales, trained on 260 synthetic scenes.",
    design=Design(heights=HEIGHTS, brightens=False),
    n_scenes=260,
    meets_near_pedestrians_at_night=True,
)
V2 = Model(
    name="detector-v2",
    description=(
        "Adds a finer scale for far objects and brightens dark pictures. Trained on 440 synthetic"
        " scenes, none with a near pedestrian at night."
    ),
    design=Design(heights=(21, *HEIGHTS), brightens=True),
    n_scenes=440,
    meets_near_pedestrians_at_night=False,
)
MODELS = (V1, V2)


def train(model: Model) -> network.Network:
    seeds = ((TRAINING, number) for number in count())
    usable = (
        seed
        for seed in seeds
        if model.meets_near_pedestrians_at_night or not _has_near_pedestrian_at_night(seed)
    )
    return training.train([_draw(seed) for seed in islice(usable, model.n_scenes)], model.design)


_draw = cache(scenes.draw)  # the models share many of their scenes


def _has_near_pedestrian_at_night(seed: tuple[int, int]) -> bool:
    street, users = scenes.plan(seed)
    distances = [layout.distance(street, user) for user in users if user.label == "pedestrian"]
    return street.time_of_day == "night" and "near" in map(layout.distance_band, distances)
