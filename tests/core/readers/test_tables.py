"""An ordinary table, however it was saved, gives what the clean one gives."""

import csv
import gzip
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from making import evaluate, refusal, said, source, zipped
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.tables import delimited, json_records
from slicewise.core.readers.tables.formats import read_table

CLEAN = pd.DataFrame(
    {
        "id": ["007", "7", "a b", "é"],
        "label": ["cat", "dog", "NA", "Zoë"],
        "prediction": ["cat", "cat", "NA", "Zoë"],
        "confidence": [0.875, 0.5, 1.0, 0.0],
        "city": ["São Paulo", 'The "Hague"', "Oslo; Norway, EU", "São Paulo"],
    }
)
CSV = CLEAN.to_csv(index=False)
RECORDS = CLEAN.to_dict("records")


def written(method, table=CLEAN, **options):
    buffer = io.BytesIO()
    getattr(table, method)(buffer, **options)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


ROWS = [list(CLEAN.columns), *CLEAN.to_numpy().tolist()]
SAVED = {
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "Excel's sep line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "all quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "BOM": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "Windows-1252": CSV.encode("windows-1252"),
    "no-break spaces": CSV.replace("São Paulo", "São\xa0Paulo", 1),
    "labels typed otherwise": CSV.replace("cat,cat", "cat,\uff23at."),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "a title": f"Results of the night run\nMade on 1 May, by CI\n\n{CSV}",
    "blank rows": CSV.replace("\n", "\n\n,,,,\n"),
    "an unnamed index": CLEAN.to_csv(),
    "files joined end to end": CLEAN[:2].to_csv(index=False) + CLEAN[2:].to_csv(index=False),
    "gzip": gzip.compress(CSV.encode()),
    "zip": zipped({"run/table.csv": CSV, "__MACOSX/._table.csv": "x", "README.txt": "Hello"}),
    "xlsx": written("to_excel", index=False),
    "xlsx with a cover sheet": workbook(cover=[["Read me"]], data=[["Title"], [], *ROWS]),
    "Parquet": written("to_parquet"),
    "Parquet with the id as its index": written("to_parquet", CLEAN.set_index("id")),
    "JSON records": RECORDS,
    "JSON columns": CLEAN.to_dict("list"),
    "JSON by id": CLEAN.set_index("id").to_dict("index"),
    "JSON as pandas writes it": CLEAN.to_json(),
    "JSON split": CLEAN.to_json(orient="split"),
    "JSON wrapped": {"model": "v2", "result": {"predictions": RECORDS}},
    "JSON with nested metadata": [
        {key: v for key, v in each.items() if key != "city"} | {"metadata": {"city": each["city"]}}
        for each in RECORDS
    ],
    "JSON Lines": CLEAN.to_json(orient="records", lines=True),
    "JSON Lines, gzip and UTF-16": gzip.compress(
        CLEAN.to_json(orient="records", lines=True, force_ascii=False).encode("utf-16")
    ),
}


def result(content):
    evaluation = evaluate(content, slice_by=["city"])
    printed = evaluation.to_dict()
    return evaluation.failures()["id"].tolist(), printed | {"notes": None}


def test_the_clean_file_is_read_right():
    failures, printed = result(CSV)
    assert (failures, printed["samples"], printed["metrics"]["accuracy"]) == (["7"], 4, 0.75)
    assert {each["where"]["city"] for each in printed["slices"]} == set(CLEAN["city"])


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_another_way_of_saving_changes_nothing(content):
    assert result(content) == result(CSV)


@pytest.mark.parametrize(
    ("saved", "note"),
    [
        ("a title", "2 rows above the header"),
        ("Windows-1252", "Windows-1252"),
        ("quoted decimal commas", "decimal points"),
        ("xlsx with a cover sheet", "sheet 'data'"),
        ("JSON wrapped", "under 'predictions'"),
    ],
)
def test_what_was_guessed_is_said(saved, note):
    assert said(evaluate(SAVED[saved]), note)


