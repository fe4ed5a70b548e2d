"""Retrieval: each query is a sample, scored as trec_eval scores it."""

from contextlib import suppress
from itertools import pairwise

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints, ids_left_out, is_among, place_in_run, ratio
from slicewise.core.errors import InputError, file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import (
    Dataset,
    DatasetInfo,
    Inferences,
    InferencesInfo,
    JudgedInfo,
    Outcomes,
)
from slicewise.core.model.options import number_option
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.ids import as_index, match_ids
from slicewise.core.readers.columns.metadata import metadata_frame
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import SCORE_NAMES, Tiers, choose_column, named_like
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.json_table import QUERIES
from slicewise.core.readers.tables.table import Table
from slicewise.core.stats.chance import other_samples
from slicewise.core.tasks.base import FileTask, JudgedTables
from slicewise.core.tasks.metrics import PASS_RATE, Metric
from slicewise.core.tasks.reading import Contents
from slicewise.core.tasks.retrieval.measures import in_ranked_order, measures
from slicewise.core.tasks.retrieval.pairs import (
    ITEMS,
    NOTHING,
    read_pairs,
    read_trec,
    trec_layout,
    without_repeats,
)
from slicewise.core.tasks.retrieval.scorecard import RetrievalScorecard
from slicewise.core.tasks.safeguards import Safeguard
from slicewise.core.tasks.scorecard import Scorecard

_RELEVANCES: Tiers = ({"relevance", "rel", "relevant", "grade", "judgement", "judgment", "label"},)
_RANKS: Tiers = ({"rank", "position"},)
_MOST_GRADE, _SHOWN = 1000, 3
_TRIED_ON_OTHERS = 10  # of a query's top items, to see whether they suit any query as well


MAP = Metric("map", "MAP", "Mean average precision over the queries")
TOP = number_option(
    "top",
    "Top",
    "The rank by which a query must have a relevant item.",
    default=10,
    least=1,
    most=10**6,
)


