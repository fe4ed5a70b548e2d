"""However label masks were saved and named, they give the same result, or a clear refusal."""

import json

import numpy as np
import pandas as pd
import pytest

from in_process import command
from making import check, doubts, evaluate, refusal, said, source
from masks import blocks, damaged, encoded, folder
from slicewise import Source, Upload
from slicewise.core.intake.file_roles import guess_roles, legend_beside
from slicewise.core.readers.files.class_names import class_map_in
from slicewise.core.readers.masks.legend import legend_in, value_text
from slicewise.sample_data.make_mask_example import file_named

TRUTH = blocks(3, classes=3)
MODEL = damaged(TRUTH, 0.2, classes=3)
ACCURACY = (TRUTH == MODEL).mean()
COLOURS = np.array([[0, 0, 0], [128, 64, 128], [128, 128, 128]], dtype=np.uint8)
LEGEND = {"label_colors.txt": "0 0 0\tground\n128 64 128\troad\n128 128 128\t\tsky\n"}
PHOTO = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)


def repaletted(masks):
    """Each mask with the same colours under indices of its own."""
    return [encoded((m + at) % 3, np.roll(COLOURS, at, axis=0)) for at, m in enumerate(masks)]


@pytest.mark.parametrize(
    ("truth", "model"),
    [
        (folder([encoded(m, COLOURS) for m in TRUTH]), folder(MODEL.astype(np.uint16))),
        (folder(np.stack([TRUTH] * 3, axis=-1)), folder(np.stack([MODEL] * 4, axis=-1))),
        (folder(COLOURS[TRUTH], "img{}_L.png", more=LEGEND), folder(MODEL)),
        (folder(COLOURS[TRUTH], more=LEGEND), folder(COLOURS[MODEL])),
        (folder(TRUTH, more=LEGEND), folder(COLOURS[MODEL])),
        (folder(repaletted(TRUTH), more=LEGEND), folder(MODEL)),
        (folder(TRUTH, "val/a/img{}_gtFine_labelTrainIds.png"), folder(MODEL, "img{}_v2_out.PNG")),
        (folder(TRUTH, "img{}_mask.png", more={"img0.png": PHOTO}), folder(MODEL, "x/img{}.png")),
        (
            folder(TRUTH, "masks/img{}.png", more={"images/img0.png": PHOTO}),
            folder([encoded(m, kind="TIFF") for m in MODEL], "img{}.tif"),
        ),
        (folder(TRUTH + 1), Upload(folder(MODEL), class_shift=1)),
        (
            folder(TRUTH, more={"classes.txt": "a\nb\nc"}),
            folder(2 - MODEL, more={"classes.txt": "C\nB\nA"}),
        ),
        (Upload(folder(TRUTH * 2), class_map={"0": "0", "2": "1", "4": "2"}), folder(MODEL)),
    ],
)
def test_any_form_of_the_same_masks_gives_the_same_result(workspace, truth, model):
    checked = workspace.check(truth=truth, inferences={"model": model})
    evaluation = workspace.evaluate_files(checked)
    assert evaluation.values["pixel_accuracy"] == ACCURACY and not evaluation.doubts
    assert checked.accepted().dataset.ids.tolist() == ["img0", "img1", "img2"]
    assert len(evaluation.per_class()) == 3 and checked.accepted().images is None


@pytest.mark.parametrize("true_as", [np.uint8(255), np.uint8(1), True])
@pytest.mark.parametrize("given_as", [np.uint8(255), np.uint8(1)])
def test_white_is_a_class_in_black_and_white_masks(true_as, given_as):
    truth, model = TRUTH == 1, MODEL == 1
    names = {"classes.txt": "skin\nlesion"}
    table = evaluate(
        folder(model * given_as), truth=folder(truth * true_as, more=names)
    ).per_class()
    assert (
        table.set_index("class")["IoU"]["lesion"] == (truth & model).sum() / (truth | model).sum()
    )


@pytest.mark.parametrize("shades", [[0, 128, 255], [0, 255, 255]])
def test_a_white_that_may_be_a_class_is_in_doubt_until_void_is_stated(shades):
    truth = np.array(shades, dtype=np.uint8)[TRUTH]
    truth[0, 0, :2] = 128, 128 if 128 in shades else 200
    assert doubts(check(truth=folder(truth))) == ["void-or-class"]
    stated = check(truth=Upload(folder(truth), void="none"))
    assert not doubts(stated) and "255" in stated.accepted().dataset.truth["label"].tolist()


def test_cityscapes_is_scored_on_its_own_classes_from_either_kind_of_id(tmp_path):
    ids, name = np.array([7, 11, 26], dtype=np.uint8), "val/ulm/ulm_00000{}_000019_"
    truth = ids[TRUTH]
    truth[:, 0] = 1  # the car that carries the camera
    more = {name.format(0) + "gtFine_color.png": PHOTO, name.format(0) + "gtFine_polygons.json": ""}
    (tmp_path / "gt").write_bytes(folder(truth, name + "gtFine_labelIds.png", more=more).data)
    (tmp_path / "photos").write_bytes(folder([PHOTO] * 3, name + "leftImg8bit.png").data)
    (tmp_path / "meta.csv").write_text("id,x\nulm_000000_000019_leftImg8bit.png,a\n")
    options = ["--truth", tmp_path / "gt", "--truth-class-map", "cityscapes", "--json"]
    options += ["--images", tmp_path / "photos", "--metadata", tmp_path / "meta.csv"]
    for numbers in (ids, np.array([0, 2, 13], dtype=np.uint8)):
        (tmp_path / "model").write_bytes(folder(numbers[MODEL], name + "leftImg8bit.png").data)
        _, printed = command("evaluate", tmp_path / "model", *options)
        assert json.loads(printed)["metrics"]["pixel_accuracy"] == (TRUTH == MODEL)[:, 1:].mean()


