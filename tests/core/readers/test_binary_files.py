"""Parquet and NumPy files give what the same values give as CSV."""

import io
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics

from making import evaluate, refusal, said, source, zipped
from slicewise.core.readers.files import limits
from slicewise.core.readers.tables.formats import read_table

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(0, 3, 30)
PROBABILITIES = RNG.dirichlet(np.ones(3), 30)
NAMES = np.array(["ant", "bee", "cow"])


def parquet(columns, **options):
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def npz(*arrays, **named):
    np.savez_compressed(buffer := io.BytesIO(), *arrays, **named)
    return buffer.getvalue()


def npy_header(shape, kind="<f8"):
    header = {"descr": kind, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_narrow_floats_are_the_numbers_that_a_csv_of_them_holds(kind):
    scores = np.append([0.7, 0.1], RNG.random(200) ** 9).astype(kind)
    expected = [float(str(score)) for score in scores]
    assert expected[:2] == [0.7, 0.1]
    for content in (
        parquet({"label": scores}),
        npy(scores),
        npy(scores.astype(f">{scores.dtype.char}")),
    ):
        assert read_table(source(content)).columns["label"].to_pylist() == expected


@pytest.mark.parametrize(
    ("kind", "cell", "text"),
    [
        (pa.list_(pa.float32()), [0.7, 0.3], "[0.7,0.3]"),
        (pa.list_(pa.float32(), 2), [0.7, 0.3], "[0.7,0.3]"),
        (pa.list_(pa.struct({"score": pa.float32()})), [{"score": 0.7}], '[{"score":0.7}]'),
        (pa.map_(pa.string(), pa.float32()), [("cat", 0.7)], '[["cat",0.7]]'),
        (pa.binary(), b"cat", "cat"),
        (pa.binary(), b"\xff\x00", "ff00"),
        (pa.dictionary(pa.int8(), pa.string()), "cat", "cat"),
        (pa.string_view(), "cat", "cat"),
        (pa.uuid(), UUID(int=2**127).bytes, str(UUID(int=2**127))),
        (pa.binary(16), UUID(int=7).bytes, str(UUID(int=7))),
    ],
    ids=str,
)
def test_parquet_values_are_read_as_they_would_be_written(kind, cell, text):
    content = parquet({"id": [1, 2, 3], "x": pa.array([cell, None, cell], kind)}, row_group_size=2)
    assert read_table(source(content)).text("x").to_pylist() == [text, "", text]


REPEATED = pa.array(["x" * 10_000] * 300)
BOMBS = {
    "dictionary": (REPEATED, {}),
    "large strings": (REPEATED.cast(pa.large_string()), {}),
    "stored dictionary": (REPEATED.dictionary_encode(), {}),
    "lists": (pa.ListArray.from_arrays([0, 300], REPEATED), {}),
    "structs": (pa.StructArray.from_arrays([REPEATED], ["text"]), {}),
    "fixed width": (REPEATED.cast(pa.binary(10_000)), {}),
    "shared prefixes": (REPEATED, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    "a long list of zeros": (pa.ListArray.from_arrays([0, 400_000], np.zeros(400_000)), {}),
}


@pytest.mark.parametrize(("cells", "options"), BOMBS.values(), ids=BOMBS)
def test_parquet_is_held_to_what_it_unpacks_to(cells, options, monkeypatch):
    content = parquet({"label": cells}, **options)
    monkeypatch.setattr(limits, "MOST_BYTES", 4_000_000)
    assert len(read_table(source(content))) == len(cells)
    monkeypatch.setattr(limits, "MOST_BYTES", 2_000_000)
    assert "unpacked: It holds more than" in refusal(content)


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (npy(PROBABILITIES), npy(TRUTH)),
        (npy(np.asfortranarray(PROBABILITIES[:, None])), npy(TRUTH[:, None].astype(np.float32))),
        (npy(PROBABILITIES), npy(np.eye(3)[TRUTH])),
        (npz(PROBABILITIES), npz(y_test=TRUTH)),
        (npz(y_true=TRUTH, y_pred=PROBABILITIES, features=np.ones((30, 5)), epoch=3), None),
        (npz(labels=TRUTH, probs=PROBABILITIES, classes=NAMES), None),
        (npz(probs=PROBABILITIES, classes=NAMES), npy(NAMES[TRUTH].astype("S"))),
        (zipped({"run/probabilities.npy": npy(PROBABILITIES)}), pd.DataFrame({"label": TRUTH})),
    ],
    ids=range(8),
)
def test_arrays_of_probabilities_match_scikit_learn(model, truth):
    result = evaluate(model, truth=truth)
    assert result.values["log_loss"] == pytest.approx(metrics.log_loss(TRUTH, PROBABILITIES))
    assert result.values["accuracy"] == metrics.accuracy_score(TRUTH, PROBABILITIES.argmax(axis=1))


def test_arrays_of_labels_amounts_scores_and_flags_match_scikit_learn():
    predicted, (amounts, scores, _) = NAMES[PROBABILITIES.argmax(axis=1)], PROBABILITIES.T
    found = evaluate(npy(predicted), truth=npy(NAMES[TRUTH])).values["accuracy"]
    assert found == metrics.accuracy_score(NAMES[TRUTH], predicted)
    found = evaluate(npy(scores), truth=npy(amounts)).values["mae"]
    assert found == pytest.approx(metrics.mean_absolute_error(amounts, scores))
    found = evaluate(npy(scores), truth=npy(TRUTH > 0)).values["roc_auc"]
    assert found == pytest.approx(metrics.roc_auc_score(TRUTH > 0, scores))
    flags = RNG.random((30, 3)) > 0.5
    found = evaluate(npy(PROBABILITIES), truth=npy(flags), task="multilabel").values["micro_f1"]
    assert found == pytest.approx(metrics.f1_score(flags, PROBABILITIES >= 0.5, average="micro"))


def test_a_missing_value_keeps_its_place():
    result = evaluate(
        npy([1.5, np.nan, 3.5, 5.0]), truth=npy([1.5, 2.5, 3.5, 4.5]), task="regression"
    )
    assert said(result, "no answer in 1 row") and result.values["mae"] == pytest.approx(0.5 / 3)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("It was unpickled.",)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (npy(np.array([Trap()])), "pickled Python objects"),
        (npz(label=np.array([Trap()])), "pickled Python objects"),
        (b"\x80\x04]\x94.", "It is a pickle"),
        (npy_header((10**9,)), "more than 2 GB"),
        (npy_header((limits.MOST_ROWS + 1,), "|i1"), "more than 20,000,000 rows"),
        (zipped({"y.npy": npy_header((2, 10_001))}), "more than 10,000 columns"),
        (npy(TRUTH)[:-8], "no NumPy array that can be read"),
        (npy(TRUTH) * 2, "more follows its first array"),
        (npy(np.zeros((2, 3, 4))), "has the shape (2, 3, 4)"),
        (npy(np.zeros(0)), "no rows of data"),
        (npz(y_true=TRUTH, y_pred=TRUTH[1:]), "'y_pred' has 29"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_array_that_cannot_be_used_is_explained(content, words):
    assert words in refusal(content)
