"""Damaged files, of which each must be read or refused with one of our own errors.

python tests/support/fuzzing.py SECONDS [SEED]
"""

import gzip
import io
import itertools
import json
import random
import re
import sys
import time
import traceback
import warnings

import numpy as np
import pandas as pd

from labelled import as_images, as_rows, as_voc, as_yolo
from making import check, source, zipped
from scenes import plain_scene
from scored import (
    as_eval,
    harness_lines,
    inspect_log,
    inspect_sample,
    marked,
    promptfoo_file,
    promptfoo_row,
)
from shapes import with_keypoints, with_masks
from slicewise import SlicewiseError, Workspace
from slicewise.charts.import_preview import pictures
from slicewise.core.intake.file_roles import guess_roles, uploads_in
from slicewise.db import bulk

VALUES = 'null true NaN -Infinity 1e999 -1 0 1 0.5 1e308 99999999999999999999 [] {} "" [[]]'
WORDS = r"\ud800 id label score model image bbox names: &a; </object> <object/> x.jpg"
MARKS = "\"'{}[](),;:|\t\n\r <>/\\%*#=-.\0\ufeffé\u0661"
TOKENS = [*MARKS, *VALUES.split(), *WORDS.split(), "", "\n\n"]
WORD = re.compile(r'"[^"]*"|\[[^\[\]]*\]|\{[^{}]*\}|[\w.]+|\s+|.')


def cases():
    """Each is the arguments of a sound check. A dictionary stands for a folder."""
    table = pd.DataFrame({"id": [*"abcd"], "label": [*"xyxy"], "site": [1.5, 2, 2, None]})
    scores = table.assign(prob_x=[0.9, 0.2, 0.4, 0.5], prob_y=[0.1, 0.8, 0.6, 0.5])
    lists = [[["x", 0.9], ["y", 0.1]], [{"label": "y", "score": 1}]] * 2
    answers = table.assign(pred=[*"xxxy"], conf=0.7)
    workbook = io.BytesIO()
    answers.to_excel(workbook)
    tables = [
        answers.to_csv(),
        pd.concat([answers.assign(model=name) for name in "mn"]).to_csv(index=False),
        table.assign(pred_a=[*"xxxy"], pred_b=[*"xyyy"]).to_csv(index=False),
        "Title\n\n" + scores.to_csv(sep=";", decimal=",", index=False),
        table.assign(predictions=lists).to_csv(index=False),
        table.assign(predictions=lists).to_json(orient="records", lines=True),
        *(scores.to_json(orient=kind) for kind in ("records", "columns", "split", "index")),
        json.dumps(
            {"run": {"rows": answers.assign(meta=[{"a": {"b": 1}}] * 4).to_dict("records")}}
        ),
        "label,score\n1,0.5\n0,20%\n",
        workbook.getvalue(),
        scores.to_parquet(),
        gzip.compress(scores.to_csv().encode()),
        zipped({"a.csv": scores.to_csv()}),
    ]
    for content in tables:
        yield {"model": content}
        yield {"model": content, "truth": table.to_csv(), "metadata": table.to_json()}
    log = inspect_log("m", [inspect_sample(1, "C"), inspect_sample(1, "I", epoch=2)])
    for content in (
        marked([True, False], human=[1, None], latency=0.5, error=["", "429"]).to_csv(),
        harness_lines([1.0, 0.0]),
        json.dumps(log),
        as_eval(log, zstd=True),
        promptfoo_file([promptfoo_row("p", at, bool(at)) for at in range(2)]),
    ):
        yield {"model": content}
    yield from text_cases()
    truth, results = plain_scene(images=3)
    objects, coco = truth["annotations"], json.dumps(truth)
    cvat = '<annotations><image name="a.jpg" width="9" height="9"><box label="c" xtl="1" ytl="1" '
    cvat += 'xbr="5" ybr="5" score="0.5"/></image></annotations>'
    yield {"model": cvat, "truth": cvat}
    yield {"model": json.dumps(results), "truth": coco}
    yield {"model": pd.DataFrame(results).to_csv(), "truth": coco}
    rng = np.random.default_rng(0)
    described = truth | {"annotations": [each | {"attributes": {"far": 1}} for each in objects]}
    for shaped in (with_masks, with_keypoints) * 4:
        labels, model = shaped(rng, described, results[:6])
        yield {"model": json.dumps(model), "truth": json.dumps(labels)}
    truths = [coco, as_yolo(truth, objects, names="data.yaml"), as_voc(truth, objects)]
    models = [json.dumps(truth | {"annotations": results}), as_yolo(truth, results)]
    models += [as_voc(truth, results), as_rows(truth, results).to_csv()]
    for labels, model in itertools.product([*truths, as_rows(truth, objects).to_csv()], models):
        yield {"model": model, "truth": labels, "images": as_images(truth)}
        yield {"model": model, "truth": labels}