@pytest.mark.parametrize(
    "text",
    [
        "0 0 0 ground\n128 64 128 dirt road",
        "name, r, g, b\r\nground, 0, 0, 0\r\ndirt road, 128, 64, 128\r\n",
        'Legend\n\n"name";"r";"g";"b"\n"ground";"0";"0";"0"\n"dirt road";"128";"64";"128"\n;;;',
        "# label:color_rgb:parts:actions\nground:0,0,0::\ndirt road:128,64,128::",
        "#000000 = ground\n128,64,128 = dirt road",
        '{"ground": [0, 0, 0],\n"dirt road": "#804080"}',
        "id,name,r,g,b\n4,ground,0,0,0\n9,dirt road,128,64,128",
        "b,g,r,class\n0.0,0.0,0.0,ground\n128.0,64.0,1.28E+02,dirt road",
        "id,name\n4,ground\n9,dirt road",
        "Idx\tRatio\tName\n4\t0.15\tground\n9\t0.1\tdirt road",
        '{"4": "ground", "9": "dirt road"}',
    ],
)
def test_legends_as_tools_write_them(text):
    legend = {value_text(v): name for v, name in legend_in("", class_map_in("", text)).items()}
    by_number = {"4": "ground", "9": "dirt road"} if "9" in text else {}
    by_colour = {"0,0,0": "ground", "128,64,128": "dirt road"}
    assert legend == by_number | (by_colour if "128" in text or "#80" in text else {})


def test_stray_colours_are_void_and_a_list_of_names_may_begin_at_one():
    truth = COLOURS[TRUTH]
    truth[0, 0, 0] = 1, 2, 3
    evaluation = evaluate(folder(MODEL), truth=folder(truth, more=LEGEND))
    assert evaluation.confusion()["count"].sum() == TRUTH.size - 1 and said(evaluation, "'1,2,3'")
    named = Upload(folder(TRUTH, more={"classes.txt": "road\nsky"}), void="0")
    assert evaluate(folder(MODEL), truth=named).per_class()["class"].tolist() == ["road", "sky"]


@pytest.mark.parametrize(
    ("truth", "model", "words"),
    [
        (
            TRUTH,
            folder(MODEL[:, :, :30]),
            "img0.png: It is 30 by 24 pixels, and its ground truth is",
        ),
        (TRUTH, folder(MODEL, "other{}.png"), "None of its masks, such as 'other0.png'"),
        (TRUTH, folder([*MODEL[:2], encoded(MODEL[2])[:90]]), "img2.png: It is damaged"),
        (TRUTH, folder([encoded(m, kind="JPEG") for m in MODEL], "img{}.jpg"), "as PNG"),
        (TRUTH, source("id,label\nimg0,1"), "no folder or zip"),
        (TRUTH, folder(MODEL, more={"img0_conf.png": MODEL[0, :9]}), "32 by 9 pixels"),
        (
            TRUTH,
            folder(MODEL, more={"img0_conf.npy": encoded(MODEL[0] * 3.0, kind="NPY")}),
            "0 to 1",
        ),
        (TRUTH % 2, folder([PHOTO[..., 0]] * 3), "apply the model's threshold"),
        (COLOURS[TRUTH], folder(MODEL), "no legend names '128,64,128'"),
        (TRUTH, folder(MODEL, more={"legend.txt": "0 x 0 a\n1 1 1 b\n2 2 2 c"}), "'0 x 0 a'"),
        (None, folder(MODEL), "hold no ground truth"),
    ],
)
def test_what_cannot_be_read_right_is_refused(truth, model, words):
    assert words in refusal(model, truth=None if truth is None else folder(truth))


def test_a_single_mask_is_refused_with_the_remedy():
    assert "no folder or zip" in refusal(encoded(MODEL[0]), truth=encoded(TRUTH[0]))


@pytest.mark.long
def test_the_dropped_files_of_the_example_get_their_roles():
    names = [f"parks-{part}" for part in ("v2.zip", "photos.zip", "truth.zip", "v1.zip")]
    sources = [Source(name, file_named(name)) for name in (*names, "parks-metadata.csv")]
    sources.append(source("name,r,g,b\nsky,0,0,9", "class_dict.csv"))
    assert guess_roles(sources) == [
        "candidate",
        "images",
        "truth",
        "baseline",
        "metadata",
        "unused",
    ]
    assert guess_roles(sources[:1]) == ["baseline"] and legend_beside(sources[2], sources)
    labels = source(pd.DataFrame({"id": ["img0"], "label": "a", "prediction": "a"}), "m.csv")
    assert guess_roles([folder(TRUTH, name="digits.zip"), labels])[0] == "images"
