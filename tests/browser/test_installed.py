"""Slicewise as users install it: outside the checkout, and without the test tools.

These tests need the package index. uv fetches the dependencies, since it is many times as fast, and
pip then installs Slicewise itself as the docs say.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from packaging.version import Version

from declared import ROOT, USERS_EXTRAS, by_name, lowest, pinned, required
from driving import App, free_port, running
from scenes import coco_metrics, pycocotools, random_results, random_truth
from slicewise.sample_data import DIGITS, STREETS

EXTRAS = [f"--extra={name}" for name in USERS_EXTRAS]
HELD_BACK = ("dask", "multidict")  # the lowest distributed and aiohttp refuse the pinned ones
FETCH = """
import sys
from slicewise.core.readers.images.locators import _fetched
print(len(_fetched(sys.argv[1]).read()))
"""
ON_A_CLUSTER = """
from distributed import LocalCluster
from slicewise.cluster import _connected
local = dict(processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0")
with LocalCluster(n_workers=1, **local) as cluster, _connected(cluster.scheduler_address) as client:
    print(client.submit(abs, -7).result())
"""


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments):
    return output_of(ROOT / ".ci/uv", sys.executable, *arguments)


class Installation:
    """A new virtual environment with the dependencies in it, which uv resolves with `options`."""

    def __init__(self, folder, *options):
        self.folder, self.bin = folder, folder / "venv/bin"
        self.python = self.bin / "python"
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        uv("venv", "--python", sys.executable, folder / "venv")
        wanted = ("--requirements", ROOT / "pyproject.toml", "--only-binary", ":all:")
        uv("pip", "install", "--python", self.python, *wanted, *options)

    def run(self, *command, cwd=None):
        return output_of(*command, cwd=cwd or self.folder, env=self._environment)

    def pip(self, *arguments):
        return self.run(sys.executable, "-m", "pip", "--python", self.python, *arguments)

    def install(self, address):
        self.pip("install", "--no-compile", address)
        place = self.run(self.python, "-c", "import slicewise; print(slicewise.__file__)")
        assert place.startswith(str(self.folder / "venv"))

    def demo(self):
        port = free_port()
        command = [self.bin / "slicewise", "demo", "--port", str(port), "--no-browser"]
        return running(command, port, cwd=self.folder, env=self._environment)


@pytest.fixture
def source(tmp_path):
    """A copy of the files that a package is built from."""
    left_out = shutil.ignore_patterns(".*", "__pycache__", "benchmarks", "docs", "tests", "*venv")
    return shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=left_out)


def run_the_notebook_example(installed):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    example = next(block for block in blocks if "slicewise.compare(" in block)
    shown = installed.run(installed.python, "-c", f"{example}print(result._repr_html_())")
    assert "may replace" in shown and "<table" in shown


def test_the_wheel_runs_the_demo_and_the_notebook_example(browser, source, tmp_path):
    output_of(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=source)
    installed = Installation(tmp_path, "--constraints", ROOT / "constraints.txt")
    installed.install(next(source.glob("dist/*.whl")))
    shutil.rmtree(source)

    run_the_notebook_example(installed)
    with installed.demo() as url:
        app = App(browser, f"{url}/compare")
        app.sees("detector-v2")
        app.page.close()


def test_a_git_url_does_the_main_job_on_the_lowest_declared_versions(browser, source, tmp_path):
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-C", source)
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        output_of(*git, *step)
    direct = required(*USERS_EXTRAS)
    others = [str(pin) for name, pin in pinned().items() if name not in {*direct, *HELD_BACK}]
    (tmp_path / "others.txt").write_text("\n".join(others))
    options = ("--resolution", "lowest-direct", "--constraints", tmp_path / "others.txt")
    installed = Installation(tmp_path, *EXTRAS, *options)
    address = source.as_uri().replace("file://", "git+file://localhost")  # pip 23 wants a host
    installed.install(f"slicewise[{','.join(USERS_EXTRAS)}] @ {address}")
    shutil.rmtree(source)

    if sys.version_info[:2] == (3, 11):  # some have no wheel for a later Python
        assert_each_bound_is_installed(installed, direct)
    run_the_notebook_example(installed)
    gate_detectors_whose_images_have_text_ids(installed)
    fetch_a_picture_over_http(installed)
    assert installed.run(installed.python, "-c", ON_A_CLUSTER).strip() == "7"
    with installed.demo() as url:
        walk_through_the_app(App(browser, url))


def assert_each_bound_is_installed(installed, direct):
    found = by_name(uv("pip", "freeze", "--python", installed.python).splitlines())
    versions = {name: Version(next(iter(found[name].specifier)).version) for name in direct}
    assert versions == {name: Version(lowest(each)) for name, each in direct.items()}


def gate_detectors_whose_images_have_text_ids(installed):
    rng = np.random.default_rng(0)
    truth = random_truth(rng, images=30)
    files = {"truth": truth, "old": random_results(rng, truth), "new": random_results(rng, truth)}
    expected = coco_metrics(pycocotools(truth, files["new"]))["AP"]
    for image in truth["images"]:
        image["id"] = f"image-{image['id']:09}"
    for box in (*truth["annotations"], *files["old"], *files["new"]):
        box["image_id"] = f"image-{box['image_id']:09}"
    for name, content in files.items():
        (installed.folder / f"{name}.json").write_text(json.dumps(content))
    command = "compare old.json new.json --truth truth.json --save --report report.html --json"
    result = json.loads(installed.run(installed.bin / "slicewise", *command.split()))

    assert result["candidate"]["metrics"]["AP"] == pytest.approx(expected, abs=1e-9)
    assert "data:image/svg+xml" in (installed.folder / "report.html").read_text()


def fetch_a_picture_over_http(installed):
    picture = next(STREETS.glob("images/*.jpg"))
    handler = partial(SimpleHTTPRequestHandler, directory=picture.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/{picture.name}"
        size = installed.run(installed.python, "-c", FETCH, address)
        server.shutdown()
    assert int(size) == picture.stat().st_size


def walk_through_the_app(app):
    """Open the demo's screens, and then go from dropped files to a verdict."""
    for screen in ("Compare", "Slices", "Samples", "Calibration", "Runs", "Robustness", "Home"):
        app.go(screen)
    names = ("truth.csv", "digits-v2.jsonl", "digits-v3.csv")
    app.upload("Drop files", *(DIGITS / name for name in names))
    app.press("Compare")
    app.sees("replace digits-v2")
    app.page.close()


def test_every_dependency_has_a_wheel_for_linux_on_arm():
    """The Dockerfile's image has no compiler. Its Debian has glibc 2.36."""
    target = ("--python-platform", "aarch64-manylinux_2_36", "--python-version", "3.11")
    options = ("--only-binary", ":all:", "--constraints", ROOT / "constraints.txt", *target)
    compiled = uv("pip", "compile", ROOT / "pyproject.toml", *EXTRAS, *options, "--no-annotate")

    found = by_name(compiled.splitlines())
    assert required(*USERS_EXTRAS).keys() < found.keys() <= pinned().keys()
