"""The tasks whose files are tables, beside pandas with scikit-learn, and beside trec_eval."""

from pathlib import Path
from statistics import fmean

from races import Figures, WholeProcess

_EVALUATE, _PEER = "evaluate model.csv", "pandas, scikit-learn"


def sklearn_classification() -> Figures:
    import pandas as pd
    from sklearn import metrics

    table = pd.read_csv("truth.csv").merge(pd.read_csv("model_b.csv"), on="id")
    both = table["label"], table["prediction"]
    return {
        "accuracy": metrics.accuracy_score(*both),
        "macro_f1": metrics.f1_score(*both, average="macro"),
        "balanced_accuracy": metrics.balanced_accuracy_score(*both),
        "mcc": metrics.matthews_corrcoef(*both),
    }


def sklearn_regression() -> Figures:
    import pandas as pd
    from sklearn import metrics

    table = pd.read_csv("model.csv")
    both = table["target"], table["prediction"]
    return {
        "mae": metrics.mean_absolute_error(*both),
        "rmse": metrics.root_mean_squared_error(*both),
        "r2": metrics.r2_score(*both),
        "median_error": metrics.median_absolute_error(*both),
    }


def sklearn_multilabel() -> Figures:
    import pandas as pd
    from sklearn import metrics
    from sklearn.preprocessing import MultiLabelBinarizer

    table, binarizer = pd.read_csv("model.csv"), MultiLabelBinarizer(sparse_output=True)
    true = binarizer.fit_transform(table["labels"].str.split("|"))
    both = true, binarizer.transform(table["prediction"].str.split("|"))
    return {
        "accuracy": metrics.accuracy_score(*both),
        "micro_f1": metrics.f1_score(*both, average="micro"),
        "macro_f1": metrics.f1_score(*both, average="macro"),
        "hamming_loss": metrics.hamming_loss(*both),
    }


def sklearn_verification() -> Figures:
    import pandas as pd
    from sklearn import metrics

    table = pd.read_csv("model.csv")
    false, true, _ = metrics.roc_curve(table["same"], table["similarity"], drop_intermediate=False)
    return {"roc_auc": metrics.auc(false, true), "fnmr": 1 - true[false <= 0.001].max()}


def pandas_scores() -> Figures:
    import pandas as pd

    return {"passed": pd.read_json("model.jsonl", lines=True)["passed"].mean()}


def trec_eval() -> Figures:
    import pytrec_eval

    with Path("truth.qrels").open() as truth, Path("model.run").open() as run:
        judgements, ranking = pytrec_eval.parse_qrel(truth), pytrec_eval.parse_run(run)
    keys = {"map", "recip_rank", "P_10", "recall_100", "ndcg_cut_10"}
    queries = pytrec_eval.RelevanceEvaluator(judgements, keys).evaluate(ranking).values()
    return {key: fmean(query[key] for query in queries) for key in keys}


RACES = {
    "classification": WholeProcess(
        title="A million classifications",
        files="million",
        command="evaluate model_b.csv --truth truth.csv",
        peer=_PEER,
        theirs=sklearn_classification,
    ),
    "regression": WholeProcess(
        title="500,000 regressions",
        files="regression",
        command=_EVALUATE,
        peer=_PEER,
        theirs=sklearn_regression,
    ),
    "multilabel": WholeProcess(
        title="200,000 sets of labels",
        files="multilabel",
        command=_EVALUATE,
        peer=_PEER,
        theirs=sklearn_multilabel,
    ),
    "verification": WholeProcess(
        title="500,000 pairs to verify",
        files="verification",
        command=_EVALUATE,
        peer=_PEER,
        theirs=sklearn_verification,
    ),
    "scores": WholeProcess(
        title="20,000 scored answers of 1 kB",
        files="scores",
        command="evaluate model.jsonl",
        peer="pandas",
        theirs=pandas_scores,
    ),
    "retrieval": WholeProcess(
        title="5,000 rankings of 100 items",
        files="retrieval",
        command="evaluate model.run --truth truth.qrels",
        peer="pytrec_eval",
        theirs=trec_eval,
    ),
}
