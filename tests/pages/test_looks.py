"""The contrast of both themes, and tables that fit a narrow window."""

import tomllib
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from making import answers, check
from screens import opened
from slicewise.pages.widgets.table_layout import layout_of
from slicewise.web import styles

ROOT = Path(__file__).parents[2]
WHITE = np.ones(3)


def rgb(colour):
    return np.array(list(bytes.fromhex(colour[1:]))) / 255


def contrast(*colours):
    """The contrast ratio of WCAG 2."""
    linear = [np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4) for c in colours]
    dark, light = sorted(each @ [0.2126, 0.7152, 0.0722] for each in linear)
    return (light + 0.05) / (dark + 0.05)


def test_the_contrast_is_that_of_the_standard():
    assert contrast(WHITE, rgb("#000000")) == pytest.approx(21)
    assert contrast(WHITE, rgb("#767676")) == pytest.approx(4.54, abs=0.005)


@pytest.mark.parametrize("mode", ["light", "dark"])
def test_buttons_and_text_have_a_contrast_of_4_5(mode):
    named = tomllib.loads((ROOT / ".streamlit/config.toml").read_text())["theme"]
    assert list(named) == ["base"] and styles.THEME.samefile(ROOT / named["base"])
    theme = {k: rgb(v) for k, v in tomllib.loads(styles.THEME.read_text())["theme"][mode].items()}
    primary, page = theme["primaryColor"], theme["backgroundColor"]
    chosen_segment = 0.9 * page + 0.1 * primary
    assert contrast(WHITE, rgb(styles.fill_colour())) >= 4.5
    assert contrast(WHITE, primary) >= 3  # the tick in a checkbox
    for behind in (page, theme["secondaryBackgroundColor"], chosen_segment):
        assert contrast(primary, behind) >= 4.5 and contrast(theme["textColor"], behind) >= 4.5


def test_only_the_long_texts_of_a_table_that_is_too_wide_are_narrowed():
    table = pd.DataFrame({"Name": ["v1", "v2"], "Runs": [1, 2], "About": ["word " * 30, None]})
    layout = layout_of(table, {})
    assert list(layout.widths) == ["About"] and layout.row_height > 60
    assert not layout_of(table.assign(About="short"), {}).widths
    assert not layout_of(table, {"About": {"width": 700}}).widths
    assert not layout_of(table.head(0), {}).widths
    too_many = table.assign(**{f"figure {n}": 0.5 for n in range(12)})
    assert not layout_of(too_many, {}).widths


def test_sentences_get_more_room_than_names_and_the_first_row_is_shown_whole():
    findings = ["word " * 45, *["short"] * 20]
    layout = layout_of(pd.DataFrame({"Rule": "name " * 13, "Finding": findings}), {})
    assert layout.widths["Finding"] > 2 * layout.widths["Rule"]
    lines = ceil(len(findings[0]) * 6 / layout.widths["Finding"])
    assert layout.row_height >= lines * 19


def test_links_reopen_the_choices_of_models_and_workspace(workspace):
    workspace.datasets.store(check(answers([True] * 6), answers([False] * 6)), "d")
    workspace.models.archive("baseline")
    assert opened("models").dataframe[0].value["Model"].tolist() == ["candidate"]
    app = opened("models", archived="1", tab="runs")
    assert len(app.dataframe[0].value) == 2 and app.session_state["choice-tab"] == "Runs"
    assert opened("workspace", export="d").selectbox[0].value == "d"
    assert opened("workspace", tab="delete", delete="dataset").selectbox[1].options == ["d"]
