"""The project that `slicewise init` writes. It runs as it is."""

import json
from pathlib import Path

from slicewise.core.errors import SlicewiseError
from slicewise.runner.project import SETTINGS

_FILES = {
    SETTINGS: """\
project:
  name: NAME
  entrypoint: qa/main.py
inputs:
  database: qa/inputs   # the folder that inputs' paths start from
  globs: "*.txt"        # what counts as an input in a folder
  batches: qa/batches.yaml
outputs:
  metrics: qa/metrics.yaml
""",
    "qa/main.py": '''\
import zlib


def run(context):
    """Put your own code here: read the input, write files, and return metrics."""
    data = context.input_path.read_bytes()
    packed = zlib.compress(data, context.params.get("level", 6))
    if not context.dryrun:
        (context.output_dir / "packed.bin").write_bytes(packed)
    print(f"{len(data)} bytes became {len(packed)}")
    return {"ratio": len(data) / len(packed)}


def metadata(absolute_input_path, database, input_path):
    """Each key becomes a column to slice by."""
    return {"folder": input_path.parent.name}
''',
    "qa/batches.yaml": """\
example:
  configs:
    - level: 6
  inputs:
    - examples
""",
    "qa/metrics.yaml": """\
available_metrics:
  ratio:
    label: Compression ratio
    smaller_is_better: false
    target: 2
""",
    "qa/inputs/examples/counting.txt": " ".join(map(str, range(500))),
    "qa/inputs/examples/repeating.txt": "again and " * 200,
    "output/.gitignore": "*\n",
}


def write_starter(folder: Path) -> list[str]:
    """Write the starter project into a folder, and return the names of the files written.

    A file that is already there is left alone.

    Raises:
        SlicewiseError: The folder already holds a project, or a file cannot be written.
    """
    if (folder / SETTINGS).exists():
        raise SlicewiseError(f"There is a {SETTINGS} here already. Edit it.")
    written = [name for name in _FILES if not (folder / name).exists()]
    try:
        for name in written:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            text = _FILES[name].replace("NAME", json.dumps(folder.name or "project"))
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise SlicewiseError(f"{error.filename} cannot be written ({error.strerror}).") from None
    return written
