"""The map's layout, and what an area or a neighbour of it holds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.neighbors import NearestNeighbors

from examples import EXAMPLES
from making import source
from map_speed import purity, topics
from questions import store_questions
from slicewise import SlicewiseError
from slicewise.core.analysis.gallery.items import Gallery
from slicewise.core.analysis.gallery.picked import duplicated_items, items_at
from slicewise.core.analysis.slices import sample_map
from slicewise.core.model import layout
from slicewise.core.model.layout import layout_of


def test_topics_that_pca_piles_up_are_apart_whatever_the_order_of_the_rows(monkeypatch):
    monkeypatch.setattr(layout, "_LANDMARKS", 500)
    embeddings, topic = topics(2000, 128)
    assert purity(embeddings.layout, topic) > 0.97
    assert purity(PCA(2).fit_transform(embeddings.vectors), topic) < 0.6
    backwards = layout_of(embeddings.vectors[::-1], embeddings.keys[::-1])
    assert (backwards[::-1] == embeddings.layout).all()


def test_neighbours_on_the_map_are_neighbours_within_a_topic_too():
    along = np.random.default_rng(0).uniform(0, 6, (300, 2))
    torus = np.hstack([np.cos(along), np.sin(along)]).astype(np.float32)
    assert trustworthiness(torus, layout_of(torus, pd.Index(map(str, range(300))))) > 0.97


@pytest.mark.parametrize("count", [1, 2, 4, 6, 40])
@pytest.mark.parametrize("length", [1, 2, 9])
def test_few_or_equal_vectors_get_places_and_a_lacking_one_gets_none(count, length):
    keys = pd.Index(map(str, range(count + 1)))
    for vectors in (
        np.ones((count + 1, length)),
        np.random.default_rng(0).random((count + 1, length)),
    ):
        vectors[-1] = 0
        places = layout_of(vectors.astype(np.float32), keys)
        assert ((places[:-1] >= 0) & (places[:-1] <= 1)).all() and np.isnan(places[-1]).all()


def test_an_area_holds_the_points_that_are_not_drawn_and_neighbours_are_exact(
    workspace, monkeypatch
):
    monkeypatch.setattr(sample_map, "MOST_DRAWN", 100)
    comparison = workspace.compare(*store_questions(workspace))
    found, points = comparison.map, comparison.map.points
    assert points["id"][points["status"] == "broken"].tolist() == comparison.broken()["id"].tolist()
    assert found.drawn["status"].value_counts().tolist() == [65, 30, 5]
    topic = points[::4]
    chosen = found.within(*((topic[side].max(), topic[side].min()) for side in "xy"))
    assert chosen.equals(topic) and found.counts(chosen).bad == 30
    assert comparison.candidate.map.counts(points).bad == 31

    vectors = comparison._scope.dataset.embeddings.vectors
    distances, rows = NearestNeighbors(metric="cosine").fit(vectors).kneighbors(vectors[[8]], 10)
    nearest = found.nearest("8", 10)
    assert nearest.index.tolist() == rows[0].tolist()
    assert nearest["similarity"].to_numpy() == pytest.approx(1 - distances[0], abs=1e-5)
    assert found.nearest("7", 2)["id"].tolist() == ["7", "3"]
    with pytest.raises(SlicewiseError, match="no sample 'nobody'"):
        found.nearest("nobody")


@pytest.mark.parametrize("of_objects", [False, True])
def test_a_detectors_map_counts_what_the_gallery_shows(workspace, of_objects):
    example = EXAMPLES["detection"]()
    rows = example.truth["annotations" if of_objects else "images"]
    vectors = np.random.default_rng(0).normal(size=(len(rows), 16))
    if of_objects:
        real = [at for at, e in enumerate(rows) if not (e.get("iscrowd") or e.get("ignore"))]
        twin = next(at for at in real if rows[at]["category_id"] != rows[real[0]]["category_id"])
        vectors[twin] = vectors[real[0]]
    models = {"old": source(example.baseline), "new": source(example.candidate)}
    check = workspace.check(truth=source(example.truth), inferences=models, embeddings=vectors)
    comparison = workspace.compare_files(check)
    found, gallery = comparison.map, Gallery(comparison)
    assert found.of_objects == of_objects
    assert found.counts(found.points).bad == comparison.flips.broken
    chosen = found.within((0, 0.5), (0, 1))
    kinds, counts = items_at(gallery.items, chosen)["kind"], found.counts(chosen)
    assert 0 < counts.bad == (kinds == "Broken").sum() and counts.fixed == (kinds == "Fixed").sum()
    assert not of_objects or len(kinds) == len(chosen)
    assert duplicated_items(gallery, comparison.wrong_labels)["class"].nunique() == 2 * of_objects
