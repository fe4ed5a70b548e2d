"""Embeddings in every form give the same vectors, and bad ones are refused with the cause."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from slicewise import Source
from slicewise.core.intake.file_roles import guess_roles, unclear_vectors
from slicewise.core.intake.reading import check_files
from topics import Topics, as_file

FEW = Topics(60)
UNIT = FEW.vectors / np.linalg.norm(FEW.vectors, axis=1, keepdims=True)
LISTS = pd.DataFrame({"id": FEW.ids, "embedding": list(FEW.vectors)})


def saved(name, write):
    write(buffer := io.BytesIO())
    return Source(name, buffer.getvalue())


def read(embeddings, truth=FEW.truth):
    return check_files(truth=as_file(truth), embeddings=embeddings, task="classification")


def with_cell(value):
    vectors = FEW.vectors.copy()
    vectors[7, 3] = value
    return vectors


FORMS = {
    "array": FEW.vectors,
    "longer vectors": FEW.vectors * np.arange(1, 61)[:, None],
    "lists": FEW.vectors.tolist(),
    "dict": dict(zip(FEW.ids[::-1], FEW.vectors[::-1], strict=True)),
    "series": LISTS.set_index("id")["embedding"][::-1],
    "frame with an index": pd.DataFrame(FEW.vectors, FEW.ids)[::-1],
    "frame with ids": FEW.table[::-1],
    "npy": saved("e.npy", lambda file: np.save(file, np.asfortranarray(FEW.vectors, ">f8"))),
    "npz": saved("e.npz", lambda file: np.savez(file, ids=FEW.ids[::-1], x=FEW.vectors[::-1])),
    "parquet": saved("e.parquet", LISTS[::-1].to_parquet),
    "csv": as_file(FEW.table.iloc[::-1, ::-1]),
    "csv with outcomes": as_file(FEW.table.assign(label=1, correct=np.arange(60) % 2)),
    "csv with a repeat": as_file(pd.concat([FEW.table[:5], FEW.table])),
    "printed arrays": as_file(LISTS[::-1]),
    "no header": saved("e.txt", lambda file: np.savetxt(file, FEW.vectors)),
    "ids and no header": Source(
        "e.csv", FEW.table.set_index("id")[::-1].to_csv(header=False).encode()
    ),
    "json lines": Source("e.jsonl", LISTS[::-1].to_json(orient="records", lines=True).encode()),
    "json by id": Source("e.json", LISTS.set_index("id")["embedding"][::-1].to_json().encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_vectors(form):
    dataset = read(FORMS[form]).accepted().dataset
    np.testing.assert_allclose(dataset.embeddings.vectors, UNIT, atol=1e-6)
    assert list(dataset.metadata) == list(read(None).accepted().dataset.metadata)


BAD = {
    "59 vectors for 60 samples": FEW.vectors[1:],
    "row 8: Number 4 of its vector is NaN": with_cell(np.nan),
    "row 8: Number 4 of its vector is infinite": with_cell(-np.inf),
    "row 9, column 'e3': Number 4": as_file(
        pd.DataFrame(with_cell(np.nan)).add_prefix("e").assign(id=FEW.ids)
    ),
    "has 15 numbers, and most have 16": [*FEW.vectors[:-1], FEW.vectors[-1, 1:]],
    "has 2 numbers, and most have 16": as_file(LISTS.assign(embedding=[[1, 2], *UNIT[1:]])),
    "vectors are the same": np.ones((60, 16)),
    "differ only in length": np.zeros((60, 16)),
    "None of its ids": FEW.table.assign(id=np.arange(60)),
    "no vector for 2 of 60 samples, such as 's0'": FEW.table[2:],
    "earlier row has this id": FEW.table.assign(id=["s1", *FEW.ids[1:]]),
    "shape (60, 4, 4)": FEW.vectors.reshape(60, 4, 4),
    "holds no vectors": FEW.vectors[:, 0],
    "shortened with '...'": as_file(LISTS.assign(embedding="[0.1 0.2 ... 0.3]")),
    "pickled": saved("e.npy", lambda file: np.save(file, FEW.vectors.astype(object))),
}


@pytest.mark.parametrize("words", BAD)
def test_bad_vectors_are_refused_with_the_cause(words):
    assert words in str(read(BAD[words]).error)


def test_an_array_has_rows_for_the_unlabelled_samples_too():
    truth = FEW.truth.astype({"truth": str})
    truth.loc[7, "truth"] = ""
    vectors = read(with_cell(np.nan), truth).accepted().dataset.embeddings.vectors
    np.testing.assert_allclose(vectors, np.delete(UNIT, 7, axis=0), atol=1e-6)


def test_dropped_embeddings_are_told_from_models_that_are_named_after_one():
    files = [
        as_file(FEW.truth, "truth.csv"),
        as_file(FEW.answers["old"], "text-embedding-v1.csv"),
        as_file(FEW.answers["new"].assign(embedding=list(FEW.vectors)), "text-embedding-v2.csv"),
    ]
    for last in (FORMS["parquet"], Source("clip_embeddings.npy", FORMS["npy"].data)):
        assert guess_roles([*files, last]) == ["truth", "baseline", "candidate", "embeddings"]


# Neither the images nor the annotations are in the order that a dataset has them in.
OWNERS = {70: 9, 30: 2, 50: 9, 10: 5}
POINTS = np.array([[each, 1] for each in OWNERS], dtype=float)


def coco(first_class=1):
    boxes = [
        {"id": own, "image_id": image, "category_id": 1, "bbox": [own, 0, 9, 9]}
        for own, image in OWNERS.items()
    ]
    boxes[0]["category_id"] = first_class
    document = {
        "images": [{"id": each, "file_name": f"{each}.jpg"} for each in (9, 2, 5)],
        "annotations": boxes,
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
    }
    return Source("truth.json", json.dumps(document).encode())


@pytest.mark.parametrize(
    "given",
    [
        POINTS,
        pd.DataFrame({"annotation_id": list(OWNERS), "vector": list(POINTS)})[::-1],
        pd.DataFrame({"id": list(OWNERS), "vector": list(POINTS)})[::-1],
        pd.DataFrame({"image_id": [9, 2, 9, 5], "object": [0, 0, 1, 0], "v": list(POINTS)})[::-1],
    ],
)
def test_each_object_gets_its_own_vector(given):
    dataset = check_files(truth=coco(), embeddings=given).accepted().dataset
    assert dataset.embeddings.of_objects
    assert dataset.embeddings.vectors[:, 0].tolist() == dataset.truth["x"].tolist()


@pytest.mark.parametrize(
    "given",
    [
        np.array([[9, 1], [2, 1], [5, 1]]),
        pd.DataFrame({"file_name": ["a/5.jpg", "a/9.jpg", "a/2.jpg"], "x": [5, 9, 2], "y": 1}),
    ],
)
def test_each_image_of_a_stored_dataset_gets_its_own_vector(workspace, given):
    workspace.datasets.store(workspace.check(truth=coco()), "pets")
    dataset = workspace.check(embeddings=given, dataset="pets").accepted().dataset
    assert dataset.embeddings.vectors[:, 0].tolist() == list(map(int, dataset.ids))


def test_an_object_keeps_its_vector_when_its_class_is_corrected():
    stored = check_files(truth=coco(), embeddings=POINTS).accepted().dataset
    dataset = check_files(truth=coco(first_class=2), stored=stored).accepted().dataset
    assert dataset.embeddings.vectors[:, 0].tolist() == dataset.truth["x"].tolist()


def test_an_array_of_unit_vectors_is_taken_for_embeddings_whatever_its_name():
    logits = np.random.default_rng(0).normal(size=(30, 16))
    directions = logits / np.linalg.norm(logits, axis=1, keepdims=True)
    for numbers, is_guessed in ((directions, True), (logits, False), (np.eye(16), False)):
        np.save(buffer := io.BytesIO(), numbers)
        assert (
            guess_roles([Source("news.npy", buffer.getvalue())]) == ["embeddings"]
        ) == is_guessed


@pytest.mark.parametrize(
    ("names", "is_unclear"),
    [
        (["test_embeddings"], False),
        (["features"], False),
        (["resnet_features"], True),
        (["glove_embeddings"], True),
        (["embeddings", "vectors"], True),
    ],
)
def test_a_name_alone_never_leaves_out_what_may_be_a_model(names, is_unclear):
    np.save(buffer := io.BytesIO(), np.random.default_rng(0).normal(size=(30, 16)))
    files = [Source(f"{name}.npy", buffer.getvalue()) for name in names]
    assert unclear_vectors(files) == (files if is_unclear else [])