def random_table(rng):
    pieces = [*"ab7 ,;|\t\"'éß€=", "\n", "NA", "null", "0.5", "007"]
    rows = int(rng.integers(1, 40))

    def text():
        return ("".join(rng.choice(pieces, rng.integers(1, 6))).strip() or "x") + "z"[
            : rng.integers(2)
        ]

    return pd.DataFrame(
        {
            "id": [f"{at:0{rng.integers(1, 4)}}" for at in rng.permutation(rows)],
            "label": [text() for _ in range(rows)],
            "score": (rng.normal(size=rows) * 10.0 ** rng.integers(-8, 3, rows)),
            "some note": [text() * int(rng.integers(2)) for _ in range(rows)],
        }
    ).iloc[:, rng.permutation(4)]


def in_a_random_dialect(rng, table):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    records = table.to_dict("records")
    end = pick("\n", "\r\n")
    text = pick(
        *[
            pick("", f"Night run{end}{end}")
            + table.to_csv(
                sep=pick(*",;\t|"),
                decimal=pick(*".,"),
                index=pick(False, True),
                quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
                lineterminator=end,
            )
            + pick("", end)
        ]
        * 4,
        json.dumps(pick(records, table.to_dict("list"), {"rows": records}), indent=pick(None, 1)),
        end.join(json.dumps(each, ensure_ascii=False) for each in records),
    )
    data = text.encode(pick("utf-8", "utf-8-sig", "utf-16", "windows-1252"))
    return pick(data, data, data, gzip.compress(data), written("to_parquet", table))


@pytest.mark.long
@pytest.mark.parametrize("as_if_large", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_random_tables_in_random_dialects_come_back_the_same(seed, as_if_large, monkeypatch):
    if as_if_large:
        monkeypatch.setattr(delimited, "_BLOCK_BYTES", 500)
        monkeypatch.setattr(json_records, "_BATCH_BYTES", 300)
    rng = np.random.default_rng(seed)
    for _ in range(25):
        table, findings = random_table(rng), Findings(file="")
        read = read_table(source(content := in_a_random_dialect(rng, table)))
        for name in ("id", "label", "some note"):
            assert read.text(name).to_pylist() == table[name].tolist(), content
        assert read.numbers("score", findings).tolist() == table["score"].tolist(), content
        assert not findings.faults and not read.faults


@pytest.mark.parametrize(
    "odd",
    [
        {"id": 2**70},
        {"score": 1},
        {"score": "0.5"},
        {"score": None},
        {"meta": None},
        {"meta": {"day": "2024-01-01", "new": 1}},
        {"flag": None},
        {"extra": [1, 2]},
    ],
    ids=str,
)
def test_one_odd_record_in_a_long_file_reads_as_in_a_short_one(odd, monkeypatch):
    usual = {"score": 0.25, "flag": True, "meta": {"day": "2024-01-02"}}
    records = [{"id": at} | usual for at in range(50)] + [{"id": 50} | usual | odd]

    def cells():
        table = read_table(source("\n".join(map(json.dumps, records))))
        return {name: table.text(name).to_pylist() for name in table.columns}

    short = cells()
    monkeypatch.setattr(json_records, "_BATCH_BYTES", 200)
    assert cells() == short and short["day"][0] == "2024-01-02"


def test_a_file_with_no_header_has_numbered_columns():
    content = "a,1,0.9\nb,0,0.2\nc,1,0.4\n"
    assert "'column 1', 'column 2', 'column 3'" in refusal(content)
    evaluation = evaluate(content, columns={"truth": "column 2", "score": "column 3"})
    assert (evaluation.samples, evaluation.values["accuracy"]) == (3, 2 / 3)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "It is empty"),
        ("id,label,pred\n", "no rows of data"),
        ('id,label,pred\n1,"cat,cat\n2,dog,dog\n', "row 2: Its quotes do not pair up"),
        ("id,label,label\n1,cat,dog\n", "Two different columns have this name"),
        ('[{"id": 1, "label": "cat"', "no valid JSON"),
        ('```json\n[{"id": 1}]\n```', "a code fence stands before its JSON"),
        (gzip.compress(CSV.encode())[:-9], "gzip is damaged"),
        (zipped({"a.csv": CSV})[:-9], "It cannot be read"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "several files that could be the one"),
        (workbook(a=ROWS, b=ROWS), "Sheets 'a', 'b' each hold a table"),
        (CSV.encode("utf-16-be"), "--encoding utf-16-le"),
        (b"\x89PNG\r\n\x1a\n\0\0\x81", "It is no table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_explained(content, words):
    assert words in refusal(content)
