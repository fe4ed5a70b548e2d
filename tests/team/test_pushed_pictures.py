"""A push carries its pictures, so the server shows them without reading the sender's paths."""

import shutil
from dataclasses import dataclass

import pytest

import blobs
from driving import server
from making import source
from screens import opened, said
from slicewise import SlicewiseError, Workspace, workflow
from slicewise.core.model.dataset_columns import columns_of
from slicewise.workflow.annotation import BitmapMask
from slicewise.workspace.sharing.remote import Remote


@dataclass(frozen=True)
class Found:
    count: int
    mask: BitmapMask | None = None


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    team = Workspace(tmp_path_factory.mktemp("team"))
    team.models.all()
    with server(team.path) as url:
        yield team, url


@pytest.fixture
def team(served, monkeypatch):
    monkeypatch.setenv("SLICEWISE_URL", served[1])
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return served[0]


@pytest.fixture
def photos(tmp_path):
    blobs.on_disk(tmp_path / "photos", 4)
    return sorted((tmp_path / "photos").iterdir())


def push(name, paths, model="m", mask=None):
    """Test a model on some files from Python, and return the name of their dataset."""
    _, case, suite, make_model = workflow.define_workflow(name, workflow.Image, Found, Found)
    samples = [(workflow.Image(str(path)), Found(1)) for path in paths]
    (run,) = workflow.test(
        make_model(model, infer=lambda _: Found(1, mask and BitmapMask(str(mask)))),
        suite("s", test_cases=[case("c", test_samples=samples, reset=True)], reset=True),
    )
    return run.dataset


def locators(workspace, dataset):
    return columns_of(workspace._storage.newest_dataset(dataset)).locators


def held(workspace, dataset, path):
    try:
        with locators(workspace, dataset).open_locator(str(path)) as stream:
            return stream.read()
    except SlicewiseError:
        return None


@pytest.mark.long
def test_the_server_shows_pictures_and_masks_that_only_the_sender_had(
    team, photos, other, tmp_path, monkeypatch
):
    contents = [path.read_bytes() for path in photos]
    dataset = push("Shown", photos[:3], mask=photos[3])
    shutil.rmtree(photos[0].parent)
    assert [held(team, dataset, path) for path in photos] == contents
    assert team.images.all() == [] and team.datasets.get(dataset).files == ()

    team.bundles.export(tmp_path / "bundle.zip", [dataset])
    other.bundles.load(tmp_path / "bundle.zip")
    assert held(other, dataset, photos[0]) == contents[0]
    monkeypatch.setenv("SLICEWISE_WORKSPACE", str(other.path))
    app = opened("samples")
    assert len(app.get("image")) == 3 and "image source" not in said(app.caption)


def test_later_pushes_replace_the_pictures_that_they_cover(team, workspace, photos):
    dataset = push("Growing", photos[:2])
    files = team.upkeep.check().files
    push("Growing", photos[:2], "second")
    photos[0].write_bytes(photos[3].read_bytes())
    push("Growing", photos[:3], "third")
    assert held(team, dataset, photos[0]) == photos[3].read_bytes()
    assert held(team, dataset, photos[2]) and team.upkeep.check().files == files
    assert not team.upkeep.check().problems and not workspace.upkeep.check().problems


@pytest.mark.long
def test_only_images_are_sent_and_the_server_reads_no_path(team, photos):
    (notes := photos[0].with_name("notes.png")).write_text("no image")
    dataset = push("Mixed", [photos[0], notes, photos[0].with_name("gone.png")])
    assert held(team, dataset, photos[0]) and held(team, dataset, notes) is None
    assert photos[1].exists() and held(team, dataset, photos[1]) is None


def test_the_limit_is_kept_and_said_and_zero_sends_none(team, photos, monkeypatch, capsys):
    monkeypatch.setenv("SLICEWISE_PICTURES_MB", "0")
    assert held(team, push("Private", photos), photos[0]) is None
    assert "pictures" not in capsys.readouterr().err.replace(str(photos[0].parents[1]), "")

    largest = max(path.stat().st_size for path in photos)
    monkeypatch.setenv("SLICEWISE_PICTURES_MB", f"{(largest + 9) / 1024**2:.8f}")
    dataset = push("Limited", photos)
    assert sum(held(team, dataset, path) is not None for path in photos) == 1
    assert "Not all pictures of 'Limited' are sent" in capsys.readouterr().err

    monkeypatch.setenv("SLICEWISE_PICTURES_MB", "lots")
    with pytest.raises(SlicewiseError, match="Give a number from 0"):
        push("Limited", photos, "second")


def test_a_datasets_folder_of_images_is_sent_too(team, workspace, photos):
    truth = source("id,label\n" + "".join(f"{p.stem},{n % 2}\n" for n, p in enumerate(photos)))
    workspace.datasets.store(workspace.check(truth=truth, images=photos[0].parent), "Folder")
    Remote.from_environment().push_datasets(workspace, ["Folder"], replace=False)
    third = photos[2].read_bytes()
    shutil.rmtree(photos[0].parent)
    with locators(team, "Folder").open(2) as stream:
        assert stream.read() == third
