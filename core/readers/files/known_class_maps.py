"""The class maps that can be given by name, in place of a file."""

# The 19 classes that Cityscapes evaluates, by label id, in the order of their train ids.
_CITYSCAPES = {
    7: "road",
    8: "sidewalk",
    11: "building",
    12: "wall",
    13: "fence",
    17: "pole",
    19: "traffic light",
    20: "traffic sign",
    21: "vegetation",
    22: "terrain",
    23: "sky",
    24: "person",
    25: "rider",
    26: "car",
    27: "truck",
    28: "bus",
    31: "train",
    32: "motorcycle",
    33: "bicycle",
}

KNOWN_CLASS_MAPS = {
    "cityscapes": {str(number): _CITYSCAPES.get(number, "void") for number in range(34)},
    "cityscapes-train": {str(number): name for number, name in enumerate(_CITYSCAPES.values())},
}
