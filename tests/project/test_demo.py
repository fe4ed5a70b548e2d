import pandas as pd
import pytest

from slicewise import demo
from slicewise.core.analysis.gallery.items import gallery_of
from slicewise.core.model.dataset_columns import columns_of
from slicewise.sample_data import DIGITS, LOANS, make_digits, make_loans, make_robustness


@pytest.mark.long
def test_each_newest_model_is_better_on_average_and_worse_on_one_slice(workspace):
    filled = demo.filled_demo(workspace)
    runs = filled.runs.all()
    for dataset, newest, weakness in (
        ("Handwritten digits", "digits-v3", "condition = faded"),
        ("Synthetic streets", "detector-v2", "Near pedestrians at night"),
    ):
        comparison = filled.compare(*[run for run in runs if run.dataset == dataset][-2:])
        worse = comparison.slices.query("status == 'worse'")["slice"].tolist()
        assert comparison.candidate.model == newest and comparison.change.low > 0
        assert (comparison.verdict.outcome, worse) == ("fail", [weakness])
        unruled = filled.compare(
            *[run for run in runs if (run.dataset, run.suite) == (dataset, "All samples")][-2:]
        )
        assert unruled.blocking["kind"][0] == "discovered"
    unruled, fair = (
        filled.compare(*[r for r in runs if (r.dataset, r.suite) == (demo.LOANS_DATASET, suite)])
        for suite in ("All samples", demo.LOANS_SUITE)
    )
    assert unruled.verdict.outcome == "pass" and set(unruled.slices["status"]) == {"better"}
    assert any("No rule limits this gap" in note for note in unruled.notes)
    assert [check.kind for check in fair.failures] == ["gap growth"]
    *_, before, last = (each for each in filled.batches.all() if each.batch.name == "scenes")
    assert filled.compare(before.run, last.run).verdict.reason.startswith("On scene = cables")
    models = filled.compare(*(run for run in runs if run.dataset == "Short questions"))
    assert (models.samples, models.verdict.outcome, models.flips.flaky) == (60, "fail", 14)
    assert 3 * models.candidate.values["latency_ms"] < models.baseline.values["latency_ms"]
    of_digits = next(run for run in runs if run.dataset == "Handwritten digits")
    digits = gallery_of(filled.evaluate(of_digits), None)
    with columns_of(digits.dataset).locators.open(4494) as picture:
        assert picture.read().startswith(b"\x89PNG")
    of_relations = {run.model: run for run in runs if run.task == "metamorphic"}
    faded = filled.compare(of_relations["digits-v2"], of_relations["digits-v3"])
    assert len(of_relations) == 5 and faded.slices["slice"][0] == "relation = contrast -75%"
    assert_really_run(filled, of_relations["detector-v2"])
    assert runs[-1].model == "detector-v2" and demo.filled_demo(workspace).runs.all() == runs


def assert_really_run(filled, run):
    """The shipped answers are what the detector gives on the changed pixels."""
    samples = gallery_of(filled.evaluate(run), None).changed
    infer = dict(make_robustness.detectors())[run.model]
    for variant in (0, 301, 898):
        kept, made = samples.answers(variant)[0].case.actual, infer(samples.inputs(variant).changed)
        assert made[0]["bbox"] == pytest.approx(kept[0]["bbox"], abs=1)
        assert made[0]["score"] == pytest.approx(kept[0]["score"], abs=0.02)


def test_the_sample_data_is_under_10_megabytes():
    files = [path for path in DIGITS.parent.rglob("*.*") if path.suffix != ".pyc"]
    assert sum(path.stat().st_size for path in files) < 10**7


@pytest.mark.long
def test_the_script_makes_the_committed_files(tmp_path):
    make_digits.main(tmp_path)
    assert (tmp_path / "truth.csv").read_text() == (DIGITS / "truth.csv").read_text()
    made, kept = (
        pd.read_csv(folder / "digits-v3.csv", index_col="id").idxmax(axis=1)
        for folder in (tmp_path, DIGITS)
    )
    assert (made == kept).mean() == pytest.approx(1, abs=0.02)  # training varies with the BLAS


@pytest.mark.long
def test_the_script_trains_the_committed_risk_models(tmp_path):
    make_loans.main(tmp_path)
    assert pd.read_csv(tmp_path / "truth.csv.gz").equals(pd.read_csv(LOANS / "truth.csv.gz"))
    for name in ("risk-v1.csv.gz", "risk-v2.csv.gz"):
        made, kept = (pd.read_csv(folder / name)["prediction"] for folder in (tmp_path, LOANS))
        assert (made == kept).mean() == pytest.approx(1, abs=0.02)