class Retrieval(FileTask):
    """Ranked retrieval: a query passes if a relevant item is near the top of its ranking."""

    name = "retrieval"
    metrics = (
        MAP,
        Metric("recip_rank", "Reciprocal rank", "One over the rank of the first relevant item"),
        Metric("P_10", "Precision at 10", "The top ten that are relevant"),
        Metric("recall_100", "Recall at 100", "Relevant items that are in the top hundred"),
        Metric("ndcg_cut_10", "NDCG at 10", "Graded relevance in the top ten, against the ideal"),
    )
    primary = MAP
    safeguards = (
        Safeguard("recip_rank"),
        Safeguard("recall_100"),
        Safeguard("ndcg_cut_10"),
        Safeguard(PASS_RATE),
    )
    unit = "query"
    pass_rate_label = "Queries answered"
    roles = ("id", "truth", "prediction", "score", "model", "seed")
    upload_options = ("score_type",)
    precedence = 2
    options = (TOP,)

    def __init__(self, configuration: Configuration | None = None) -> None:
        super().__init__(configuration)
        self._top = self.chosen(TOP)
        self.pass_rule = f"A query passes when a relevant item is in its top {self._top}."

    def recognise(self, source: Source) -> Contents | None:
        with suppress(InputError):
            columns = trec_layout(source) or list(read_table(source).columns)
            if named_like(columns, QUERIES) and named_like(columns, ITEMS):
                ranked = bool(named_like(columns, (*SCORE_NAMES, *_RANKS)))
                graded = bool(named_like(columns, _RELEVANCES))
                return Contents(truth=graded or not ranked, inferences=ranked)
        return None

    def ids_in(self, source: Source) -> list[str] | None:
        if not trec_layout(source):
            return None
        queries: list[str] = source.parsed(read_trec).text("query").unique().to_pylist()
        return queries

    def read_truth(self, upload: Upload, findings: Findings) -> Dataset:
        table, rows = read_pairs(upload, findings, "item")
        grades = _RELEVANCES if findings.truth_from_inferences else (*_RELEVANCES, {"score"})
        if column := choose_column(table, upload, findings, "truth", grades):
            grade = table.numbers(column, findings, if_bad=0)
            bad = ~(np.abs(grade) <= _MOST_GRADE) | (grade % 1 != 0)
            table.flag(
                findings, bad, column, "Relevance is a whole number: 0 for none, 1 and up for some."
            )
        elif named_like(table.columns, (*SCORE_NAMES, *_RANKS)):
            raise file_error(
                table.file,
                "It is a ranking, and no ground truth. Give the judgements"
                + option_hint("--truth")
                + ".",
            )
        else:
            grade = np.ones(len(table))
            findings.note("it has no column of relevance, so every item in it is relevant.")
        rows = without_repeats(rows.assign(relevance=grade), table, findings)
        rows = rows[rows["item"] != NOTHING]
        findings.stop_if_flagged()
        sample, queries = pd.factorize(rows["query"])
        info = DatasetInfo(id_column=findings.roles["id"])
        return Dataset(
            task=self.name,
            ids=as_index(list(queries)),
            metadata=_query_metadata(table, rows.index.to_numpy(), sample, findings),
            truth=pd.DataFrame(
                {
                    "sample": sample.astype(np.int32),
                    "item": rows["item"].array,
                    "relevance": rows["relevance"].to_numpy(np.int32),
                }
            ),
            info=dict(info),
        )

    def read_inferences(self, upload: Upload, dataset: Dataset, findings: Findings) -> Inferences:
        table, rows = read_pairs(upload, findings, "prediction")
        column = choose_column(table, upload, findings, "score", (*SCORE_NAMES, *_RANKS))
        if column is None:
            score = -np.arange(len(table), dtype=np.float64)
            findings.note("it has no score or rank, so each query's items are ranked as listed.")
        else:
            falling = upload.score_type == "distance" or named_like(
                [column], (*_RANKS, {"distance"})
            )
            score = table.numbers(column, findings, if_bad=0) * (-1 if falling else 1)
            table.flag(findings, np.isnan(score), column, "Give each item its score.")
            _warn_of_other_ranks(table, rows["query"], score, column, upload, findings)
        rows = without_repeats(rows.assign(score=score), table, findings)
        findings.stop_if_flagged()
        sample, queries = pd.factorize(rows["query"])
        is_item = (rows["item"] != NOTHING).to_numpy()
        ids, rows, sample = as_index(list(queries)), rows[is_item], sample[is_item]
        places = match_ids(ids, dataset.ids, findings)
        findings.unknown = ids[places < 0].tolist()
        findings.missing = ids_left_out(dataset.ids, places)
        if (places < 0).all():
            raise file_error(
                table.file,
                f"None of its queries, such as {examples(ids, 3)}, is in the ground truth, which "
                f"has {examples(dataset.ids, 3)}.",
            )
        if findings.roles.get("score") is None and named_like(table.columns, _RELEVANCES):
            finding = "It has grades of relevance and no scores, as the judgements themselves do."
            findings.doubt("copy-of-truth", finding, "Give the model's own ranking.")
        if not is_among(rows["item"], dataset.truth["item"]).any():
            findings.doubt(
                "chance",
                f"None of its items, such as {examples(rows['item'], 3)}, has been judged.",
                "Check that both files name the items alike.",
            )
        info = InferencesInfo(layout={})
        return Inferences(
            ids=dataset.ids.take(np.maximum(places, 0)).where(places >= 0, ids),
            failed=np.zeros(len(ids), dtype=bool),
            rows=pd.DataFrame(
                {
                    "sample": sample.astype(np.int32),
                    "item": rows["item"].array,
                    "score": rows["score"].array,
                }
            ),
            info=dict(info),
        )

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: InferencesInfo
    ) -> tuple[JudgedTables, JudgedInfo]:
        relevant, ranked = dataset.truth[dataset.truth["relevance"] > 0], in_ranked_order(rows)
        units, every = measures(ranked, relevant, len(dataset)), pd.RangeIndex(len(dataset))
        units["rank"] = ratio(1, units["recip_rank"].to_numpy()).round()
        units["truth"] = _first_few(relevant.sort_values("sample", kind="stable")).reindex(
            every, fill_value="(nothing relevant)"
        )
        top = ranked[place_in_run(ranked["sample"].to_numpy()) < _TRIED_ON_OTHERS]
        others = other_samples(len(dataset))[top["sample"].to_numpy()]
        for name, queries in (("own fit", top["sample"].to_numpy()), ("shuffled fit", others)):
            fits = top.assign(query=queries).merge(
                relevant.rename(columns={"sample": "query"}), on=["query", "item"]
            )
            units[name] = every.isin(fits["sample"]) * 1.0
        units["top items"] = _first_few(ranked).reindex(every, fill_value="")
        first = ranked.drop_duplicates("sample").set_index("sample")["item"].astype("str")
        units["first item"] = first.reindex(every, fill_value="")
        units["answer"] = [
            "nothing relevant found" if np.isnan(rank) else f"first relevant at rank {rank:.0f}"
            for rank in units["rank"]
        ]
        notes = []
        if unanswerable := len(dataset) - relevant["sample"].nunique():
            notes.append(
                f"Nothing is relevant to {counted(unanswerable, 'query')}. As in trec_eval, each "
                "scores 0."
            )
        return {"units": units}, {"notes": notes}

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        card = RetrievalScorecard(outcomes, self.metrics, threshold)
        card.top = self._top
        card.passed = card.column("rank") <= self._top
        return card


