"""The Batches screen: under which heading a file is drawn, and how an input's figures read."""

import io

import pytest
from PIL import Image

from projects import share
from screens import opened


def png():
    Image.new("L", (8, 8)).save(picture := io.BytesIO(), "PNG")
    return picture.getvalue()


@pytest.mark.parametrize(("has_it", "column"), [(1, 0), (2, 1)])
@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [("a.txt", b"words", "code"), ("a.csv", b"k\n1\n", "dataframe"), ("a.png", png(), "image")],
    ids=["text", "table", "image"],
)
def test_a_file_that_one_side_has_is_drawn_on_that_side(
    workspace, name, data, kind, has_it, column
):
    for number in (1, 2):
        share(workspace, number, {"input": 31}, files={name: data} if number == has_it else {})
    app = opened("batches", tab="output-files")
    halves = [each for each in app.columns if each.weight == 0.5]
    assert [at % 2 for at, half in enumerate(halves) if half.get(kind)] == [column]


def test_a_count_is_whole_and_a_measure_is_not(workspace):
    for number, faces in ((1, 4), (2, 1200)):
        results = {"input": {"metrics": {"psnr": 31.0, "faces": faces}}}
        share(workspace, number, results, files={"a.png": png()})
    row = opened("batches", shown="faces").dataframe[0].value.iloc[0]
    assert row[["Reference", "This batch", "Change"]].tolist() == ["4", "1,200", "+1,196"]
    app = opened("batches", tab="output-files", zoom="4", across="nonsense")
    heading = next(each.value for each in app.markdown if each.value.startswith("**Reference"))
    assert "31.00" in heading.replace("\\", "") and heading.endswith("faces 4]")
    assert app.select_slider[0].value == 4
    assert app.select_slider[1].set_value(20).run().query_params["across"] == "20"
