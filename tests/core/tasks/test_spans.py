"""Masks as spans against their pixels, and the fast reader of masks against the general one."""

import json

import numpy as np
import pytest
from pycocotools import mask as coco
from scipy.ndimage import binary_erosion

from making import evaluate, refusal, source
from scenes import coco_metrics, pycocotools, random_results, random_truth, twelve
from shapes import with_masks
from slicewise import InputError, Workspace
from slicewise.core.model import run_lengths, spans
from slicewise.core.model.run_lengths import measure_runs
from slicewise.core.model.shapes import CompressedMasks, rle_of
from slicewise.core.readers.boxes.coco import read_coco
from slicewise.core.readers.files.source import Source
from slicewise.core.tasks import segmentation
from slicewise.core.text_buffers import as_text_array


def blocks(rng, size):
    """Return a mask of a few rectangles and holes, which often reach the image's edges."""
    mask = np.full(size, rng.random() < 0.4)
    for _ in range(rng.integers(5)):
        (top, bottom), (left, right) = (np.sort(rng.integers(-4, n + 4, 2)).clip(0) for n in size)
        mask[top:bottom, left:right] = rng.random() < 0.7
    return mask


def with_empty_runs(rng, mask):
    """Encode a mask with runs of no length inside others, which is valid though not usual."""
    changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
    extra = np.repeat(rng.integers(mask.size + 1, size=3), 2)
    counts = np.diff(np.sort([0, *changes, *extra, mask.size])).tolist()
    return coco.frPyObjects({"size": mask.shape, "counts": counts}, *mask.shape)["counts"].decode()


def decoded(rng, masks):
    texts = [with_empty_runs(rng, m) if rng.random() < 0.3 else rle_of(m)["counts"] for m in masks]
    return CompressedMasks(as_text_array(texts), *np.array([m.shape for m in masks]).T).spans()


def test_areas_boxes_shared_pixels_and_bands_are_those_of_the_pixels():
    rng = np.random.default_rng(0)
    sizes, every = rng.integers(1, 40, (400, 2)), np.arange(400)
    ours, theirs = ([blocks(rng, size) for size in sizes] for _ in range(2))
    one, other = decoded(rng, ours), decoded(rng, theirs[::-1])
    assert one.areas.tolist() == [mask.sum() for mask in ours]
    boxes = coco.toBbox([rle_of(mask) for mask in ours])
    assert np.array_equal(one.boxes, np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]))
    shared = [(a & b).sum() for a, b in zip(ours, theirs, strict=True)]
    assert one.shared(every, other, every[::-1]).tolist() == shared
    assert (one.most_shared(every, other, every[::-1]) >= shared).all()

    depths = rng.integers(1, 7, len(ours))
    bands = [
        mask & ~binary_erosion(mask, np.ones((3, 3)), iterations=depth)
        for mask, depth in zip(ours, depths, strict=True)
    ]
    assert sum(band.sum() < mask.sum() for band, mask in zip(bands, ours, strict=True)) > 100
    assert np.array_equal(one.bands(depths).edges, decoded(rng, bands).edges)


def plainly_measured(text):
    """Decode run lengths a character at a time, as COCO's own C does."""
    runs, number, shift = [], 0, 0
    for code in (ord(each) - 48 for each in text):
        if not 0 <= code < 64 or shift >= 30:
            return -1, 0
        number, shift = number | (code & 31) << shift, shift + 5
        if code < 32:
            number -= (code >> 4) << shift
            runs.append(number + (runs[-2] if len(runs) > 2 else 0))
            number = shift = 0
    return (-1, 0) if shift or not runs or min(runs) < 0 else (sum(runs), sum(runs[1::2]))


def test_a_damaged_text_is_found_and_spoils_no_neighbour(monkeypatch):
    monkeypatch.setattr(run_lengths, "CHARACTERS_AT_ONCE", 500)
    rng = np.random.default_rng(0)
    characters = list("0123456789?" * 3 + "NOPPQ\\ooo/~")
    texts = ["".join(rng.choice(characters, rng.integers(9))) for _ in range(3000)]
    texts += ["ooooo1", "oooooo1", "1"]
    expected = list(map(plainly_measured, texts))
    assert 500 < sum(pixels < 0 for pixels, _ in expected) < 2500
    assert list(zip(*measure_runs(texts), strict=True)) == expected


def masked_scene():
    rng = np.random.default_rng(1)
    truth = random_truth(rng)
    return with_masks(rng, truth, random_results(rng, truth))


def test_small_batches_give_the_metrics_of_pycocotools(monkeypatch):
    for module in (run_lengths, spans, segmentation):
        monkeypatch.setattr(module, "CHARACTERS_AT_ONCE", 3000)
    truth, results = masked_scene()
    expected = coco_metrics(pycocotools(truth, results, kind="segm"))
    assert twelve(evaluate(results, truth=truth).values) == pytest.approx(expected, abs=1e-12)


def test_both_readers_leave_out_and_refuse_the_same_masks():
    truth, results = masked_scene()
    damaged = results[0] | {"segmentation": results[0]["segmentation"] | {"counts": "o"}}
    fast = [*results, damaged | {"image_id": 987654}]
    general = [each | {"score": str(each["score"])} for each in fast]
    kinds = [type(read_coco(Source("a", json.dumps(e).encode())).masks) for e in (fast, general)]
    assert kinds == [CompressedMasks, list]
    expected = evaluate(results, truth=truth).values
    for rows in (fast, general):
        assert evaluate(rows, truth=truth, skip_unknown=True).values == expected
        assert f"row {len(rows)}, column 'segmentation'" in refusal(
            [*rows[:-1], damaged], truth=truth
        )


def long_results(tmp_path, **last):
    """Write the scene's results, repeated to over a megabyte, with some keys for the last."""
    results = masked_scene()[1]
    results *= 2**20 // len(json.dumps(results)) + 2
    results[-1] = results[-1] | last
    path = tmp_path / "model.json"
    path.write_bytes(json.dumps(results, indent=1, ensure_ascii=False).encode("cp1252"))
    return path


@pytest.mark.parametrize("last", [{}, {"score": "0.5"}, {"note": "café }, {"}])
def test_a_long_list_on_disk_is_read_as_one_in_memory(tmp_path, last):
    path, truth = long_results(tmp_path, **last), source(masked_scene()[0])
    sources = Source.open(path), Source.open(path, may_reread=True)
    checks = (Workspace(tmp_path).check(truth=truth, inferences={"a": each}) for each in sources)
    held, streamed = (each.accepted().inferences["a"].rows for each in checks)
    assert held.equals(streamed) and len(held) == len(json.loads(path.read_text("cp1252")))
    assert last or "data" not in vars(sources[1]), "a usual file is never loaded whole"


def test_a_list_on_disk_that_changes_or_is_cut_short_is_refused(tmp_path):
    path = long_results(tmp_path)
    opened_before = Source.open(path, may_reread=True)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="changed or moved"):
        read_coco(opened_before)
    with pytest.raises(InputError, match="written in full"):
        read_coco(Source.open(path, may_reread=True))
