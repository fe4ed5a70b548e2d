import pandas as pd
import pytest

from slicewise import demo
from slicewise.sample_data import DIGITS, make_digits


def test_the_newest_model_is_better_on_average_and_worse_on_one_condition(workspace):
    filled = demo.filled_demo(workspace)
    comparison = filled.compare(*filled.runs.all()[-2:])
    worse = comparison.slices.query("status == 'worse'")["slice"].tolist()
    assert comparison.candidate.model == "digits-v3" and comparison.change.low > 0
    assert (comparison.verdict.outcome, worse) == ("fail", ["condition = faded"])
    assert demo.filled_demo(workspace).runs.all() == filled.runs.all()


def test_the_script_makes_the_committed_files(tmp_path):
    make_digits.main(tmp_path)
    assert (tmp_path / "truth.csv").read_text() == (DIGITS / "truth.csv").read_text()
    made, kept = (
        pd.read_csv(folder / "digits-v3.csv", index_col="id").idxmax(axis=1)
        for folder in (tmp_path, DIGITS)
    )
    assert (made == kept).mean() == pytest.approx(1, abs=0.02)  # training varies with the BLAS
