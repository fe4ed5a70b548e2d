"""Making a plan, by reading each input once to hash it and to see which steps can change it."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL.Image import Image

from slicewise.core.arrays import Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset
from slicewise.core.model.notes import doubt
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.files import limits
from slicewise.core.robustness.intake.inputs import Inputs, digest_of, reason_of
from slicewise.core.robustness.relations.judging import direction_of
from slicewise.core.robustness.relations.outputs.base import plain
from slicewise.core.robustness.relations.plan import INPUT, RELATION, TASK_NAME, Plan, PlanInfo
from slicewise.core.robustness.relations.relation import Step
from slicewise.core.tasks import answering_of

MOST_VARIANTS = 2_000_000
_LONGEST_SLUG = 24


class _Variant(NamedTuple):
    """One input under one step. `core.metamorphic.plan` describes how it is stored."""

    id: str
    original: int
    relation: str
    digest: str
    before: str
    after: str
    width: int
    height: int
    changed: str
    direction: int


class Planner:
    """Makes a plan: the variants of some inputs under some relations.

    Ids and keys include a hash of the content, so an input that changes gets new ones.

    Args:
        inputs: Loads the original inputs.
        steps: The relations, each at one strength.
        task: The task of the model that will be checked.

    Raises:
        SlicewiseError: If the task does not fit a step or the kind of input.
    """

    def __init__(self, inputs: Inputs, steps: Sequence[Step], task: str) -> None:
        self._inputs, self._steps, self._task = inputs, steps, task
        self._has_own_steps = any(step.key is None for step in steps)
        self._outputs = answering_of(task).outputs
        for step in steps:
            self._outputs.check(step)
        if self._outputs.is_drawn and inputs.medium != "image":
            raise SlicewiseError(f"The task {task} takes images. Choose relations for images.")
        self._columns, self._ids = inputs.columns(steps), inputs.source.ids.tolist()
        self._left_out: list[tuple[int, str, str]] = []  # position, step or "" for all, reason
        self._sizes: dict[str, tuple[int, int]] = {}
        self._repeated: set[str] = set()
        self._first_error: BaseException | None = None

    def plan(self, places: Ints, earlier: Dataset | None, info: Mapping[str, Any]) -> Dataset:
        """Return the plan as a dataset. Inputs that cannot be read or changed are left out.

        Args:
            places: The positions of the inputs in their dataset.
            earlier: The plan's stored version, if any. With built-in relations alone, an image
                that it has read is not decoded again.
            info: The `source` and `group_by` of the plan's `PlanInfo`.

        Raises:
            SlicewiseError: If there would be too many variants, a step changes none of the inputs,
                or a user's change is not repeatable.
        """
        if len(places) * len(self._steps) > MOST_VARIANTS:
            raise SlicewiseError(
                f"That is more than {MOST_VARIANTS:,} variants. Take fewer inputs, or fewer "
                "relations."
            )
        if earlier is not None:
            known = earlier.truth[["digest", "width", "height"]].itertuples(index=False)
            self._sizes = {digest: (width, height) for digest, width, height in known}
        use_threads = not self._has_own_steps and self._inputs.medium == "image"
        with ThreadPoolExecutor(4) as pool:  # a user's change may not be safe in threads
            made = (pool.map if use_threads else map)(self._variants_of, places.tolist())
            variants = pd.DataFrame(
                [each for own in made for each in own], columns=_Variant._fields
            )
        if earlier is not None and self._has_own_steps:
            variants["id"] = _earlier_ids(variants, earlier)
        self._left_out.sort()
        self._refuse_idle_steps(Counter(variants["relation"]))
        return self._as_dataset(variants, len(places), info)

    def _variants_of(self, place: int) -> list[_Variant]:
        inputs, given = self._inputs, None
        try:
            digest = digest_of(stored := inputs.stored(place))
            if inputs.medium != "image" or digest not in self._sizes or self._has_own_steps:
                given = inputs.decoded(place, stored)
        except SlicewiseError as error:
            self._left_out.append((place, "", reason_of(error)))
            return []
        width, height = size = getattr(given, "size", self._sizes.get(digest, (0, 0)))
        sample, before = self._ids[place], self._key(place, "original", digest)
        variants = []
        for step, content, changed in self._changes(place, given, size, digest):
            after = self._key(place, step.name, *content)
            name = f"{sample}/{step.name}/{digest_of(before, after, None)}"
            cells = json.dumps(_difference(given, changed)) if inputs.medium != "image" else ""
            direction = direction_of(step, given, changed)
            variants.append(
                _Variant(
                    name, place, step.name, digest, before, after, width, height, cells, direction
                )
            )
        return variants

    def _changes(
        self, place: int, given: Any, size: tuple[int, int], digest: str
    ) -> Iterator[tuple[Step, tuple[Any, ...], Any]]:
        """Yield each step that changes the input, the content to hash, and the changed input.

        A built-in change of an image is not applied here: its settings are hashed instead, and the
        changed input is None.
        """
        sample, is_image = self._ids[place], self._inputs.medium == "image"
        for step in self._steps:
            try:
                if step.key and is_image:
                    if geometry := step.geometry(size, sample):
                        limits.check_pixels("The changed image", prod(geometry.new_size))
                    yield step, (digest, step.key, step.strength, step.seed), None
                    continue
                changed = _checked_change(given, step.apply(given, sample, self._columns), step)
            except Exception as error:  # a user's change may raise anything
                self._first_error = self._first_error or error
                self._left_out.append((place, step.name, reason_of(error)))
                continue
            if not step.key and step.name not in self._repeated:
                self._check_repeatable(step, given, sample, changed)
            if is_image or changed != given:
                yield step, _content(changed), changed

    def _check_repeatable(self, step: Step, given: Any, sample: str, changed: Any) -> None:
        self._repeated.add(step.name)
        if _content(_checked_change(given, step.apply(given, sample, {}), step)) != _content(
            changed
        ):
            raise SlicewiseError(
                f"{quoted(step.name)} changes one input in two ways, so two models would not get "
                "the same. Give its change an argument `rng`, and draw from that."
            )

    def _key(self, place: int, relation: str, *content: Any) -> str:
        """Return the key of an input's inference, which is also safe as a file's name.

        Only an image's key names the relation, so two relations that give the same text or row
        share one inference.
        """
        words = [self._ids[place]]
        if self._inputs.medium == "image":
            words.append(relation)
        slugs = (re.sub(r"[^a-z0-9]+", "-", w.lower())[-_LONGEST_SLUG:].strip("-") for w in words)
        digest = digest_of(self._ids[place], self._task, *content)
        return "_".join([*(slug or "x" for slug in slugs), digest])

    def _refuse_idle_steps(self, counts: Mapping[str, int]) -> None:
        """Raise a `SlicewiseError` if some step has no variant, given each step's count."""
        idle = next((step for step in self._steps if not counts[step.name]), None)
        if idle is None:
            return
        causes = (
            f"The first, {quoted(self._ids[place])}: {reason}"
            for place, relation, reason in self._left_out
            if relation in ("", idle.name)
        )
        cause = next(causes, "It leaves each as it was.")
        raise SlicewiseError(
            f"{quoted(idle.name)} could change none of the inputs. {cause}"
        ) from self._first_error

    def _as_dataset(self, variants: pd.DataFrame, inputs: int, info: Mapping[str, Any]) -> Dataset:
        source, originals = self._inputs.source, variants["original"].to_numpy()
        own = {RELATION: variants.pop("relation"), INPUT: source.ids[originals]}
        renamed = {name: f"{name} (metadata)" for name in own}
        metadata = source.metadata.iloc[originals].reset_index(drop=True).rename(columns=renamed)
        skeletons = source.shared_info.get("skeletons", {})
        left_out = [[self._ids[at], *rest] for at, *rest in self._left_out]
        plan_info = PlanInfo(
            group_by=renamed.get(info["group_by"], info["group_by"]) or INPUT,
            outputs=self._task,
            medium=self._inputs.medium,
            column=self._inputs.column,
            relations=[step.to_dict() for step in self._steps],
            swaps={n: each["swaps"] for n, each in skeletons.items() if "swaps" in each},
            inputs=inputs,
            left_out=left_out,
            truth_columns=[renamed.get(n, n) for n in source.shared_info.get("truth_columns", [])],
            naming_columns=[INPUT, *(renamed.get(n, n) for n in _naming_columns(source))],
            id_column="id",
            images=None,
            notes=list(self._notes(Counter(own[RELATION]), inputs)),
        )
        return Dataset(
            task=TASK_NAME,
            ids=pd.Index(variants.pop("id"), dtype="str"),
            metadata=pd.concat([pd.DataFrame(own), metadata], axis=1),
            truth=variants.assign(sample=np.arange(len(variants), dtype=np.int32)),
            info={**info, **plan_info},
        )

    def _notes(self, counts: Mapping[str, int], inputs: int) -> Iterator[str]:
        if lost := list(dict.fromkeys(self._ids[at] for at, _, _ in self._left_out)):
            yield doubt(
                "inputs-left-out",
                f"{counted(len(lost), 'input')} could not be read or changed, and "
                f"{'is' if len(lost) == 1 else 'are'} left out: {examples(lost)}.",
                "Mend the inputs, and prepare the relations again.",
            )
        failed = Counter(relation for _, relation, _ in self._left_out)
        for step in self._steps:
            if same := inputs - counts[step.name] - failed[""] - failed[step.name]:
                yield f"{quoted(step.name)} has nothing to change in {counted(same, 'input')}."


