"""A rate above zero never reads as 0%, nor one below one as 100%, wherever it is printed."""

import math
import re
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from slicewise.core.analysis.scoring.evidence import Change
from slicewise.core.analysis.scoring.wording import (
    A_RATE,
    change_in_words,
    interval_text,
    signed_text,
    value_text,
)
from slicewise.core.percentages import decimals_for
from slicewise.core.robustness.relations.rates import percent

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("rate", "text"),
    [
        (0.0004, "0.04%"),
        (0.9995, "99.95%"),
        (1e-6, "0.0001%"),
        (0.123456, "12.3%"),
        (0, "0.0%"),
        (1, "100.0%"),
        (1 - 2e-16, "100.0%"),  # a flawless AP, but for the rounding of floats
    ],
)
def test_a_rate_has_the_decimals_that_it_needs(rate, text):
    assert value_text(rate, A_RATE) == text


@pytest.mark.parametrize("samples", [1999, 2000, 2001, 20_000, 10**5, 10**8])
def test_one_sample_of_many_always_shows(samples):
    for rate in (1 / samples, 1 - 1 / samples):
        for text in (value_text(rate, A_RATE), percent(rate), signed_text(rate, A_RATE)):
            assert 0 < float(text.removesuffix("%")) < 100, text


def test_a_small_change_is_not_worded_as_none():
    loss = Change(metric="rate", baseline=0.5, candidate=0.49997, value=-0.00003)
    assert change_in_words(loss, A_RATE) == "worse by 0.003 points"
    assert interval_text(-0.00003, 0.02, A_RATE) == "-0.003 to +2.00"
    assert signed_text(0.1 + 0.2 - 0.3, A_RATE) == "0.00"


def test_figures_that_are_missing_or_infinite_ask_for_no_decimals():
    assert decimals_for([None, math.nan, math.inf, 50], 1) == 1


def test_a_column_of_rates_has_the_decimals_that_its_values_need():
    def screen():
        import pandas as pd

        from slicewise.pages.widgets import tables

        table = pd.DataFrame({"rare": [0.04, None], "usual": [0, 97.3], "change": [-0.001, 2]})
        columns = dict.fromkeys(["rare", "usual"], tables.percent_column())
        tables.show_table(table, "rates", columns=columns | {"change": tables.points_column()})

    drawn = AppTest.from_function(screen, default_timeout=60).run().dataframe[0].proto.columns
    assert re.findall(r'"format": "(.*?)"', drawn) == ["%.2f%%", "%.1f%%", "%+.3f"]


def test_no_source_rounds_a_rate_by_itself():
    folders = "core", "pages", "src/slicewise"
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    rounding = re.compile(r":\+?\.\d%\}")
    assert len(sources) > 100
    assert [each.name for each in sources if rounding.search(each.read_text("utf-8"))] == []
