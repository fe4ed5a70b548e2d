"""Write the seeded files that `peers.py` races on.

python benchmarks/workloads.py NAME FOLDER TIMES
"""

import shutil
import string
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

import make_coco
import make_million
import scores_speed
from add_masks import add_masks

Generator = np.random.Generator
Records = list[dict[str, Any]]
_IMAGES, _POINTS, _POSES_AN_IMAGE, _LABEL_MASKS = 5000, 17, 20, 100


def boxes(folder: Path, times: int) -> None:
    make_coco.generate(folder, _IMAGES * times)


def million(folder: Path, times: int) -> None:
    make_million.generate(folder, 1_000_000 * times)


def masks(folder: Path, times: int) -> None:
    make_coco.generate(folder, _IMAGES)
    (folder / "model_b.json").unlink()
    add_masks(folder)
    _repeat_images(folder, times)


def keypoints(folder: Path, times: int) -> None:
    """Put a person in each true box, and a pose in each of an image's most confident boxes."""
    rng = np.random.default_rng(0)
    true = make_coco.make_truth(rng, _IMAGES)
    shift = rng.normal(size=(len(true.image), 4))
    results: Records = make_coco.make_detections(rng, true, shift, np.zeros(_IMAGES))
    per_image = make_coco.DETECTIONS_PER_IMAGE
    results = [each for at, each in enumerate(results) if at % per_image < _POSES_AN_IMAGE]
    truth: dict[str, Any] = make_coco.to_coco(true, _IMAGES)
    names = [f"point {at}" for at in range(_POINTS)]
    truth["categories"] = [{"id": 1, "name": "person", "keypoints": names}]
    pose = rng.random((_POINTS, 2))
    for records, visibility in ((truth["annotations"], 2), (results, 1)):
        box = np.array([each["bbox"] for each in records])[:, None]
        points = (box[..., :2] + pose * box[..., 2:]).round(2)
        rows = np.insert(points, 2, visibility, axis=2).reshape(len(box), -1).tolist()
        for each, row in zip(records, rows, strict=True):
            each |= {"category_id": 1, "keypoints": row}
    for each in truth["annotations"]:
        each["num_keypoints"] = _POINTS
    for name, document in (("gt.json", truth), ("model_a.json", results)):
        (folder / name).write_bytes(msgspec.json.encode(document))
    _repeat_images(folder, times)


def _repeat_images(folder: Path, times: int) -> None:
    """Repeat the images and their objects under new ids, which is quicker than drawing more."""

    def repeated(records: Records, **steps: int) -> Iterator[Records]:
        for turn in range(times):
            yield [r | {key: r[key] + turn * step for key, step in steps.items()} for r in records]

    truth = msgspec.json.decode((folder / "gt.json").read_bytes())
    images = [each for part in repeated(truth["images"], id=_IMAGES) for each in part]
    truth["images"] = [each | {"file_name": f"{each['id']:012d}.jpg"} for each in images]
    parts = repeated(truth["annotations"], image_id=_IMAGES, id=len(truth["annotations"]))
    truth["annotations"] = [each for part in parts for each in part]
    (folder / "gt.json").write_bytes(msgspec.json.encode(truth))
    results = msgspec.json.decode((folder / "model_a.json").read_bytes())
    with (folder / "model_a.json").open("wb") as file:
        for turn, part in enumerate(repeated(results, image_id=_IMAGES)):
            file.write((b"," if turn else b"[") + msgspec.json.encode(part)[1:-1])
        file.write(b"]")


def semantic(folder: Path, times: int) -> None:
    from mask_speed import draw

    sides = [folder / "truth", folder / "model"]
    for side in sides:
        side.mkdir()
    for number in range(_LABEL_MASKS):
        draw(folder, number)
    for number in range(_LABEL_MASKS, _LABEL_MASKS * times):
        for side in sides:
            shutil.copy(side / f"{number % _LABEL_MASKS:05}.png", side / f"{number:05}.png")


def regression(folder: Path, times: int) -> None:
    rng = np.random.default_rng(0)
    target = rng.gamma(9, 3.5, 500_000 * times)
    _write(folder, target=target.round(3), prediction=rng.normal(target, 4).round(3))


