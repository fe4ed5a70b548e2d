"""Scored answers as tables, and as the logs that tools write."""

import io
import json
import zipfile
import zlib

import numpy as np
import pandas as pd
import pyarrow as pa


def marked(passes, name="a", **columns):
    """One model's table, in which each sample passes or fails as given."""
    ids = np.arange(len(passes))
    texts = {
        "question": [f"Why {at}?" for at in ids],
        "output": [f"{name} says {at}" for at in ids],
    }
    return pd.DataFrame({"id": ids, **texts, "passed": passes} | columns)


def repeated(passes, name="a"):
    """The same, from a row of marks for each sample and a column for each repeat."""
    parts = (marked(own, name, epoch=at + 1) for at, own in enumerate(np.transpose(passes)))
    return pd.concat(parts, ignore_index=True)


def inspect_sample(at, value, answer="Because.", epoch=1, **more):
    question = f"Why {at}?"
    reply = {"role": "assistant", "content": [{"type": "text", "text": answer}]}
    return {
        "id": at,
        "epoch": epoch,
        "input": question,
        "target": "Because",
        "messages": [
            {"role": "system", "content": "attachment://abc"},
            {"role": "user", "content": question},
            reply,
        ],
        "output": {"choices": [{"message": reply}]},
        "scores": {"graded": {"value": value, "explanation": f"It earns {value}."}},
        "working_time": 1.5,
        "attachments": {"abc": "Be brief."},
    } | more


def inspect_log(model, samples, status="success", scorer=None, **more):
    scorers = [scorer or {"name": "graded", "options": {}}]
    spec = {"task": "why", "model": model, "created": "2025-01-01T00:00:00", "scorers": scorers}
    return {"version": 2, "status": status, "eval": spec | more, "samples": samples}


def as_eval(log, *, zstd=False):
    """An .eval archive. Python's zipfile cannot pack zstd, so it is stored and relabelled."""
    members = {f"samples/{s['id']}_epoch_{s['epoch']}.json": s for s in log["samples"]}
    members["header.json"] = {key: value for key, value in log.items() if key != "samples"}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", 0 if zstd else zipfile.ZIP_DEFLATED) as writer:
        for name, content in members.items():
            data = json.dumps(content).encode()
            halves = data[: len(data) // 2], data[len(data) // 2 :]  # Inspect writes several frames
            frames = b"".join(pa.compress(each, "zstd", asbytes=True) for each in halves)
            writer.writestr(name, frames if zstd else data)
            if zstd:
                entry = writer.getinfo(name)
                entry.compress_type, entry.file_size, entry.CRC = 93, len(data), zlib.crc32(data)
    return archive.getvalue()


def harness_lines(values, metric="exact_match", **more):
    return "\n".join(
        json.dumps(
            {
                "doc_id": at,
                "doc": {"question": f"Why {at}?"},
                "target": "3",
                "arguments": [[f"Q: Why {at}?", {"until": []}]],
                "resps": [[f"It is {value}"]],
                "filtered_resps": [str(value)],
                metric: value,
            }
            | more
        )
        for at, value in enumerate(values)
    )


def promptfoo_row(provider, test, success, *, index=None, prompt="{{q}}", **more):
    return {
        "provider": {"id": provider},
        "prompt": {"raw": f"Why {test}?", "label": prompt},
        "testIdx": test if index is None else index,
        "testCase": {
            "vars": {"q": f"Why {test}?"},
            "assert": [{"type": "contains", "value": "so"}],
        },
        "response": {"output": f"{provider} says so"},
        "gradingResult": {"pass": success, "reason": "As expected" if success else "No so"},
        "success": success,
        "score": float(success),
        "namedScores": {},
        "failureReason": 0 if success else 1,
    } | more


def promptfoo_file(rows):
    return json.dumps({"evalId": "e", "results": {"version": 3, "results": rows}})
