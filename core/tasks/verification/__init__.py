"""The 1:1 verification task, in which each sample is a genuine pair or an impostor pair."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, TypedDict, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Ints
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, DatasetInfo, Outcomes
from slicewise.core.model.options import number_option
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.columns.labels import distinct, label_key
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import (
    ID_NAMES,
    LABEL_NAMES,
    SCORE_NAMES,
    TRUTH_NAMES,
    doubt_a_copy_of_the_truth,
    named_like,
    plain_name,
)
from slicewise.core.readers.columns.samples import open_table, read_samples
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.table import Table
from slicewise.core.stats.roc import RocArea
from slicewise.core.tasks.base import JudgedTables
from slicewise.core.tasks.guessing_evidence import ROWS_PROBED
from slicewise.core.tasks.per_sample import (
    ColumnTask,
    per_sample,
)
from slicewise.core.tasks.safeguards import Safeguard
from slicewise.core.tasks.scorecard import Scorecard
from slicewise.core.tasks.verification.scorecard import (
    DIFFERENT,
    SAME,
    Decisions,
    VerificationOutcomesInfo,
    eer,
    fmr,
    fnmr,
    fte,
    roc_auc,
)

_SPELLINGS = {
    **dict.fromkeys(["1", "yes", "y", "same", "genuine", "match", "mated", "target"], SAME),
    **dict.fromkeys(
        [
            "0",
            "-1",
            "no",
            "n",
            "different",
            "impostor",
            "imposter",
            "non-match",
            "nonmatch",
            "no match",
            "mismatch",
            "non-mated",
            "nontarget",
        ],
        DIFFERENT,
    ),
}
_OWN_NAMES = {"same", "issame", "genuine", "isgenuine", "mated", "sameperson", "sameidentity"}
_MEASURES = {
    kind + measure
    for kind in ("", "cosine", "cos", "euclidean", "l2")
    for measure in ("similarity", "sim", "distance", "dist")
} | {"cosine"}
_SIDES = (("a", "b"), ("1", "2"), ("x", "y"), ("left", "right"), ("probe", "reference"))
_ITEM = re.compile(r"(image|img|file|filename|path|locator|face|template)(id|path)?")
_IDENTITY = re.compile(r"(identity|person|subject|speaker)(id|name)?")
_PAIR, _GROUP = "pair", "identity"
ENROLLED = ("enrolled_a", "enrolled_b")  # optional columns: whether each side gave an embedding


TARGET_FMR = number_option(
    "target_fmr",
    "Target FMR",
    "The false-match rate that a verifier's threshold is set for.",
    default=0.001,
    least=1e-9,
    most=1.0,
)


class PairsInfo(DatasetInfo, total=False):
    """Verification's keys of `Dataset.info`."""

    sides: list[str]  # the two columns that name a pair's items; empty if there are none


class Layout(TypedDict):
    """How the rows of a verifier's inferences are read."""

    is_distance: bool  # whether a lower score means more alike


class VerifierInfo(TypedDict):
    """Verification's keys of `Inferences.info`."""

    layout: Layout


