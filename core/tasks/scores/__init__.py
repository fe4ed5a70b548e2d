"""The task of answers that a judge has already scored, which needs no ground truth."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, cast

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints
from slicewise.core.errors import InputError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import (
    Dataset,
    Inferences,
    InferencesInfo,
    JudgedInfo,
    Outcomes,
    Status,
    Tables,
    fingerprints,
)
from slicewise.core.readers.boxes import is_table
from slicewise.core.readers.columns.score_columns import holds_own_scores, models_by_column
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.logs import log_reader
from slicewise.core.tasks.base import FileTask, JudgedTables
from slicewise.core.tasks.metrics import Metric
from slicewise.core.tasks.reading import Contents
from slicewise.core.tasks.safeguards import Safeguard
from slicewise.core.tasks.scorecard import Scorecard
from slicewise.core.tasks.scores.declared import (
    ANY_SCORE,
    BETTER,
    HUMAN_MARKS,
    PASS_SCORE,
    Score,
    metrics_of,
    with_ways,
)
from slicewise.core.tasks.scores.inferences import read_answers, value_column
from slicewise.core.tasks.scores.samples import IDENTITY, read_dataset
from slicewise.core.tasks.scores.scorecard import DECIDING, ScoresCard
from slicewise.core.tasks.scores.sheets import open_sheet

_ROWS_HASHED = 10_000  # at once, since hashing makes Python strings of long answers


class Scores(FileTask):
    """Scores from any judge. Its metrics are the scores that the dataset declares."""

    name = "scores"
    unit = "sample"
    pass_rate_label = "Passed"
    pass_rule = (
        "A sample passes by its pass mark, or else by the primary score, as the notes say. Its "
        "repeats are averaged first."
    )
    options = (BETTER, PASS_SCORE, HUMAN_MARKS)
    roles: ClassVar[tuple[str, ...]] = (
        *("id", "score", "human", "question", "truth", "prediction"),
        *("model", "seed"),
    )
    precedence = 20

    def __init__(self, configuration: Configuration | None = None) -> None:
        super().__init__(configuration)
        scores: Sequence[Score] = [ANY_SCORE]
        if self.configuration.scores:
            declared = cast(Sequence[Score], self.configuration.scores)
            ways = self.chosen(BETTER)
            scores = with_ways(declared, ways or {})
        self._declared = metrics_of(scores)
        self.metrics = tuple(self._declared)
        self.primary = self.metrics[0]
        self.safeguards = tuple(
            Safeguard(metric.key, doubling=metric.may_double)
            for metric, score in self._declared.items()
            if score["role"] == "score" and metric != self.primary
        )

    @property
    def pass_rate(self) -> Metric:
        """The share of samples that pass. "Pass rate" is a pass mark's mean over all repeats."""
        return replace(super().pass_rate, label="Share of passing samples")

    def recognise(self, source: Source) -> Contents | None:
        is_scored = log_reader(source) is not None
        with suppress(InputError):
            is_scored = is_scored or (is_table(source) and holds_own_scores(read_table(source)))
        return Contents(truth=True, inferences=True) if is_scored else None

    def models_in(self, source: Source) -> dict[str, dict[str, str]]:
        found = models_by_column(read_table(source))
        return {model: {"score": column} for model, column in found.items()}

    def ids_in(self, source: Source) -> list[str] | None:
        table = read_table(source)
        everyone = Upload(source, columns={"model": "", "seed": ""})
        column = "id" if table.log else open_sheet(everyone, Findings(file=source.name)).id
        return None if column is None else table.text(column).unique().to_pylist()

    def read_truth(self, upload: Upload, findings: Findings) -> Dataset:
        return read_dataset(self.name, upload, findings)

    def read_inferences(self, upload: Upload, dataset: Dataset, findings: Findings) -> Inferences:
        return read_answers(upload, dataset, findings)

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: InferencesInfo
    ) -> tuple[JudgedTables, JudgedInfo]:
        """Put the repeats in the order of the samples. Their scores are taken as they are."""
        truth = dataset.truth
        units = pd.DataFrame({"id": dataset.ids, "truth": truth["value"]})
        units = units.join(truth[["question", *IDENTITY]])
        if not rows["sample"].is_monotonic_increasing:
            rows = rows.sort_values("sample", kind="stable", ignore_index=True)

        def prints() -> pd.DataFrame:
            # Each sample's place is added, or a baseline that passes all would seem to give one
            # answer to everything, and lose its safeguards.
            told = rows.drop(columns=["prompt", "reason"], errors="ignore")
            hashes = np.arange(len(dataset), dtype=np.uint64)
            for start in range(0, len(told), _ROWS_HASHED):
                hashes += fingerprints(told.iloc[start : start + _ROWS_HASHED], len(dataset))
            return pd.DataFrame({"hash": hashes})

        return {"units": units, "repeats": rows, "fingerprints": prints}, {"notes": []}

    def decided_by(self, outcomes: Outcomes, key: str | None) -> Outcomes:
        """Let the chosen score say which samples pass. One that lacks it has no inference."""
        score = self._deciding(key)
        if outcomes.info.get(DECIDING) == score.key:
            return outcomes
        rows, status = outcomes.tables["repeats"], outcomes.status
        is_scored = np.zeros(len(status), dtype=bool)
        if (column := value_column(score.key)) in rows:
            is_scored[rows["sample"][rows[column].notna()]] = True
        status = np.where(is_scored | (status == Status.MISSING), status, Status.FAILED)
        tables = {name: lambda name=name: outcomes.tables[name] for name in outcomes.tables}
        return replace(
            outcomes,
            tables=Tables({**tables, "status": pd.DataFrame({"status": status})}),
            info=outcomes.info | {DECIDING: score.key},
        )

    def _deciding(self, key: str | None) -> Metric:
        """Return the score with this key. For a latency, or an unknown key, it is the first."""
        own = [m for m, score in self._declared.items() if score["role"] != "measure"]
        named = [m for m in own if key is not None and m.key.casefold() == key.casefold()]
        return min(named, key=lambda metric: metric.key != key, default=self.primary)

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        return ScoresCard(
            outcomes if DECIDING in outcomes.info else self.decided_by(outcomes, None),
            self._declared,
            threshold,
            pass_score=self.chosen(PASS_SCORE),
            are_marks_random=self.chosen(HUMAN_MARKS) == "random",
        )


TASK = Scores()