def text_cases():
    yield {"model": "Ada B-PER B-PER\nBrook I-PER O\nleft O O\n\nto O O\nOslo B-LOC B-PER\n"}
    span = {"start": 0, "end": 3, "label": "PER", "score": 0.5}
    words = {"text": "Ada left", "tokens": ["Ada", "left"]}
    spans = [{"id": key, **words, "spans": [span]} for key in "ab"]
    tags = [{"id": key, "tokens": ["Ada", "left"], "tags": ["B-PER", "O"]} for key in "ab"]
    for labels, model in itertools.product([spans, tags], repeat=2):
        yield {"model": json.dumps(model), "truth": json.dumps(labels)}
    heard = "u1 good morning all\nu2 see you\nu3\n"
    kaldi = {"text": "u1 good morning\nu2 see you\nu3 so long\n", "utt2spk": "u1 a\nu2 b\nu3 b\n"}
    yield {"model": heard, "truth": kaldi | {"segments": "u1 r 0 1.5\n", "wav.scp": "r r.wav\n"}}
    references = {"ref.A": "good day\nsee you\n", "ref.B": "hello there\nso long\n"}
    yield {"model": "prediction\ngood day\nso long\n", "truth": references}
    manifest = [{"audio_filepath": f"{n}.wav", "text": "a b", "pred_text": n} for n in "ab"]
    yield {"model": json.dumps(manifest)}


def damaged(rng, content):
    if isinstance(content, dict):
        name = rng.choice(list(content))
        rest = {key: value for key, value in content.items() if key != name}
        renamed = rng.choice([name] * 5 + [f"other/{name}", name[::-1], "train.txt"])
        return rest | {renamed: damaged(rng, content[name])}
    binary = isinstance(content, bytes)
    parts = [bytes([byte]) for byte in content] if binary else WORD.findall(content)
    for _ in range(rng.choice([1, 1, 2, 5]) if parts else 0):
        at = rng.randrange(len(parts))
        new = rng.randbytes(1) if binary else rng.choice(TOKENS)
        match rng.randrange(12):
            case 0:
                del parts[at + 1 :]
            case 1:
                parts.insert(at, rng.choice(parts))
            case 2 | 3:
                parts = [new if part == parts[at] else part for part in parts]
            case 4:
                parts[at] = rng.choice(parts)
            case _:
                parts[at] = new
    return b"".join(parts) if binary else "".join(parts)


def attempt(case):
    """Return whether the files were accepted."""
    files = {
        part: source(zipped(content) if isinstance(content, dict) else content)
        for part, content in case.items()
    }
    guess_roles(list(files.values()))
    upload = next(iter(uploads_in(files.pop("model")).values()))
    checked = check(upload.source, **files, **upload.corrections)
    try:
        imported = checked.accepted()
        json.dumps(Workspace().evaluate_files(checked).to_dict(), allow_nan=False)
    except SlicewiseError as error:
        str(error).encode()
        return False
    bulk.pack_dataset(imported.dataset), bulk.pack_inferences(imported.inferences["model"])
    list(pictures(imported, "model", "red", count=1))
    return True


def damaged_cases(seed):
    rng, sound = random.Random(seed), list(cases())
    while True:
        case = rng.choice(sound)
        part = rng.choice(list(case))
        yield case | {part: damaged(rng, case[part])}


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    deadline, tried, crashes = time.monotonic() + float(sys.argv[1]), 0, set()
    for case in damaged_cases(int(sys.argv[2]) if len(sys.argv) > 2 else 0):
        if time.monotonic() > deadline:
            break
        tried += 1
        try:
            attempt(case)
        except BaseException as error:  # a panic in a Rust library is no Exception
            if isinstance(error, KeyboardInterrupt):
                raise
            frames = traceback.extract_tb(error.__traceback__)
            place = [f"{f.filename}:{f.lineno}" for f in frames if "/slicewise/" in f.filename][-1:]
            if str(place) not in crashes:
                crashes.add(str(place))
                print(f"Case {tried}, {place}: {error!r:.200}", flush=True)
    print(f"{tried:,} damaged files, {len(crashes)} kinds of crash")
    sys.exit(bool(crashes))
