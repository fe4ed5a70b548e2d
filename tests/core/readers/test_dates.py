"""Dates, however they are spelt, and the slices and test cases that are made of them."""

import io

import numpy as np
import pandas as pd
import pytest

from making import answers, check, compare, evaluate, refusal, source
from slicewise import Between, Rules, SlicewiseError
from slicewise.core.analysis.slices.discovery import where_and_what
from slicewise.core.readers.columns.dates import read_dates

DAYS = pd.date_range("2023-12-20", "2024-03-20", freq="5D")
PASSES = np.arange(len(DAYS)) % 4 > 0


def days_in(cells, name="date"):
    dates = read_dates(name, pd.Series(cells))
    return dates and (None if dates.days is None else dates.days.astype(str).tolist())


@pytest.mark.parametrize(
    "spelling",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%Y-%m-%d 23:59", "%Y%m%dT235900Z"],
        *["%Y-%m-%dT23:30:00.123456Z", "%Y-%m-%dT00:30:00+01:00", "%Y-%m-%d 23:00:00 UTC"],
        *["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m/%d/%Y 9:05 PM", "%d/%m/%Y", "%d/%m/%y"],
        *["%d.%m.%Y", "%d.%m.%y", "%d.%m.%Y 07:00", "%d %B %Y", "%B %d, %Y"],
        *["%d-%b-%y", "%d%b%Y", "%a, %d %b %Y 10:00:00 GMT", "%a %b %d 10:00:00 %Y", "%Y-%b-%d"],
        *["%A, %B %d, %Y at 9:05 AM", "%d/%b/%Y:10:00:00 -0700", " %Y-%m-%d "],
    ],
)
def test_every_spelling_gives_the_same_days(spelling):
    assert days_in(DAYS.strftime(spelling)) == DAYS.strftime("%F").tolist()


def test_numbers_are_dates_only_under_such_a_name():
    seconds = (DAYS - pd.Timestamp(0)).total_seconds()
    excel = (DAYS - pd.Timestamp("1899-12-30")).days + 0.75
    for numbers in (DAYS.strftime("%Y%m%d").astype(float), seconds, seconds * 1000, excel):
        assert days_in(numbers, "order_date") == DAYS.strftime("%F").tolist()
        assert read_dates("amount", pd.Series(numbers)) is None
    assert read_dates("time", pd.Series(excel)) is None


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.10", "1.3.11", "2.1.12"],
        ["10:30:00", "11:45:00"],
        ["march", "may"],
        ["2024.03", "2024.10"],
        ["25 - 45", "Less than 25"],
        ["img-2024-03-01.jpg", "img-2024-03-02.jpg"],
        ["555-12-3456", "555-01-9999"],
    ],
)
def test_what_only_resembles_dates_is_none(cells):
    assert read_dates("value", pd.Series(cells)) is None


@pytest.mark.parametrize("kind", ["xlsx", "date", "zoned"])
def test_excel_and_parquet_dates_give_the_same_slices(kind):
    table, file = answers(PASSES, date=DAYS), io.BytesIO()
    if kind == "xlsx":
        table.to_excel(file, index=False)
    else:
        table.assign(date=DAYS.date if kind == "date" else DAYS.tz_localize("CET")).to_parquet(file)
    for period in ("day", "week", "month"):
        own, plain = (evaluate(m, slice_by=f"date.{period}") for m in (file.getvalue(), table))
        assert own.slices.equals(plain.slices)
    months = DAYS.strftime("date.month = %Y-%m").value_counts()
    assert own.slices.set_index("slice")["samples"].to_dict() == months.to_dict()


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2024", "01/03/2024", "01/04/2024"],
        ["15/03/20", "15/03/21", "15/03/22"],  # the year may come first
        ["13/02/2024", "02/14/2024", "01/04/2024"],
        ["2024-12-03", "13/03/2024", "14/03/2024"],  # half converted by a spreadsheet
    ],
)
def test_an_unclear_order_is_not_guessed(cells):
    table = answers([True] * 3, date=cells)
    assert any("ambiguous or mixed" in note for note in check(table).files[0].notes)
    assert "Write its dates like 2024-03-31" in refusal(table, slice_by="date.month")


def test_the_name_can_state_the_order_and_a_decided_order_is_said():
    cells = ["01/02/2024", "01/03/2024"]
    assert days_in(cells, "date (dd/mm/yyyy)") == ["2024-02-01", "2024-03-01"]
    assert days_in(cells, "date (mm/dd/yyyy)") == ["2024-01-02", "2024-01-03"]
    assert days_in(["24-03-15"], "date (yy-mm-dd)") == ["2024-03-15"]
    written = ["soon", "N/A", *DAYS.strftime("%d/%m/%Y")[2:]]
    model = evaluate(answers(PASSES, date=written), slice_by="date.month")
    assert any("day first" in note and "'soon' is no date" in note for note in model.notes)
    assert model.slices.set_index("slice")["samples"]["date.month = (no value)"] == 2


def test_discovery_finds_since_march_and_it_becomes_a_test_case(workspace):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2023-09-01") + pd.to_timedelta(rng.random(3000) * 270, unit="D")
    old = rng.random(3000) < 0.9
    new = old & ~((times >= "2024-03-01") & (rng.random(3000) < 0.25))
    files = [answers(each, seen=times.strftime("%m/%d/%Y %H:%M:%S")) for each in (old, new)]
    comparison = compare(*files)
    finding = comparison.discover().findings[0]
    assert where_and_what(finding)[0] == "seen since March 2024"
    assert finding.to_dict()["where"] == {"seen": {"from": "2024-03-01"}}
    assert comparison.verdict.outcome == "fail"

    workspace.datasets.store(check(*files), "orders")
    suite = workspace.suites.add(workspace.suites.get("orders"), finding)
    rules = Rules.load(source(suite.rules.to_toml()))
    row = compare(*files, rules=rules).slices.iloc[0]
    assert (row["samples"], row["status"]) == ((times >= "2024-03-01").sum(), "worse")


def test_one_bad_day_is_still_seen():
    days = np.repeat(pd.date_range("2024-01-01", periods=120).strftime("%F"), 50)
    old = np.ones(len(days), dtype=bool)
    failures = compare(answers(old, date=days), answers(days != "2024-02-10", date=days)).failures
    assert [check.slice for check in failures] == ["date.day = 2024-02-10"]


def test_ranges_of_dates_in_a_rules_file():
    rules = Rules.load(source("[cases.Spring]\nwhere = {date = {from = 2024-03-04}}"))
    assert rules.cases["Spring"] == Between("date", "2024-03-04")
    with pytest.raises(SlicewiseError, match="range of 'date'"):
        Rules.load(source("[cases.A]\nwhere = {date = {from = 2024-03-04, below = 7}}"))
    model = evaluate(answers(PASSES, date=DAYS, site="a"))
    with pytest.raises(SlicewiseError, match="'site' holds no dates"):
        model.values_on(Between("site", "2024-03-04"))
    with pytest.raises(SlicewiseError, match="like 2024-03-01"):
        model.values_on(Between("date", "March"))
