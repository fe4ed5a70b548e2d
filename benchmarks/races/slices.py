"""Slices of a million classifications, beside pandas with scikit-learn, and beside sliceline."""

from typing import Any

from races import Figures, InProcess, Work

_NUMBERS = ["speed", "light"]


def _evaluation() -> Any:
    from slicewise import Workspace

    check = Workspace().check(truth="truth.csv", inferences={"model": "model_b.csv"})
    return Workspace().evaluate_files(check)


def _table() -> Any:
    import pandas as pd

    return pd.read_csv("truth.csv").merge(pd.read_csv("model_b.csv"), on="id")


def our_slices() -> Work:
    from make_million import SLICE_BY

    evaluation = _evaluation()

    def work() -> Figures:
        found = evaluation.metrics_by_slice(SLICE_BY, metrics=["accuracy"])["accuracy"]
        return {str(at): value for at, value in enumerate(found.tolist())}

    return work


def pandas_slices() -> Work:
    from sklearn.metrics import accuracy_score

    from make_million import SLICE_BY

    table = _table()

    def work() -> Figures:
        parts = enumerate(part for columns in SLICE_BY for _, part in table.groupby(columns))
        return {str(at): accuracy_score(part["label"], part["prediction"]) for at, part in parts}

    return work


def our_discovery() -> Work:
    import scipy.special  # noqa: F401  (imports are timed on neither side)

    from make_million import PLANTED, VALUES

    evaluation = _evaluation()
    planted = " and ".join(f"{name} = {value}" for name, value in PLANTED.items())

    def work() -> Figures:
        first = evaluation.discover([*VALUES, *_NUMBERS], depth=2).findings[0]
        return {"is_planted_first": float(first.name == planted)}

    return work


def sliceline_discovery() -> Work:
    import pandas as pd
    from sliceline.slicefinder import Slicefinder

    from make_million import PLANTED, VALUES

    table = _table()

    def work() -> Figures:
        binned = table[list(VALUES)].assign(**{n: pd.qcut(table[n], 10, False) for n in _NUMBERS})
        errors = (table["label"] != table["prediction"]).to_numpy(float)
        finder = Slicefinder(alpha=0.99, max_l=2, min_sup=1000, verbose=False).fit(binned, errors)
        values = zip(binned.columns, finder.top_slices_[0], strict=True)
        first = {name: value for name, value in values if value is not None}
        return {"is_planted_first": float(first == PLANTED)}

    return work


RACES = {
    "million-slices": InProcess(
        title="Accuracy on 1,337 slices of a million",
        files="million",
        ours=our_slices,
        peer="pandas, scikit-learn",
        theirs=pandas_slices,
        most_time=1 / 100,
        peer_rounds=1,
    ),
    "discovery": InProcess(
        title="Discovery on a million, depth two",
        files="million",
        ours=our_discovery,
        peer="sliceline",
        theirs=sliceline_discovery,
        most_time=1 / 50,
        peer_rounds=0,
    ),
}
