"""Writing a robustness plan's inputs as a zip, for a model that runs elsewhere.

Only one image is in memory at a time.
"""

import csv
import io
import json
import zipfile
from collections.abc import Iterator
from typing import Any

import pandas as pd
from PIL import Image

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.core.robustness.intake.answers import ORIGINAL, labelled_source, manifest_of
from slicewise.core.robustness.intake.inputs import Inputs, digest_of, each_input, reason_of
from slicewise.core.robustness.relations.plan import Plan
from slicewise.core.tasks import answering_of
from slicewise.report.spreadsheet import to_csv
from slicewise.workspace.sharing.zip_stream import Pipe

_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
_README = """\
Run the model on everything here, the originals too, and upload its inferences on the Robustness
screen. Any format that Slicewise reads will do. Each inference must carry its input's `id`.

manifest.csv    each input's id, which sample it was made from, and under which relation
"""
_OF_IMAGES = """images/         the inputs, named by their ids, in a lossless format
images.json     the same as a COCO list of images, for tools that take one
"""
_OF_TABLES = """inputs.csv      the inputs with their ids, as a program should read them
inputs.jsonl    the same as JSON Lines
"""


def zipped(plan: Plan) -> Iterator[bytes]:
    """Return the pieces of a zip with a plan's original and changed inputs.

    Raises:
        SlicewiseError: Before the first piece, if an input is gone or has changed.
    """
    inputs = Inputs.of(plan)
    for variant in plan.variants.drop_duplicates(ORIGINAL).to_dict("records"):
        try:
            if digest_of(inputs.stored(variant[ORIGINAL])) != variant["digest"]:
                raise SlicewiseError("It has changed.")
        except SlicewiseError as error:
            raise _gone(variant["input"], error) from None
    return _pieces(plan)


def _gone(sample: str, error: SlicewiseError) -> SlicewiseError:
    return SlicewiseError(
        f"The input {quoted(sample)} cannot be used. {reason_of(error)} Choose the relations "
        "again, which takes the inputs as they are now."
    )


def _pieces(plan: Plan) -> Iterator[bytes]:
    manifest, pipe = manifest_of(plan).drop(columns=ORIGINAL), Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "README.txt", _README + (_OF_IMAGES if plan.medium == "image" else _OF_TABLES)
        )
        if plan.medium == "image":
            files = {}
            for key, image in _inputs(plan):
                files[key], data = _lossless(key, image)
                archive.writestr(files[key], data, zipfile.ZIP_STORED)
                yield pipe.drained()
            manifest.insert(1, "file", manifest["id"].map(files))
            archive.writestr("images.json", json.dumps(_as_coco(plan, manifest)))
        else:
            for name, lines in (("inputs.csv", _as_csv), ("inputs.jsonl", _as_json_lines)):
                with archive.open(name, "w", force_zip64=True) as member:
                    for line in lines(_records(plan)):
                        member.write(line.encode(errors="replace"))
                        if piece := pipe.drained():
                            yield piece
        archive.writestr("manifest.csv", to_csv(manifest, with_mark=False))
        if len(plan.left_out):
            archive.writestr("left-out.csv", to_csv(plan.left_out))
    yield pipe.drained()


def _inputs(plan: Plan) -> Iterator[tuple[str, Any]]:
    for variant, key, made in each_input(plan, plan.steps):
        if isinstance(made, SlicewiseError):
            raise _gone(variant.input, made)
        yield key, made


def _lossless(key: str, image: Image.Image) -> tuple[str, bytes]:
    """Return an image's path in the zip and its bytes, as PNG or else TIFF."""
    buffer, is_png = io.BytesIO(), image.mode in _PNG_MODES
    image.save(buffer, "PNG" if is_png else "TIFF", compress_level=1)
    return f"images/{key}.{'png' if is_png else 'tif'}", buffer.getvalue()


def _as_coco(plan: Plan, manifest: pd.DataFrame) -> dict[str, Any]:
    images = manifest[["id", "file", "width", "height"]].rename(columns={"file": "file_name"})
    source = labelled_source(plan) if answering_of(plan.task).outputs.is_drawn else None
    categories = [
        {"id": int(each) if each.isdecimal() else each, "name": source.info["classes"][code]}
        for each, code in (source.info["category_ids"].items() if source else ())
        if source
    ]
    return {"images": images.to_dict("records"), "categories": categories, "annotations": []}


def _records(plan: Plan) -> Iterator[dict[str, Any]]:
    column = plan.dataset.info["column"]
    for key, made in _inputs(plan):
        cells = {column: made} if isinstance(made, str) else made
        yield {"id": key} | {"id (metadata)" if n == "id" else n: cell for n, cell in cells.items()}


def _as_csv(records: Iterator[dict[str, Any]]) -> Iterator[str]:
    """Yield records as CSV, with a header before the first.

    Unlike in the manifest, formulas are not escaped, since the model must get the texts as they
    are.
    """
    for at, record in enumerate(records):
        lines = io.StringIO()
        writer = csv.writer(lines)
        if at == 0:
            writer.writerow(record.keys())
        writer.writerow(record.values())
        yield lines.getvalue()


def _as_json_lines(records: Iterator[dict[str, Any]]) -> Iterator[str]:
    return (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
