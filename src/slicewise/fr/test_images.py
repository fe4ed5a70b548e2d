"""A register of face images, whose tags become columns of the pairs that they are in.

It is stored as a dataset of its own, so it is versioned and backed up like any other.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Records, records_in
from slicewise.core.model.python_objects import KIND
from slicewise.core.phrases import quoted
from slicewise.sdk import cases, suites
from slicewise.sdk.current import current_workspace
from slicewise.sdk.custom import define_workflow
from slicewise.sdk.faces import faces_from, number_of
from slicewise.sdk.ready_made import checked_locator
from slicewise.sdk.samples import GroundTruth, Image, Inference, Metadata
from slicewise.sdk.serialization import encode, to_json
from slicewise.workspace.catalog.sdk_datasets import SdkDataset

_NAME = "Registered face images"


@dataclass(frozen=True)
class _Facts(GroundTruth):
    """What is known of an image. As ground truth, it is replaced by registering again."""

    data_source: str
    width: int
    height: int
    original_locator: str | None = None
    augmentation_spec: Metadata | None = None
    bounding_box: list[float] | None = None
    landmarks: list[float] | None = None
    tags: Metadata = field(default_factory=dict)


_Register = define_workflow(_NAME, Image, _Facts, Inference)[1]


def _registered() -> dict[str, _Facts]:
    datasets = current_workspace().datasets
    # Most programs register nothing, and should not ask a team's server for a register.
    if datasets.current_name(_NAME) not in [each.name for each in datasets.all()]:
        return {}
    return {image.locator: facts for image, facts in _Register(_NAME).iter_test_samples()}


class Registrar:
    """Collects images inside `TestImages.register`."""

    def __init__(self) -> None:
        self._known = _registered()
        self._added: dict[str, _Facts] = {}

    def add(
        self,
        locator: str,
        data_source: str,
        width: int,
        height: int,
        bounding_box: Any = None,
        landmarks: Any = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        """Register an image, or replace what is known of it.

        Args:
            locator: Its path or URL.
            data_source: The name of the collection that it comes from.
            width: Its width in pixels.
            height: Its height in pixels.
            bounding_box: The face's left, top, right and bottom.
            landmarks: The x and y of each landmark in turn.
            tags: Values to slice by, by name.

        Raises:
            SlicewiseError: If the block has added it already, or a box or landmarks are malformed.
        """
        facts = _Facts(data_source, width, height, tags=dict(tags or {}))
        self._add(locator, facts, bounding_box, landmarks)

    def add_augmented(
        self,
        original_locator: str,
        augmented_locator: str,
        augmentation_spec: Mapping[str, Any],
        width: int | None = None,
        height: int | None = None,
        bounding_box: Any = None,
        landmarks: Any = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        """Register an image that was made from a registered one.

        Args:
            original_locator: The path or URL of the registered image.
            augmented_locator: That of the new image.
            augmentation_spec: A description of how it was made.
            width: Its width in pixels. By default, the original's.
            height: Its height in pixels. By default, the original's.
            bounding_box: The face's left, top, right and bottom. By default, the original's.
            landmarks: The x and y of each landmark in turn. By default, the original's.
            tags: Values to slice by, by name. The original's are not taken over.

        Raises:
            SlicewiseError: If the original is not registered, or as `add` does.
        """
        source = checked_locator(original_locator)
        if (original := self._added.get(source) or self._known.get(source)) is None:
            raise SlicewiseError(f"{quoted(source)} is not registered. Add the original first.")
        facts = replace(
            original,
            width=width or original.width,
            height=height or original.height,
            original_locator=source,
            augmentation_spec=dict(augmentation_spec),
            tags=dict(tags or {}),
        )
        self._add(augmented_locator, facts, bounding_box, landmarks)

    def _add(self, locator: str, facts: _Facts, box: Any, landmarks: Any) -> None:
        if (locator := checked_locator(locator)) in self._added:
            raise SlicewiseError(f"{quoted(locator)} is added twice. Add it once.")
        shapes = {"bounding_box": box, "landmarks": landmarks}
        faces_from(None, shapes)  # refuses a malformed one
        given = {name: np.ravel(each).tolist() for name, each in shapes.items() if each is not None}
        self._added[locator] = replace(facts, **given)


class TestImages:
    """The registered face images. A pair may also name images that are not registered."""

    __test__ = False

    @classmethod
    @contextmanager
    def register(cls) -> Iterator[Registrar]:
        """Yield a `Registrar`, and store its images when the block ends, unless that raises."""
        registrar = Registrar()
        yield registrar
        with _Register(_NAME).edit() as editor:
            for locator, facts in registrar._added.items():
                editor.add(Image(locator), facts)

    @classmethod
    def load(
        cls,
        data_source: str | cases.TestCase | suites.TestSuite | None = None,
        include_augmented: bool = False,
    ) -> pd.DataFrame:
        """Return a row for each registered image, with `image_id` and the arguments that it got.

        Args:
            data_source: The name of a collection, or a test case or a suite, to take only its
                images.
            include_augmented: Whether to include augmented images. Those of a test case or a suite
                always are.
        """
        images = _registered()
        if isinstance(data_source, cases.TestCase | suites.TestSuite):
            held = (
                data_source.test_cases
                if isinstance(data_source, suites.TestSuite)
                else [data_source]
            )
            used = {each for case in held for pair in case.iter_test_samples() for each in pair[:2]}
            images = {locator: facts for locator, facts in images.items() if locator in used}
        else:
            images = {
                locator: facts
                for locator, facts in images.items()
                if data_source in (None, facts.data_source)
                and (include_augmented or facts.original_locator is None)
            }
        names = list(_Facts.__annotations__)
        rows = [
            (number_of(locator), locator, *(getattr(facts, name) for name in names))
            for locator, facts in images.items()
        ]
        return pd.DataFrame(rows, columns=["image_id", "locator", *names])

    @classmethod
    def iter(
        cls,
        data_source: str | cases.TestCase | suites.TestSuite | None = None,
        include_augmented: bool = False,
        batch_size: int = 10_000_000,
    ) -> Iterator[pd.DataFrame]:
        """Yield the rows that `load` returns, in several frames.

        Args:
            data_source: The name of a collection, or a test case or a suite, to take only its
                images.
            include_augmented: Whether to include augmented images.
            batch_size: The most rows in one frame.
        """
        if batch_size < 1:
            raise SlicewiseError(f"A batch cannot have {batch_size} rows. Give 1 or more.")
        images = cls.load(data_source, include_augmented)
        return (images.iloc[at : at + batch_size] for at in range(0, len(images), batch_size))


def with_registered_images(pairs: Records, dataset: str) -> Records:
    """Return the records of some pairs, with the tags and the shapes of their registered images.

    Args:
        pairs: The records.
        dataset: The name of the dataset of pairs. An image that is not registered here keeps what
            it has there, which may have come from another machine.
    """
    images, workspace = _registered(), current_workspace()
    stored = SdkDataset(workspace, workspace.datasets.current_name(dataset)).newest()
    known = records_in(stored, slice(None)) if stored else {}
    completed = dict(pairs)
    for key, (text, truth) in pairs.items():
        if not images and known.get(key, (text,))[0] == text:
            continue
        sample = json.loads(text)
        earlier = json.loads(known[key][0]) if key in known else sample
        for side in "ab":
            locator = sample[side]["locator"]
            sample[side] = _side(locator, images[locator]) if locator in images else earlier[side]
        completed[key] = to_json(sample), truth
    return completed


def _side(locator: str, facts: _Facts) -> dict[str, Any]:
    """Describe one image of a pair."""
    (shapes,) = faces_from(None, {"bounding_box": facts.bounding_box, "landmarks": facts.landmarks})
    columns: Metadata = {
        "data_source": facts.data_source,
        "width": facts.width,
        "height": facts.height,
    }
    if facts.augmentation_spec is not None:
        columns["augmentation"] = facts.augmentation_spec
    return {KIND: "Image", "locator": locator, "metadata": encode(columns | facts.tags), **shapes}
