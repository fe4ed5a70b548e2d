"""`Inspections`: the methods that `Evaluation` and `Comparison` share for looking into samples."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self

from slicewise.core.analysis.labels.what_if import WhatIf
from slicewise.core.analysis.labels.wrong_labels import WrongLabels
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.slices.sample_map import SampleMap
from slicewise.core.analysis.verdict.outcome import Verdict
from slicewise.core.arrays import Bools, is_among
from slicewise.core.errors import SlicewiseError
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import examples


class Inspections(ABC):
    """Maps a result's samples, and finds its likely wrong labels. The verdict is not affected."""

    _pair: Pair
    _scope: Scope

    @property
    @abstractmethod
    def verdict(self) -> Verdict: ...

    @abstractmethod
    def _keeping(self, kept: Bools) -> Self:
        """Return the result anew, on only the samples that are true in a mask of the dataset."""

    @abstractmethod
    def _figure_beside(self, whole: Self) -> str:
        """Return a sentence on the primary metric here, and in the result on all samples."""

    @property
    def _judged_models(self) -> list[Judged]:
        return list(dict.fromkeys(self._pair.models))

    @cached_property
    def map(self) -> SampleMap | None:
        """The samples or objects by their embeddings, or None if the dataset has none."""
        if (embeddings := self._scope.dataset.embeddings) is None:
            return None
        return SampleMap(self._judged_models, self._scope.samples, embeddings)

    @cached_property
    def wrong_labels(self) -> WrongLabels:
        """The labels that the models confidently contradict, or that a near-duplicate does."""
        return WrongLabels(self._judged_models, self._scope.samples)

    def what_if_without(self, ids: Iterable[str]) -> WhatIf:
        """Return whether the verdict would change without some samples. This result stays as it is.

        Args:
            ids: The samples' ids, such as `wrong_labels.ids`.

        Raises:
            SlicewiseError: If the dataset has no sample with one of the ids.
        """
        named = frozenset([ids] if isinstance(ids, str) else map(str, ids))
        if named not in self._what_ifs:
            self._what_ifs[named] = self._what_if(sorted(named))
        return self._what_ifs[named]

    @cached_property
    def _what_ifs(self) -> dict[frozenset[str], WhatIf]:
        return {}

    def _what_if(self, ids: list[str]) -> WhatIf:
        known, samples, actual = self._scope.dataset.ids, self._scope.samples, self.verdict.outcome
        kept = ~is_among(known, ids)
        if (~kept).sum() < len(ids):
            unknown = (each for each in ids if each not in known)
            raise SlicewiseError(f"The dataset has no sample {examples(unknown)}.")
        left_out = int((~kept[samples]).sum())
        if not left_out:
            return WhatIf(left_out=0, actual=actual, would_be=actual)
        if not self._pair.baseline.total_weight(samples[kept[samples]]):
            return WhatIf(left_out=left_out, actual=actual, would_be=None)
        rest = self._keeping(kept)
        return WhatIf(
            left_out=left_out,
            actual=actual,
            would_be=rest.verdict.outcome,
            figure=rest._figure_beside(self),
        )
