import gc
import os
import sys
from pathlib import Path

import pytest

import savings
from slicewise import Workspace

NO_DATA = "SLICEWISE_TEST_DATA does not name the folder of public test data"

# Looking for doctests imports a file, and importing this task would declare its option everywhere.
collect_ignore = ["support/extra_task"]


def pytest_collection_finish():
    """Collecting garbage among all that the tests import would take much of their time."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def no_repeated_work():
    with pytest.MonkeyPatch.context() as patch:
        savings.compile_sql_once(patch)
        savings.search_for_no_components(patch)
        savings.wait_for_screens_without_polling(patch)
        yield


@pytest.fixture(autouse=True)
def own_workspace_folder(tmp_path, monkeypatch):
    """No test may reach the real ~/.slicewise."""
    monkeypatch.setenv("SLICEWISE_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.delenv("SLICEWISE_URL", raising=False)


@pytest.fixture(autouse=True)
def own_main_module(monkeypatch):
    """Streamlit's AppTest leaves its script as `__main__`, which a later child would run again."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SLICEWISE_TEST_DATA"):
        pytest.skip(NO_DATA)
    return Path(os.environ["SLICEWISE_TEST_DATA"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI a skip would hide a missing browser, so it fails instead."""
    report = yield
    if report.skipped and os.environ.get("CI") and NO_DATA not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