def multilabel(folder: Path, times: int) -> None:
    """Give each sample one to four of 30 labels, of which the model mistakes a fifth."""
    rng, names = np.random.default_rng(0), [f"tag{at}" for at in range(30)]
    true = rng.integers(len(names), size=(200_000 * times, 4))
    found = np.where(rng.random(true.shape) < 0.2, rng.integers(len(names), size=true.shape), true)
    counts = rng.integers(1, 5, len(true)).tolist()

    def cells(labels: np.ndarray) -> list[str]:
        rows = zip(labels.tolist(), counts, strict=True)
        return ["|".join(names[at] for at in sorted(set(row[:count]))) for row, count in rows]

    _write(folder, labels=cells(true), prediction=cells(found))


def verification(folder: Path, times: int) -> None:
    rng = np.random.default_rng(0)
    same = rng.integers(2, size=500_000 * times)
    _write(folder, same=same, similarity=rng.normal(0.1 + 0.42 * same, 0.1).round(5))


def scores(folder: Path, times: int) -> None:
    scores_speed.write(folder / "model.jsonl", 20_000 * times, 1, as_log=False)


def retrieval(folder: Path, times: int) -> None:
    """Rank 100 of each query's 150 candidates, of which the first five are relevant."""
    rng, grades = np.random.default_rng(0), [2, 2, 1, 1, 1]
    with (folder / "truth.qrels").open("w") as truth, (folder / "model.run").open("w") as run:
        for query in range(5000 * times):
            items = rng.choice(1_000_000, 150, replace=False).tolist()
            score = rng.normal(np.pad(grades, (0, len(items) - len(grades))))
            truth.writelines(f"q{query} 0 d{items[at]} {g}\n" for at, g in enumerate(grades))
            for rank, at in enumerate(np.argsort(-score)[:100].tolist(), start=1):
                run.write(f"q{query} Q0 d{items[at]} {rank} {score[at]:.4f} model\n")


def entities(folder: Path, times: int) -> None:
    """Tag sentences in which a sixth of the phrases are names. The model mistakes some."""
    rng, kinds = np.random.default_rng(0), ["PER", "ORG", "LOC", "MISC"]
    sentences, true, found = _sentences(rng, 10_000 * times)[0], [], []
    for sentence in sentences:
        tags: list[str] = []
        while len(tags) < (words := sentence.count(" ") + 1):
            kind, length = kinds[rng.integers(len(kinds))], int(rng.integers(3))
            tags += [f"B-{kind}", *[f"I-{kind}"] * length] if rng.random() < 1 / 6 else ["O"]
        true.append(" ".join(tags[:words]))
        found.append(" ".join("O" if rng.random() < 0.08 else tag for tag in tags[:words]))
    _write(folder, tokens=sentences, tags=true, prediction=found)


def transcripts(folder: Path, times: int) -> None:
    true, heard = _sentences(np.random.default_rng(0), 20_000 * times, slips=0.08)
    _write(folder, transcript=true, prediction=heard)


def translations(folder: Path, times: int) -> None:
    true, said = _sentences(np.random.default_rng(0), 5000 * times, slips=0.35)
    _write(folder, reference=true, prediction=said)
    limits = (f'[[limits]]\nmetric = "{key}"\nleast = 0.01\n' for key in ("bleu", "chrf"))
    (folder / "rules.toml").write_text("".join(limits))


def _sentences(rng: Generator, count: int, slips: float = 0) -> tuple[list[str], list[str]]:
    """Return sentences of 8 to 32 made-up words, and copies with a share of the words changed."""
    letters = list(string.ascii_lowercase)
    known = np.array(["".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(20_000)], "O")
    share = 1 / np.arange(1, len(known) + 1)  # Zipf's law
    stops = np.cumsum(rng.integers(8, 33, count))
    true, other = rng.choice(known, (2, stops[-1]), p=share / share.sum())
    said = np.where(rng.random(len(true)) < slips, other, true)
    references, answers = (list(map(" ".join, np.split(each, stops[:-1]))) for each in (true, said))
    return references, answers


def _write(folder: Path, **columns: Any) -> None:
    pd.DataFrame(columns).to_csv(folder / "model.csv", index_label="id")


_MAKERS: list[Callable[[Path, int], None]] = [boxes, million, masks, keypoints, semantic]
_MAKERS += [regression, multilabel, verification, scores, retrieval]
_MAKERS += [entities, transcripts, translations]

if __name__ == "__main__":
    {maker.__name__: maker for maker in _MAKERS}[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
