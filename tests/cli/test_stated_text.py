"""A separator or an encoding that is stated in the shell."""

from slicewise import Source, Upload, Workspace


def test_they_reach_the_files_that_need_them_and_are_remembered(slicewise, tmp_path):
    model = "id:prediction\n1:кот\n2:кот\n".encode("cp1251")
    (tmp_path / "model.txt").write_bytes(model)
    (tmp_path / "truth.csv").write_bytes("id,label\n1,кот\n2,пёс\n".encode())
    files = "model.txt", "--truth", "truth.csv", "--workspace", "kept"
    stated = "--separator", ":", "--encoding", "cp1251"
    assert slicewise("evaluate", *files, *stated, "--save", "--json")["metrics"]["accuracy"] == 0.5
    stored = slicewise("evaluate", "run:model", "--workspace", "kept", "--json")
    assert stored["metrics"]["accuracy"] == 0.5
    assert any("separator ':'; encoding cp1251" in note for note in stored["notes"])

    workspace = Workspace(tmp_path / "kept")
    again = Upload(Source("next.txt", model), separator=":")
    check = workspace.check(truth=tmp_path / "truth.csv", inferences={"next": again})
    assert workspace.datasets.remembered(check.files[1]).encoding == "cp1251"
