import pytest

from driving import App, chromium, find_chromium, server


def pytest_itemcollected(item):
    """Every test in this folder starts a server and a browser, which takes many seconds."""
    item.add_marker("long")


@pytest.fixture(scope="module")
def browser():
    if find_chromium() is None:
        pytest.skip("Chromium is not installed; set SLICEWISE_CHROMIUM to its path")
    with chromium() as opened:
        yield opened


@pytest.fixture
def app(browser, workspace):
    """A tab on a server of its own. It must ask nothing of any other address."""
    with server(workspace.path) as url:
        tab = App(browser, url)
        yield tab
        tab.page.close()
    assert [asked for asked in tab.requested if not asked.startswith((url, "blob:", "data:"))] == []
