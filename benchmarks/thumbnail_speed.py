"""Drawing a page of 24 thumbnails, beside Pillow's bare decoding of the same 24 photos.

    python benchmarks/thumbnail_speed.py

The photos are the demo's: as they are, and enlarged to the size of a phone's. The exit code is 1 if
a page takes a second or more.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from PIL import Image

from slicewise import Source, Workspace
from slicewise.charts.panels import Painter
from slicewise.core.analysis.gallery.items import gallery_of
from slicewise.core.readers.images.locators import Locators
from slicewise.sample_data import STREETS

PAGE, ROUNDS = 24, 5


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def enlarged(name: str, factor: int) -> Source:
    document = json.loads((STREETS / name).read_text())
    for each in document if isinstance(document, list) else document["annotations"]:
        each["bbox"] = [side * factor for side in each["bbox"]]
    for each in [] if isinstance(document, list) else document["images"]:
        each |= {side: each[side] * factor for side in ("width", "height")}
    return Source(name, json.dumps(document).encode())


def measure(factor: int, folder: Path) -> float:
    workspace, truth = Workspace(folder), enlarged("truth.json", factor)
    models = {name: enlarged(f"detector-{name}.json", factor) for name in ("v1", "v2")}
    gallery = gallery_of(
        workspace.compare_files(workspace.check(truth=truth, inferences=models)), None
    )
    items = gallery.items.drop_duplicates("sample").head(PAGE)
    files = [folder / name for name in gallery.dataset.metadata["file_name"].iloc[items["sample"]]]
    for file in files:
        photo = Image.open(STREETS / "images" / file.name)
        photo.resize((photo.width * factor, photo.height * factor)).save(file, quality=92)
    workspace.images.mirror("", folder)
    locators = Locators(gallery.dataset, None, workspace.images.all())
    painter = partial(Painter, gallery, locators, ["#0f7fc4", "#e08a00"])  # a new one has no cache
    assert not any(each.remark for each in painter().thumbnails(items))
    ours = seconds(lambda: painter().thumbnails(items))
    theirs = seconds(lambda: [Image.open(file).load() for file in files])
    size = "{} x {}".format(*Image.open(files[0]).size)
    print(
        f"{size:>11}  page {ours:.2f} s  decoding alone {theirs:.2f} s  ratio {ours / theirs:.1f}"
    )
    return ours


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(int(max(measure(factor, Path(scratch)) for factor in (1, 6)) >= 1))
