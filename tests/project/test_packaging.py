import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import slicewise
from slicewise.web import server

ROOT = Path(__file__).parents[2]
FROM_THE_WHEEL = """
import sys
sys.path.insert(0, sys.argv[1])
import slicewise.app, slicewise.demo
assert slicewise.__file__.startswith(sys.argv[1])
print(len(slicewise.demo.filled_demo(slicewise.Workspace()).runs.all()))
"""


@pytest.mark.long
def test_the_wheel_installs_one_name_and_works_beside_a_users_own_core_and_db(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert [p.name for p in (tmp_path / "site").iterdir() if not p.suffix] == ["slicewise"]
    for name in ("core", "db", "pages"):
        (tmp_path / f"{name}.py").write_text("raise RuntimeError('the user\\'s own')")
    command = [sys.executable, "-c", FROM_THE_WHEEL, tmp_path / "site"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == "25"


def test_both_ways_to_start_the_app_have_the_same_settings():
    sections = tomllib.loads((ROOT / ".streamlit/config.toml").read_text())
    flat = {f"{name}.{key}": v for name, section in sections.items() for key, v in section.items()}
    assert (ROOT / flat.pop("theme.base")).samefile(server.THEME)
    assert flat == server.CONFIG
    assert (flat["server.address"], flat["browser.gatherUsageStats"]) == ("127.0.0.1", False)


def test_every_public_name_imports():
    assert [getattr(slicewise, name).__name__ for name in slicewise.__all__] == slicewise.__all__
