"""From an empty workspace to a verdict, slices and calibration, as a new user would go."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from driving import App, server
from slicewise.sample_data import DIGITS


@pytest.fixture(scope="module")
def digits():
    """The example files joined by pandas alone, as the oracle for what the screens show."""
    table = pd.read_csv(DIGITS / "truth.csv").merge(pd.read_csv(DIGITS / "metadata.csv"))
    table = table.merge(pd.read_json(DIGITS / "digits-v1.json"))
    scores = pd.read_csv(DIGITS / "digits-v3.csv", index_col="id").loc[table["id"]].to_numpy()
    return table.assign(
        old=table["prediction"] == table["label"],
        new_label=scores.argmax(axis=1),
        new=scores.argmax(axis=1) == table["label"],
    )


def test_a_new_user_does_the_whole_job_and_finds_it_after_a_restart(
    browser, workspace, digits, tmp_path
):
    with server(workspace.path) as url:
        app = App(browser, url)
        register_edit_and_archive(app)
        upload(app, tmp_path)
        build_a_suite(app, digits)
        app.go("Runs")
        app.press("Run")
        app.page.close()  # the work must go on
        app = App(browser, f"{url}/runs")
        board = read_the_leaderboard(app, digits)
        compare(app, digits)
        see_slices(app, digits)
        see_calibration(app, digits)
        link = app.page.url.removeprefix(url)
        app.page.close()
    with server(workspace.path) as url:
        app = App(browser, url + link)
        assert app.field("Bins").input_value() == "5"
        app.go("Runs")
        app.tab("Every run")
        assert app.table("Model", "Accuracy") == board
        app.page.close()


def register_edit_and_archive(app):
    app.go("Models")
    app.type("Name", "prototype")
    app.type("Metadata", "architecture = linear\ncommit = 4f2a91c")
    app.press("Register")
    assert app.table("Model")[0]["Metadata"] == "architecture = linear; commit = 4f2a91c"
    app.type("Description", "The first try")
    app.press("Save changes")
    assert app.table("Model")[0]["Description"] == "The first try"
    app.press("Archive")
    app.sees("Every model is archived")


def upload(app, folder):
    app.go("Data")
    app.type("Name of the dataset", "Digits")
    app.upload("Ground truth", DIGITS / "truth.csv")
    app.type("Metadata: path", str(DIGITS / "metadata.csv"))
    app.upload("Inferences", DIGITS / "digits-v3.csv")
    app.sees("4,495 of 4,495 matched")
    app.press("Store")
    app.sees("Stored Digits, version 1, with the inferences of digits-v3.")

    # A column under a name that nobody could guess, and the last five rows left for later.
    older = pd.read_json(DIGITS / "digits-v1.json").rename(columns={"prediction": "digit read"})
    for name, part in {"digits-v1.csv": older[:-5], "rest.csv": older[-5:]}.items():
        part.to_csv(folder / name, index=False)
    app.choose("Add to", "Digits")
    app.upload("Inferences", folder / "digits-v1.csv")
    app.sees("One score cannot choose among 10 classes")
    app.choose("Predicted label", "digit read")
    app.sees("4,490 of 4,495 matched")
    assert [row["id"] for row in app.table("id", "problem")] == older["id"][-5:].tolist()
    app.press("Store")

    app.choose("Add to", "Digits")
    app.upload("Inferences", folder / "rest.csv")
    app.choose("Model of rest.csv", "digits-v1")
    app.choose("Predicted label", "digit read")
    app.press("Store")
    assert app.table("Dataset")[0]["Inferences of"] == "digits-v3, digits-v1"


def build_a_suite(app, digits):
    app.go("Suites")
    app.choose("Column 1", "condition")
    app.choose("Values 1", "blurred", "noisy")
    damaged = digits["condition"].isin(["blurred", "noisy"])
    app.sees(f"{damaged.sum():,} of 4,495 samples match")
    app.press("Add a condition")
    app.choose("Column 2", "contrast")
    app.type("And below", "0.7")
    dim = digits["contrast"] < 0.7
    app.sees(f"{(damaged & dim).sum():,} of 4,495 samples match")
    app.type("Name of the test case", "Hard")
    app.press("Save test case")

    app.choose("Test case", "Hard")
    app.click_text("any condition (or)")
    app.sees(f"{(damaged | dim).sum():,} of 4,495 samples match")
    app.press("Save as a new version")
    app.click_text("Show earlier versions")
    versions = [(row["Version"], number(row["Samples"])) for row in app.table("Test case")]
    assert versions == [("1", (damaged & dim).sum()), ("2", (damaged | dim).sum())]

    app.click_text("One per value")
    app.choose("Column to split by", "condition (5 values)")
    app.press("Save test cases")
    app.tab("Suites and rules")
    app.type("Name of the suite", "Release")
    app.choose("Test cases", "Hard", *(f"condition = {c}" for c in digits["condition"].unique()))
    app.press("Save suite")
    app.sees("Saved the suite Release, version 1.")


def read_the_leaderboard(app, digits):
    app.sees("digits-v3 has the best accuracy")
    app.tab("Every run")
    board = app.table("Model", "Accuracy", until=lambda rows: len(rows) == 2)
    assert [row["Model"] for row in board] == ["digits-v3", "digits-v1"]
    expected = [100 * digits["new"].mean(), 100 * digits["old"].mean()]
    assert [number(row["Accuracy"]) for row in board] == pytest.approx(expected, abs=0.05)
    return board


def compare(app, digits):
    app.go("Compare")
    app.choose("Baseline", "digits-v1")
    app.choose("Candidate", "digits-v3")
    app.sees("Fail: digits-v3 may not replace digits-v1")
    app.sees("On condition = faded, accuracy is worse by")
    accuracy, change = app.table("Metric")[0], 100 * (digits["new"].mean() - digits["old"].mean())
    low, high = map(float, accuracy["95% interval"].split(" to "))
    assert accuracy["Change"] == f"{change:+.2f}" and low < change < high

    app.tab("Broken and fixed")
    broken, fixed = digits["old"] & ~digits["new"], ~digits["old"] & digits["new"]
    app.sees(f"{broken.sum():,} broken and {fixed.sum():,} fixed. The candidate fixes more")
    assert set(downloaded(app, 1)["id"]) == set(digits["id"][broken])

    app.tab("Classes")
    assert len(app.table("Class", "Samples")) == 10
    app.click_text("As a table")
    confusion = downloaded(app, 1).pivot(index="True", columns="Predicted", values="Candidate")
    expected = confusion_matrix(digits["label"], digits["new_label"])
    assert confusion.fillna(0).to_numpy().tolist() == expected.tolist()


def see_slices(app, digits):
    app.go("Slices")
    faded = digits[digits["condition"] == "faded"]
    worst = app.table("Slice", "Status")[0]
    assert (worst["Slice"], worst["Status"]) == ("condition = faded", "▼ worse")
    assert number(worst["Samples"]) == len(faded)
    assert worst["Change"] == f"{100 * (faded['new'].mean() - faded['old'].mean()):+.2f}"
    app.click_text("Candidate alone")
    worst = app.table("Slice", "Against the rest")[0]
    assert (worst["Slice"], worst["Accuracy"]) == (
        "condition = faded",
        f"{faded['new'].mean():.1%}",
    )


def see_calibration(app, digits):
    def shown_ece():
        rows = app.table("Model", "ECE")
        assert [row["Model"] for row in rows] == ["digits-v1", "digits-v3"]
        return number(rows[0]["ECE"])

    def ece(rows, bins):
        gaps = rows["old"] - rows["confidence"]
        bin_of = np.minimum(rows["confidence"] * bins // 1, bins - 1)
        return pytest.approx(gaps.groupby(bin_of).sum().abs().sum() / len(rows), abs=1e-4)

    app.go("Calibration")
    app.choose("Binning", "Equal widths")
    assert shown_ece() == ece(digits, 15)
    app.type("Bins", "5")
    app.choose("Slice", "condition = noisy")
    assert shown_ece() == ece(digits[digits["condition"] == "noisy"], 5)
    app.tab("Bins")
    assert len(app.table("Bin", "Mean score", "Gap")) == 10
    app.tab("Per class")
    app.type("Worst classes of each model", "3")
    assert len(app.table("Model", "Class", "ECE")) == 6


def number(cell):
    return float(cell.replace(",", "").rstrip("%"))


def downloaded(app, nth):
    return pd.read_csv(io.BytesIO(app.download("Download CSV", nth)))
