"""Testing a face verifier in two phases: embeddings of images, then scores of pairs."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property, partial
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import RunRecord
from slicewise.core.phrases import counted, examples, quoted
from slicewise.sdk.faces import (
    Face,
    FaceVerification,
    as_shown,
    embeddings_in,
    faces_from,
    number_of,
    sides_of,
)
from slicewise.sdk.inferring import call_each
from slicewise.sdk.models import Model
from slicewise.sdk.ready_made import Callback
from slicewise.sdk.running import Run
from slicewise.sdk.serialization import to_json
from slicewise.sdk.suites import TestSuite

IMAGE = "image\n"  # the prefix of an image's key in the journal, to tell it from a pair's
IMAGES, EMBEDDINGS = ("image_id", "locator"), ("image_id", "embedding")
PAIRS, PAIR_RESULTS = ("image_pair_id", "image_a_id", "image_b_id"), ("image_pair_id", "similarity")
IMAGE_DETAILS = ("bounding_box", "landmarks", "quality", "acceptability", "failure_reason")


class TestRun(Run):
    """A test of a face verifier in two phases: you upload embeddings, then similarities.

    The runs are stored as soon as no pair remains, or on leaving a `with` block.

    Args:
        model: The model to test. A plain `Model` is enough.
        test_suites: The suites to test it on.
        test_suite: A suite given by keyword, which comes before the others.
        custom_metrics_callback: A function that returns a dict of metrics for each test case. It
            gets a list of (sample, inference) pairs, with None for a missing inference.
        reset: Whether to discard the model's stored inferences on these suites and infer them
            again.
    """

    def __init__(
        self,
        model: Model,
        *test_suites: TestSuite,
        test_suite: TestSuite | None = None,
        custom_metrics_callback: Callback | None = None,
        reset: bool = False,
    ) -> None:
        if not isinstance(model.workflow, FaceVerification):
            raise SlicewiseError("The model is of another workflow. Use that one's `test`.")
        given = [*filter(None, [test_suite]), *test_suites]
        super().__init__(model, given, custom_metrics_callback, reset=reset)
        self._faces: dict[str, list[Face]] = {}
        self._scored: set[str] = set()
        self._catch_up()

    def load_remaining_images(self, batch_size: int | None = None) -> pd.DataFrame:
        """Return up to `batch_size` images that have no result yet, by default all of them.

        The frame has the columns `image_id` and `locator`, and is empty when none remain.
        """
        rows = [
            (number_of(each), each)
            for each in islice(self._images_due(), _checked_batch_size(batch_size))
        ]
        return pd.DataFrame(rows, columns=list(IMAGES))

    def upload_image_results(self, df_image_result: pd.DataFrame) -> int:
        """Store the embeddings of some images, and return the number of images.

        Args:
            df_image_result: A row for each face, with `image_id`, `embedding` and any of
                `datatypes.IMAGE_DETAILS`. An image with no face has one row whose embedding is
                None.

        Raises:
            SlicewiseError: If a column is missing, an id is unknown, or an image has results
                already.
        """
        details = [name for name in IMAGE_DETAILS if name in df_image_result]
        found: dict[str, list[Face]] = defaultdict(list)
        for locator, row in _rows(df_image_result, EMBEDDINGS, self._locators):
            found[locator] += faces_from(row["embedding"], {name: row[name] for name in details})
        if again := [each for each in found if each in self._faces]:
            raise SlicewiseError(
                f"There are results for {examples(again)} already. Upload an image's faces "
                "together, or reset=True."
            )
        self._journal.add_all((IMAGE + each, to_json(faces)) for each, faces in found.items())
        self._faces |= found
        return len(found)

    def load_remaining_pairs(
        self, batch_size: int | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return up to `batch_size` pairs that have no similarity yet, with their embeddings.

        A pair is left out if one of its images has no embedding. If no pair remains, the runs are
        stored.

        Returns:
            A frame of `image_id` and `embedding`, and a frame of `image_pair_id`, `image_a_id` and
            `image_b_id`.

        Raises:
            SlicewiseError: If some images have no result yet.
        """
        if next(self._images_due(), None):
            self._catch_up()  # other processes may have done them
            if due := len(list(self._images_due())):
                raise SlicewiseError(
                    f"{counted(due, 'image')} must have results first. Load the remaining images."
                )
        pairs = dict(islice(self._pairs_due(), _checked_batch_size(batch_size)))
        if not pairs and not self.runs:
            self.finish()
        every = {
            each: embeddings_in(self._faces[each]) for sides in pairs.values() for each in sides
        }
        embeddings = [
            (number_of(k), own[0] if len(own) == 1 else np.stack(own)) for k, own in every.items()
        ]
        rows = [tuple(map(number_of, (key, *sides))) for key, sides in pairs.items()]
        embedding_frame = pd.DataFrame(embeddings, columns=list(EMBEDDINGS))
        return embedding_frame, pd.DataFrame(rows, columns=list(PAIRS))

    def upload_pair_results(self, df_pair_result: pd.DataFrame) -> int:
        """Store the similarities of some pairs, and return the number of pairs.

        Args:
            df_pair_result: Rows with `image_pair_id` and `similarity`. Of several rows for a pair,
                the highest similarity counts.

        Raises:
            SlicewiseError: If a column is missing, an id is unknown, or a pair's images have no
                results.
        """
        found: dict[str, list[Any]] = defaultdict(list)
        for key, row in _rows(df_pair_result, PAIR_RESULTS, self._pair_keys):
            found[key].append(self._workflow.encoded(row["similarity"]))
        if not all(side in self._faces for key in found for side in self._sides[key]):
            raise SlicewiseError(
                "A pair's images must have results first. Load the remaining images."
            )
        self._journal.add_all((key, to_json(self._answer(key, own))) for key, own in found.items())
        self._scored |= found.keys()
        if next(self._images_due(), None) is None and next(self._pairs_due(), None) is None:
            self.finish()
        return len(found)

    def finish(self) -> list[RunRecord]:
        """Record the pairs that lack a face as unscored, then store and return the runs."""
        self._catch_up()
        ready = (
            k for k, sides in self._sides.items() if all(each in self._faces for each in sides)
        )
        faceless = [
            key for key in ready if key not in self._scored and not self._can_be_scored(key)
        ]
        self._journal.add_all((key, to_json(self._answer(key, []))) for key in faceless)
        return super().finish()

    @cached_property
    def _sides(self) -> dict[str, tuple[str, str]]:
        return {key: sides_of(record) for key, record in self._records.items()}

    @cached_property
    def _locators(self) -> dict[int, str]:
        return {number_of(each): each for sides in self._sides.values() for each in sides}

    @cached_property
    def _pair_keys(self) -> dict[int, str]:
        return {number_of(key): key for key in self._sides}

    def _keys_to_reset(self) -> set[str]:
        return {*self._records, *(IMAGE + each for each in self._locators.values())}

    def _catch_up(self) -> None:
        """Reload the stored faces and scored pairs, which other processes may have added to."""
        given = self._journal.read().given
        self._faces = {
            n: json.loads(given[IMAGE + n]) for n in self._locators.values() if IMAGE + n in given
        }
        self._scored = given.keys() & self._sides.keys()

    def _images_due(self) -> Iterator[str]:
        return (each for each in self._locators.values() if each not in self._faces)

    def _pairs_due(self) -> Iterator[tuple[str, tuple[str, str]]]:
        return (
            (k, sides)
            for k, sides in self._sides.items()
            if k not in self._scored and self._can_be_scored(k)
        )

    def _can_be_scored(self, key: str) -> bool:
        return all(
            any("embedding" in face for face in self._faces.get(each, ()))
            for each in self._sides[key]
        )

    def _answer(self, key: str, similarities: Sequence[float | None]) -> dict[str, Any]:
        best = max((each for each in similarities if each is not None), default=None)
        sides = {
            side: as_shown(self._faces[each])
            for side, each in zip("ab", self._sides[key], strict=True)
        }
        return {"inference": {"similarity": best, **sides}}

    def _infer_the_rest(
        self, extract: Callable[..., Any], compare: Callable[..., Any], executor: Executor | None
    ) -> list[RunRecord]:
        raised: dict[str, BaseException] = {}

        def keep_image(locator: str, embedding: Any, error: BaseException | None) -> None:
            if error is not None:
                raised[locator] = error
                return
            self._faces[locator] = faces_from(embedding, {})
            self._keep(IMAGE + locator, self._faces[locator], None)

        def keep_pair(key: str, scores: Any, error: BaseException | None) -> None:
            self._keep(
                key,
                None if error else self._answer(key, list(map(self._workflow.encoded, scores))),
                error,
            )

        with self, self._alone():
            self._catch_up()
            images, name = [(each, (each,)) for each in self._images_due()], self.model.name
            call_each(
                extract,
                images,
                keep_image,
                executor=executor,
                title=f"{name}, images",
                total=len(images),
            )
            for key, sides in self._sides.items() if raised else ():
                if error := raised.get(sides[0]) or raised.get(sides[1]):
                    self._keep(key, None, error)
            pairs = list(self._pairs_due())
            calls = (
                (key, tuple(embeddings_in(self._faces[each]) for each in sides))
                for key, sides in pairs
            )
            call_each(
                partial(_compare_all_faces, compare),
                calls,
                keep_pair,
                executor=executor,
                title=f"{name}, pairs",
                total=len(pairs),
            )
            return self.finish()


def _compare_all_faces(
    compare: Callable[..., Any], ours: list[Any], theirs: list[Any]
) -> list[Any]:
    return [compare(a, b) for a, b in product(ours, theirs)]


def _checked_batch_size(batch_size: int | None) -> int | None:
    if batch_size is not None and batch_size < 1:
        raise SlicewiseError(f"A batch cannot have {batch_size} rows. Give 1 or more.")
    return batch_size


def _rows(
    frame: pd.DataFrame, columns: Sequence[str], keys: dict[int, str]
) -> list[tuple[str, Any]]:
    """Return each row with the locator or pair key that its id, `columns[0]`, stands for."""
    if lacking := [name for name in columns if name not in frame]:
        raise SlicewiseError(f"The frame lacks the column {examples(lacking)}.")
    rows = frame.to_dict("records")
    if unknown := [row[columns[0]] for row in rows if row[columns[0]] not in keys]:
        raise SlicewiseError(
            f"{columns[0]} {quoted(unknown[0])} is not of these suites. Use the ids as they "
            "were loaded."
        )
    return [(keys[row[columns[0]]], row) for row in rows]
