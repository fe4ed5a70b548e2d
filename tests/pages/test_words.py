"""A loss on a word, from the shell and the screens to a saved test case."""

import json
import re

import numpy as np
import pytest

from in_process import command
from making import answers, check
from screens import opened, pressed, said
from slicewise import Contains

WORDS = [a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in ("t", "nk", "lder", "mpingly")]
HAS = np.arange(500) % 5 == 0


@pytest.fixture
def files():
    rng = np.random.default_rng(0)
    text = [" ".join([*rng.choice(WORDS, 6), "refund *please*" * own]) for own in HAS.tolist()]
    text = [each.replace(" *please*", "") if at % 2 else each for at, each in enumerate(text)]
    return answers(np.arange(500) % 50 != 1, text=text), answers(~HAS, text=text)


@pytest.fixture
def stored(workspace, files):
    workspace.datasets.store(check(*files), "d")
    for model in ("baseline", "candidate"):
        workspace.runs.run(model, workspace.suites.get("d"))
    return workspace


@pytest.mark.long
def test_the_shell_explains_a_finding_and_takes_the_rule_that_it_prints(files, tmp_path):
    paths = [tmp_path / "old.csv", tmp_path / "new.csv"]
    for table, path in zip(files, paths, strict=True):
        table.to_csv(path, index=False)
    _, printed = command("compare", *paths, "--resamples", 20)
    assert 'Words that set it apart: "please" (50.0% against 0.0%)' in printed
    assert re.search(r'Typical: "[a-z ]+ refund \*please\*" \(\d+\)', printed)
    rules = tmp_path / "rules.toml"
    rules.write_text("[cases." + printed.partition("[cases.")[2].partition("\n\n")[0])
    _, printed = command("compare", *paths, "--resamples", 20, "--rules", rules, "--json")
    stated = json.loads(printed)
    assert [(s["name"], s["status"]) for s in stated["slices"]] == [
        ('text contains "refund"', "worse")
    ]
    assert len(stated["discovered"][0]["explanation"]["typical"]) == 6


def test_a_finding_is_quoted_and_saved_under_a_typed_name(stored):
    app = opened("slices", tab="discover", resamples="20")
    assert "refund *please*”" in said(app.markdown)
    app.text_input[0].set_value("Refunds")
    assert "Saved Refunds as a test case" in said(pressed(app, "Save as a test case").success)
    assert stored.suites.get("d").rules.cases == {"Refunds": Contains("text", "refund")}


def test_a_test_case_on_words_is_edited_on_suites(stored):
    stored.suites.save_case("d", "Refunds", Contains("text", "refund"))
    app = opened("suites", edit_case="Refunds")
    assert "**100 of 500 samples**" in said(app.markdown)
    next(each for each in app.selectbox if each.label == "Test 1").select("lacks").run()
    assert "**400 of 500 samples**" in said(app.markdown)
    pressed(app, "Save as a new version")
    assert stored.suites.cases("d")[0].condition == Contains("text", "refund", negate=True)


def test_a_test_case_can_be_made_from_the_length_of_the_texts(stored, files):
    app = opened("suites")
    next(each for each in app.selectbox if each.label == "Column 1").select("text.length").run()
    next(each for each in app.number_input if each.label == "At least").set_value(50).run()
    expected = (files[0]["text"].str.strip().str.len() >= 50).sum()
    assert 0 < expected < 500 and f"**{expected} of 500 samples**" in said(app.markdown)