class Verification(ColumnTask):
    """1:1 verification: a pair passes if its score is on the right side of the threshold."""

    name = "verification"
    metrics = (fnmr, fmr, fte, roc_auc, eer)
    primary = fnmr
    safeguards = (Safeguard("fmr", doubling=True), Safeguard("fte"), Safeguard("roc_auc"))
    unit = "pair"
    pass_rule = "A pair passes when it is decided rightly at the model's threshold."
    pass_rate_label = "Decided rightly"
    roles = ("id", "truth", "score", "model", "seed")
    upload_options = ("score_type",)
    options = (TARGET_FMR,)
    truth_names = (_OWN_NAMES, *TRUTH_NAMES, *LABEL_NAMES, {"decision", "match", "ismatch"})
    answer_names = (_MEASURES, *SCORE_NAMES)
    answer_role = "score"
    empty_is_an_answer = True

    def is_plainly_truth(self, table: Table, column: str) -> bool:
        is_binary = all(label_key(cell) in _SPELLINGS for cell in distinct(table.text(column))[0])
        return is_binary and (
            plain_name(column) in _OWN_NAMES or bool(_two_sides(table.columns, _ITEM))
        )

    def open_samples(
        self, upload: Upload, findings: Findings, dataset: Dataset | None = None
    ) -> tuple[Table, pd.Index]:
        """Read the table, and make ids of each pair's two sides if it has no id column.

        Then the order of the rows cannot matter.
        """
        table = open_table(upload, findings)
        sides = _two_sides(table.columns, _ITEM)
        by_pair = dataset is None or dataset.shared_info["id_column"] == _PAIR
        has_id = "id" in upload.columns or named_like(table.columns, ID_NAMES[:1])
        if sides and by_pair and not has_id:
            names = pc.binary_join_element_wise(
                *map(table.text, sides), pa.scalar(" | ", pa.large_string())
            )
            table = replace(table, columns={**table.columns, _PAIR: names})
            upload = replace(upload, file=upload.source, columns={**upload.columns, "id": _PAIR})
        return read_samples(upload, findings, dataset, table=table)

    def cells(self, table: Table, column: str, findings: Findings) -> pd.Series:
        spellings, places = distinct(table.text(column))
        meant = pd.Series([_SPELLINGS.get(label_key(each)) for each in spellings], dtype="str")
        cells = meant.iloc[places].reset_index(drop=True)
        table.flag(
            findings,
            cells.isna().to_numpy(),
            column,
            "Write 1 or same for a genuine pair, and 0 or different for an impostor.",
        )
        return cells

    def dataset_of(
        self, ids: pd.Index, truth: pd.Series, column: str, findings: Findings
    ) -> Dataset:
        dataset, table = super().dataset_of(ids, truth, column, findings), findings.table
        assert table is not None
        metadata = dataset.metadata
        info = dataset.info | PairsInfo(sides=_two_sides(table.columns, _ITEM))
        identities = _two_sides(table.columns, _IDENTITY) or named_like(table.columns, [{_GROUP}])
        if identities:
            cells = pd.Series(table.text(identities[0]).to_pandas(), dtype="str")
            metadata = metadata.assign(**{_GROUP: cells.where(cells != "")})
            info = info | PairsInfo(group_by=_GROUP)
        return replace(dataset, metadata=metadata, info=info)

    def answers(
        self, table: Table, upload: Upload, dataset: Dataset, findings: Findings
    ) -> tuple[Mapping[str, Any], dict[str, Any]]:
        column = self.needed_column(table, upload, findings, "score", self.answer_names)
        own = [name for name in ENROLLED if name in table.columns]
        # In a table of scores, the other columns of fractions are other models', and no metadata.
        others = [
            name
            for name in table.columns
            if re.search(r"cosine|euclid|dist|sim|score", name, re.I)
            if _holds_fractions(table, name)
        ]
        findings.outputs.update([column, *own, *others])
        is_named_distance = bool(re.search("dist|euclid", column, re.I))
        is_stated = upload.score_type != "probability"
        is_distance = upload.score_type == "distance" if is_stated else is_named_distance
        if is_distance and upload.score_type != "distance":
            findings.note(f"by its name, {quoted(column)} is a distance: lower means the same.")
        score = table.numbers(column, findings)
        assert findings.places is not None
        genuine = (dataset.truth["value"] == SAME).to_numpy()[findings.places]
        known = ~np.isnan(score) & (findings.places >= 0)
        similarity = -score if is_distance else score
        area = RocArea(similarity[known], genuine[known])(None)[0] if known.any() else np.nan
        if area < 0.4:
            findings.doubt(
                "score-direction",
                "Its scores rank impostors first.",
                "Say which way they run"
                + option_hint("--score-type", "raw" if is_distance else "distance")
                + ".",
                # A direction that was stated for the sake of the other model settles nothing.
                stated=is_stated and is_distance == is_named_distance,
            )
        if known.any() and (score == genuine)[known].all():
            doubt_a_copy_of_the_truth(findings, "score", [dataset.shared_info["truth_column"]])
        if unscored := int(np.isnan(score).sum()):
            findings.note(
                f"no score in {counted(unscored, 'row')}. They count as failures to enrol."
            )
        enrolled = {name: table.numbers(name, findings) for name in own if len(own) == 2}
        return {"score": score, **enrolled}, dict(Layout(is_distance=is_distance))

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: VerifierInfo
    ) -> tuple[JudgedTables, VerificationOutcomesInfo]:
        answers = per_sample(rows, dataset)
        units = pd.DataFrame({"truth": dataset.truth["value"], "score": answers["score"]})
        every, scored = np.arange(len(units)), units["score"].notna().to_numpy()
        images = np.concatenate([every, every])
        metadata = dataset.metadata
        side_columns = cast(PairsInfo, dataset.info)["sides"]
        sides = [metadata[name] for name in side_columns if name in metadata]
        if len(sides) == 2:
            images = pd.factorize(pd.concat(sides).astype("str"), use_na_sentinel=False)[0]
        # Unless the model says so, an image has enrolled if any of its pairs has a score.
        enrolled = np.bincount(images, np.tile(scored, 2))[images] > 0
        if ENROLLED[0] in answers:
            enrolled = pd.concat([answers[name] for name in ENROLLED]).to_numpy() > 0
        for name, image, own in zip("ab", np.split(images, 2), np.split(enrolled, 2), strict=True):
            units[f"image_{name}"], units[f"enrolled_{name}"] = image, own
        return {"units": units}, {"sign": -1 if info["layout"]["is_distance"] else 1, "notes": []}

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        card = Decisions(outcomes, self.metrics, None)
        card.decide(samples, threshold, self.chosen(TARGET_FMR))
        return card


def _holds_fractions(table: Table, column: str) -> bool:
    values = parse_numbers(table.columns[column][:ROWS_PROBED], comma_is_decimal=True).values
    return bool((values[np.isfinite(values)] % 1).any())


def _two_sides(columns: Collection[str], kind: re.Pattern[str]) -> list[str]:
    """Return the columns for a pair's two sides, whose names share a stem that fits `kind`.

    >>> _two_sides(["same", "file_y", "file_x"], _ITEM)
    ['file_x', 'file_y']
    """
    by_name = {plain_name(column): column for column in columns}
    for name, column in by_name.items():
        for one, other in _SIDES:
            for stem, twin in (
                (name.removesuffix(one), "{}" + other),
                (name.removeprefix(one), other + "{}"),
            ):
                if stem != name and kind.fullmatch(stem) and twin.format(stem) in by_name:
                    return [column, by_name[twin.format(stem)]]
    return []


TASK = Verification()
