import pytest

from driving import App, chromium, find_chromium, server


def pytest_itemcollected(item):
    """Every test in this folder starts a server and a browser, which takes many seconds."""
    item.add_marker("long")


@pytest.fixture(scope="package")
def shared_browser():
    """It closes before other folders' tests, since Playwright keeps an event loop running."""
    if find_chromium() is None:
        pytest.skip("Chromium is not installed; set SLICEWISE_CHROMIUM to its path")
    with chromium() as opened:
        yield opened


@pytest.fixture
def browser(shared_browser):
    """A tab that a test leaves open is closed, or it would keep calling its server."""
    yield shared_browser
    for context in shared_browser.contexts:
        context.close()


@pytest.fixture
def app(browser, workspace):
    """A tab on a server of its own. It must ask nothing of any other address."""
    with server(workspace.path) as url:
        tab = App(browser, url)
        yield tab
        tab.page.close()
    assert [asked for asked in tab.requested if not asked.startswith((url, "blob:", "data:"))] == []
