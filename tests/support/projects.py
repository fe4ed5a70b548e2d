"""Small projects for the runner, and batches that were never run."""

import hashlib
import io
import json
import os
import subprocess
import sys
from textwrap import dedent

from slicewise.core.batches.batch import Batch, Commit, File, MetricSpec, Output

SETTINGS = """
project: {name: kit/isp, entrypoint: qa/main.py}
inputs: {database: data, globs: '*.txt', batches: qa/batches.yaml}
outputs: {metrics: qa/metrics.yaml}
"""
_FROM_OUTSIDE = ("CI", "GIT_", "GITHUB_", "QA_", "BRANCH_NAME")


def environment(**variables):
    """Without what would tell the runner that it is in CI, as these tests may be."""
    return {k: v for k, v in os.environ.items() if not k.startswith(_FROM_OUTSIDE)} | variables


class Project:
    def __init__(self, root):
        self.root = root
        inputs = {f"data/{name}.txt": name for name in ("a", "b", "more/c")}
        self.write(inputs | {"qaboard.yaml": SETTINGS, "qa/batches.yaml": "all: {inputs: [.]}"})
        self.write({"qa/metrics.yaml": "available_metrics: {loss: {target: 1}}"})
        self.code("def run(context): return {'loss': 1}")

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(
                text if isinstance(text, bytes) else dedent(text).encode()
            )

    def code(self, text):
        self.write({"qa/main.py": text})

    def start(self, *arguments, **variables):
        return subprocess.Popen(
            [sys.executable, "-m", "slicewise", *arguments],
            cwd=self.root,
            env=environment(PYTHONDONTWRITEBYTECODE="1", **variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __call__(self, *arguments, code=0, **variables):
        process = self.start(*arguments, **variables)
        out, errors = process.communicate()
        assert process.returncode == code, out + errors
        assert "slicewise/cli" not in errors
        return json.loads(out) if "--json" in arguments and out else out + errors

    def read(self, name, folder="linux/a"):
        text = (self.root / "output" / folder / name).read_text()
        return json.loads(text) if name.endswith(".json") else text

    def commit(self, message, branch="main"):
        def git(*arguments):
            author = ["-c", "user.name=Test", "-c", "user.email=", "-c", "commit.gpgsign=0"]
            return subprocess.check_output(["git", *author, *arguments], cwd=self.root, text=True)

        git("init", "--quiet")
        git("checkout", "--quiet", "-B", branch)
        git("add", "qa", "qaboard.yaml")
        git("commit", "--quiet", "--allow-empty", "--message", message)
        return git("rev-parse", "HEAD").strip()


PSNR = MetricSpec(key="psnr", label="PSNR", smaller_is_better=False, target=30)


def share(workspace, number, results, *, files=None, branch="main", metrics=(PSNR,), **facts):
    """`results` has each input's PSNR, or its Output's fields. All have the same files."""
    files = files or {}
    listed = {n: File(hashlib.sha256(data).hexdigest(), len(data)) for n, data in files.items()}
    outputs = [
        Output(
            **{"input": name, "platform": "linux", "finished": True, "files": listed}
            | {"input_digest": name}
            | (each if isinstance(each, dict) else {"metrics": {"psnr": each}})
        )
        for name, each in results.items()
    ]
    date = f"2026-01-{number:02}T00:00:00+00:00"
    commit = Commit(id=f"{number:x}c" * 20, branch=branch, message=f"Commit {number}", date=date)
    usual = {"project": "p", "name": "ci", "label": "default", "platform": "", "user": "test"}
    batch = Batch(
        **usual | facts,
        commit=commit,
        reference_branches=["main"],
        metrics=list(metrics),
        outputs=outputs,
    )
    return workspace.batches.share(batch, lambda _, name: io.BytesIO(files[name]))
