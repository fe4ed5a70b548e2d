"""Draw the test scenes, train both detectors on other scenes, run them, and write streets/.

python -m slicewise.sample_data.make_streets [FOLDER]
"""

import json
import sys
from pathlib import Path

from slicewise.sample_data import STREETS
from slicewise.sample_data.make_streets import detector, models, network, records, scenes


def main(folder: Path) -> None:
    for part in ("images", "weights"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    drawn = {n: scenes.draw((models.TEST, n)) for n in range(1, models.TEST_SCENES + 1)}
    files = {n: folder / "images" / records.file_name(n) for n in drawn}
    for n, scene in drawn.items():
        files[n].write_bytes(scene.jpeg)
    (folder / "truth.json").write_text(records.one_a_line(records.truth(drawn)), encoding="utf-8")

    for model in models.MODELS:
        weights = models.train(model)
        network.save(weights, folder / "weights" / f"{model.name}.npz")
        found = {n: detector.detect(weights, model.design, files[n].read_bytes()) for n in files}
        results = records.one_a_line(records.results(found))
        (folder / f"{model.name}.json").write_text(results, encoding="utf-8")
    described = json.dumps([records.about(model) for model in models.MODELS], indent=2)
    (folder / "models.json").write_text(described + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else STREETS)
