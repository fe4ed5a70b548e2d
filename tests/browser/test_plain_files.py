"""Plain files dropped on Home."""

import numpy as np


def test_arrays_and_a_file_in_a_stated_dialect_are_compared(app, tmp_path):
    names = np.array(["кот", "пёс"])[np.arange(40) % 2]
    np.save(tmp_path / "labels.npy", names)
    np.savez(tmp_path / "old.npz", prediction=np.where(np.arange(40) < 4, "кот", names))
    rows = "".join(f"{name}:0.9\n" for name in names)
    (tmp_path / "new.txt").write_bytes(f"prediction:confidence\n{rows}".encode("cp1251"))
    app.upload("Drop files", *(tmp_path / name for name in ("labels.npy", "old.npz", "new.txt")))
    app.sees("Import check")
    app.field("Separator").fill(":")
    app.page.keyboard.press("Enter")
    app.settle()
    app.choose("Encoding", "cp1251")
    app.sees("separator ':'; encoding cp1251")
    app.press("Compare")
    app.sees("replace old")
    shown = app.table("Metric")[0]
    assert (shown["old"], shown["new"]) == ("95.0%", "100.0%")


def test_an_encoding_can_be_stated_before_any_task_is_known(app, tmp_path):
    for name in ("old.csv", "new.csv"):
        (tmp_path / name).write_bytes("label,prediction\n猫、,猫、\n犬,犬\n".encode("shift_jis"))
    app.upload("Drop files", tmp_path / "old.csv", tmp_path / "new.csv")
    app.sees("It is no text that Slicewise can read")
    app.choose("Encoding", "shift_jis")
    app.sees("Read as classification")