def _earlier_ids(variants: pd.DataFrame, earlier: Dataset) -> list[str]:
    """Return the variants' ids, reusing the earlier plan's for those that it has too.

    Older workspaces derived the ids under a user's own relation differently.
    """
    content = [RELATION, "before", "after"]
    old = Plan(earlier).variants[content].itertuples(index=False, name=None)
    known = dict(zip(old, earlier.ids, strict=True))
    new = variants[content].itertuples(index=False, name=None)
    return [known.get(key, new_id) for key, new_id in zip(new, variants["id"], strict=True)]


def _naming_columns(source: Dataset) -> list[str]:
    """Return the text columns whose values are mostly distinct, such as files' names, and weights.

    A plan repeats each value for every relation, so they would look like something to slice by.
    """
    texts = source.metadata.select_dtypes(exclude="number")
    names = [name for name in texts.columns if texts[name].nunique() > max(len(texts) / 2, 2)]
    return [*names, *filter(None, [source.weight_column])]


def _checked_change(given: Any, changed: Any, step: Step) -> Any:
    """Return a changed input, with a row as plain JSON. Raise if its type is not the original's."""
    if isinstance(given, dict):
        changed = json.loads(json.dumps(plain(changed)))
    if not isinstance(changed, Image if isinstance(given, Image) else type(given)):
        raise SlicewiseError(f"The change of {quoted(step.name)} gave {quoted(changed)}.")
    return changed


def _content(changed: Any) -> tuple[Any, ...]:
    """Return the values that identify a text, a row or an image, to hash or compare."""
    if isinstance(changed, str | dict):
        return (changed,)
    return changed.mode, changed.size, changed.getpalette(), changed.tobytes()


def _difference(given: Any, changed: Any) -> Any:
    """Return the changed text, or the cells of a row that changed."""
    if isinstance(given, str):
        return changed
    names = given | changed
    return {name: changed.get(name) for name in names if changed.get(name) != given.get(name)}
