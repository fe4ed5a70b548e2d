"""What a shared server may read."""

import pytest

import blobs
from making import source
from slicewise import SlicewiseError
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.readers.files import access


@pytest.fixture
def confine(monkeypatch):
    monkeypatch.setenv(access._CONFINED_TO, "null")
    return access.confine_to


def test_paths_are_read_only_under_the_listed_folders(confine, workspace, tmp_path):
    for name in ("open", "open-secret"):
        blobs.on_disk(tmp_path / name, 2)
        (tmp_path / name / "t.csv").write_text("id,label\ns000,a\ns001,b\n")
    listed, secret = tmp_path / "open", tmp_path / "open-secret"
    (listed / "link.csv").symlink_to(secret / "t.csv")
    (listed / "inside").symlink_to(secret)
    (listed / "s001.png").unlink()
    (listed / "s001.png").symlink_to(secret / "s001.png")
    workspace.datasets.store(workspace.check(truth=secret / "t.csv", images=secret), "Pushed")
    workspace.images.mirror("", secret)
    confine([listed])

    check = workspace.check(truth=listed / "t.csv", images=listed)
    assert check.error is None and check.files[1].missing == ["s001"]
    for path in (secret / "t.csv", secret / "none", listed / "link.csv", listed / "../open-secret"):
        assert "only under the folders" in str(workspace.check(truth=path).error)
    with pytest.raises(SlicewiseError, match="only under the folders"):
        workspace.images.mirror("a/", listed / "inside")
    with pytest.raises(SlicewiseError, match="only its operator"):
        workspace.images.fetch("memory://set/")
    locators = columns_of(workspace._storage.newest_dataset("Pushed")).locators
    for read in (locators.open(0).__enter__, lambda: locators.open_locator("s000.png")):
        with pytest.raises(SlicewiseError):
            read()
    assert workspace.check(truth=source("id,label\n1,a\n")).error is None