def _warn_of_other_ranks(
    table: Table, queries: pd.Series, score: Floats, column: str, upload: Upload, findings: Findings
) -> None:
    """Doubt a score that runs against the file's own column of ranks."""
    for name in set(named_like(table.columns, _RANKS)) - {column}:
        rank = parse_numbers(table.columns[name], comma_is_decimal=False).values
        ranked = pd.DataFrame({"query": queries, "rank": rank, "score": score})
        steps = ranked.sort_values("rank").groupby("query")["score"].diff()
        if (steps > 0).sum() > 9 * (steps < 0).sum():
            findings.doubt(
                "score-direction",
                f"Its {quoted(column)} rises where its {quoted(name)} falls behind, and decides "
                "the order.",
                "If it is a distance, say so" + option_hint("--score-type", "distance") + ".",
                stated=upload.score_type == "raw",
            )


def _query_metadata(table: Table, rows: Ints, sample: Ints, findings: Findings) -> pd.DataFrame:
    """Return the queries' metadata: the other columns that are constant within each query."""
    places, firsts = np.full(len(table), -1), np.unique(sample, return_index=True)[1]
    places[rows[firsts]] = np.arange(len(firsts))
    used = [name for role, name in findings.roles.items() if role != "weight"]
    spare = [] if findings.truth_from_inferences else [n for n in table.columns if n not in used]
    steady = [
        n
        for n in spare
        if table.text(n).take(rows).equals(table.text(n).take(rows[firsts][sample]))
    ]
    return metadata_frame(table, steady, places, len(firsts))


def _first_few(rows: pd.DataFrame) -> pd.Series:
    """Return each query's first few items as one text. `rows` is sorted by query."""
    place = place_in_run(rows["sample"].to_numpy())
    rows, place = rows[place <= _SHOWN], place[place <= _SHOWN]
    shown, starts = rows["item"].where(place < _SHOWN, "…").tolist(), np.flatnonzero(place == 0)
    texts = [", ".join(shown[first:stop]) for first, stop in pairwise([*starts, len(shown)])]
    return pd.Series(texts, index=rows["sample"].to_numpy()[starts], dtype="str")


TASK = Retrieval()
