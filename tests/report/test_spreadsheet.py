import csv
import io

import pandas as pd
import pytest

from slicewise.report.spreadsheet import to_csv


def cells(table):
    return list(csv.reader(io.StringIO(to_csv(table).decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "\r=A1"])
def test_text_never_becomes_a_formula(text, dtype):
    assert cells(pd.DataFrame({text: [text]}, dtype=dtype)) == [[f"'{text}"], [f"'{text}"]]


def test_numbers_and_ordinary_text_are_left_alone():
    table = pd.DataFrame({"change": [-0.5], "id": ["-7"], "name": ['Zoë; "a=b"']})
    assert cells(table)[1] == ["-0.5", "-7", 'Zoë; "a=b"']
