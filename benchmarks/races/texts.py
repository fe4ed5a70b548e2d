"""Entities, transcripts and translations, beside seqeval, jiwer, sacreBLEU and rouge-score."""

import csv
from pathlib import Path
from statistics import fmean

from races import Figures, WholeProcess

_EVALUATE = "evaluate model.csv"


def _columns(*names: str) -> list[list[str]]:
    with Path("model.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [[row[name] for row in rows] for name in names]


def seqeval_entities() -> Figures:
    from seqeval.metrics.sequence_labeling import precision_recall_fscore_support

    true, found = ([cell.split() for cell in each] for each in _columns("tags", "prediction"))
    figures = precision_recall_fscore_support(true, found, average="micro")
    return dict(zip(("precision", "recall", "f1"), figures[:3], strict=True))


def jiwer_rates() -> Figures:
    import jiwer

    true, heard = _columns("transcript", "prediction")
    return {"wer": jiwer.wer(true, heard), "cer": jiwer.cer(true, heard)}


def sacrebleu_scores() -> Figures:
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    true, said = _columns("reference", "prediction")
    scorers = {"bleu": BLEU(), "chrf": CHRF()}
    return {key: each.corpus_score(said, [true]).score / 100 for key, each in scorers.items()}


def rouge_scores() -> Figures:
    from rouge_score.rouge_scorer import RougeScorer

    keys = ["rougeL", "rouge1", "rouge2"]
    scores = list(map(RougeScorer(keys).score, *_columns("reference", "prediction")))
    return {key: fmean(each[key].fmeasure for each in scores) for key in keys}


RACES = {
    "entities": WholeProcess(
        title="The entities of 10,000 sentences",
        files="entities",
        command=_EVALUATE,
        peer="seqeval",
        theirs=seqeval_entities,
    ),
    "transcripts": WholeProcess(
        title="Word and character error rates of 20,000 utterances",
        files="transcripts",
        command=_EVALUATE,
        peer="jiwer",
        theirs=jiwer_rates,
    ),
    "translations": WholeProcess(
        title="BLEU and chrF of 5,000 sentences",
        files="translations",
        # Of ten times as much text, they are worked out only because these rules name them.
        command=f"{_EVALUATE} --rules rules.toml",
        peer="sacreBLEU",
        theirs=sacrebleu_scores,
    ),
    "rouge": WholeProcess(
        title="ROUGE of 5,000 sentences",
        files="translations",
        command=_EVALUATE,
        peer="rouge-score",
        theirs=rouge_scores,
    ),
}
