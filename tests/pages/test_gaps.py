"""The tabs for gaps, time and raw scores, and the forms that make rules and cases of them."""

import datetime

import numpy as np
import pandas as pd

from making import answers, source
from screens import opened, pressed, said, switched
from slicewise import Between, GapLimit, Upload


def stored(workspace, **files):
    workspace.datasets.store(workspace.check(inferences=files), "d")
    return [workspace.runs.run(name, workspace.suites.get("d")) for name in files]


def field(fields, label):
    return next(each for each in fields if each.label == label)


def test_compas_shows_its_gap_and_a_rule_fails_the_score_that_widens_it(workspace, data):
    table = pd.read_csv(data / "compas/compas-scores-two-years.csv")
    files = {
        name: Upload(
            source(table[["id", "race", "two_year_recid", name]]),
            columns={"truth": "two_year_recid", "score": name},
            score_type="raw",
        )
        for name in ("v_decile_score", "decile_score")
    }
    stored(workspace, **files)
    at_five = {"baseline_threshold": "5", "candidate_threshold": "5", "resamples": "20"}
    app = opened("slices", tab="gaps", between="African-American,Caucasian", **at_five)
    assert "'African-American' (44.85%) and 'Caucasian' (23.45%)" in said(app.markdown)
    assert app.dataframe[1].value["Candidate"].tolist() == ["21.39 (18.21 to 24.50)"]

    field(app.number_input, "It grows by at most").set_value(0.0)
    assert "Saved the rule" in said(pressed(app, "Save the rule").success)
    reason = said(switched(app, "compare").error)
    assert "Fail" in reason and "goes from 17.51 to 21.39 points" in reason

    rates = switched(app, "calibration").dataframe[0].value
    own = rates.query("model == 'decile_score' and group == 'Caucasian' and score_lo == 7")
    expected = table.query("race == 'Caucasian' and decile_score == 7")["two_year_recid"].mean()
    assert own["rate"].tolist() == [expected * 100]


def test_time_any_metric_and_the_forms(workspace):
    days = pd.date_range("2024-01-01", periods=120).repeat(4)
    columns = {"seen": days.strftime("%d/%m/%Y"), "site": np.arange(480) % 2}
    old, new = np.arange(480) % 10 > 0, np.arange(480) % 10 > (days.month > 2) * 3
    stored(workspace, old=source(answers(old, **columns)), new=source(answers(new, **columns)))
    months = opened("slices", tab="over-time", period="month").dataframe[0].value
    assert months["Period"].tolist() == ["2024-01", "2024-02", "2024-03", "2024-04"]
    in_april = (new * 100 - old * 100)[days.month == 4].mean()
    assert months["Change"].tolist()[::3] == ["0.00", f"{in_april:.2f}"]
    for side, status in (("both", "Status"), ("candidate", "Against the rest")):
        query = {"side": side, "explore": "seen.month", "resamples": "50"}
        table = opened("slices", tested="macro_f1", **query).dataframe[0].value
        assert table["Slice"][0] >= "seen.month = 2024-03" and table[status][0].startswith("▼")

    app = pressed(opened("suites", tab="suites-and-rules", edit="All samples"), "Limit a gap")
    field(app.number_input, "Growth (gap 1)").set_value(0.03)
    pressed(app, "Save as a new version")
    assert workspace.suites.get("d").rules.gaps == (GapLimit("site", "accuracy", growth=0.03),)

    workspace.suites.save_case("d", "Spring", Between("seen", "2024-03-01"))
    app = opened("suites", edit_case="Spring")
    assert "240 of 480 samples" in said(app.markdown)
    field(app.date_input, "And before").set_value(datetime.date(2024, 4, 1)).run()
    assert "124 of 480 samples" in said(app.markdown)
