import numpy as np
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from making import answers, evaluate
from slicewise import OneOf, Settings, SlicewiseError


def test_a_slice_is_tested_against_the_rest_and_the_worst_comes_first():
    passes = np.repeat([1, 0, 1, 0, 1, 0], [180, 20, 60, 40, 2, 3])
    site = np.repeat(["a", "b", "tiny"], [200, 100, 5])
    table = evaluate(answers(passes, site=site), slice_by=["site"]).slices
    assert table["status"].tolist() == ["weaker", "stronger", "undecided"]
    row = table.iloc[0]
    assert row["p_value"] == pytest.approx(fisher_exact([[60, 40], [182, 23]]).pvalue)
    assert (row["low"], row["high"]) == pytest.approx(proportion_confint(60, 100, method="wilson"))
    expected = confint_proportions_2indep(60, 100, 182, 205, method="newcomb")
    assert (row["gap_low"], row["gap_high"]) == pytest.approx(expected)


def test_among_some_samples_a_slice_is_tested_against_the_rest_of_those():
    counts = [30, 20, 45, 5, 30, 30]
    file = answers(
        np.repeat([1, 0, 1, 0, 0, 1], counts),
        site=np.repeat(list("aabbbc"), counts),
        healthy=np.repeat(["yes", "no"], [100, 60]),
    )
    model, healthy = evaluate(file, slice_by=["site"]), OneOf("healthy", ["yes"])
    table = model.slices_by(on=healthy)
    assert table[["slice", "status", "failed"]].to_numpy().tolist() == [
        ["site = a", "weaker", 20],
        ["site = b", "stronger", 5],
    ]
    assert table["p_value"][0] == pytest.approx(fisher_exact([[30, 20], [45, 5]]).pvalue)
    assert table.equals(model.slices_by(["site"], healthy))


def test_copies_of_a_sample_add_no_evidence_once_they_are_grouped():
    passes = np.repeat([1, 0, 1, 0], [45, 5, 40, 10])
    site = np.repeat(["a", "b"], 50)
    once = evaluate(answers(passes, site=site), slice_by=["site"]).slices
    copies = answers(passes.repeat(20), site=site.repeat(20), video=np.arange(100).repeat(20))
    fooled = evaluate(copies, slice_by=["site"]).slices
    grouped = evaluate(copies, slice_by=["site"], settings=Settings(group_by="video")).slices
    assert [table["status"][0] for table in (once, fooled, grouped)] == [
        "no clear difference",
        "weaker",
        "no clear difference",
    ]
    assert grouped["gap_low"][0] == pytest.approx(once["gap_low"][0], abs=0.01)


def test_combinations_and_empty_cells_make_slices():
    file = answers([1, 1, 0, 1], sky=["rain", "rain", None, "sun"], hour=[1, 2, 1, 1])
    found = evaluate(file, slice_by=[["sky", "hour"]]).to_dict()["slices"]
    assert [each["where"] for each in found] == [
        {"sky": "rain", "hour": 1},
        {"sky": "rain", "hour": 2},
        {"sky": "sun", "hour": 1},
        {"sky": None, "hour": 1},
    ]
    with pytest.raises(SlicewiseError, match=r"no column 'wind'.*'sky', 'hour'"):
        evaluate(file, slice_by=["wind"])
