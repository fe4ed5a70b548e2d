"""A file with the choices that say how to read it."""

import os
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Literal, get_args

from slicewise.core.parallel import cached_property
from slicewise.core.readers.decoding import check_encoding
from slicewise.core.readers.separators import separator_named
from slicewise.core.readers.source import Source
from slicewise.core.settings import check_choice

ScoreType = Literal["probability", "logit", "raw", "distance"]
BoxFormat = Literal[
    "xywh",
    "xyxy",
    "cxcywh",
    "yxyx",
    "xywh-fraction",
    "xyxy-fraction",
    "cxcywh-fraction",
    "yxyx-fraction",
]


@dataclass(frozen=True, eq=False)
class Upload:
    """A file, folder or zip, with corrections to what would be guessed about it."""

    file: Source | str | os.PathLike[str]
    _: KW_ONLY
    columns: Mapping[str, str] = field(default_factory=dict)  # role to column; "" for none
    model: str | None = None  # whose rows to read, where a column names several models
    score_type: ScoreType = "probability"
    positive: str | None = None  # the class that a single score speaks for
    class_map: Mapping[str, str] = field(default_factory=dict)  # as in the file, to what it means
    class_shift: int = 0  # added to the file's class numbers
    id_shift: int = 0  # added to the numbers of a detector's images
    box_format: BoxFormat | None = None  # instead of the one that the file's kind implies
    count_difficult: bool = False  # score the objects that Pascal VOC marks as difficult
    ignore_as_crowd: bool = False  # an ignored object excuses every detection inside it
    skip_unknown: bool = False  # leave out detections on images that the ground truth lacks
    partial: bool = False  # an image that the file does not name was never run
    separator: str | None = None  # of a text table: one mark, or "tab", "space" or "none"
    encoding: str | None = None  # of a text file, by Python's name for it

    def __post_init__(self) -> None:
        check_choice("score type", self.score_type, get_args(ScoreType))
        if self.box_format is not None:
            check_choice("box format", self.box_format, get_args(BoxFormat))
        if self.separator is not None:
            separator_named(self.separator)
        if self.encoding is not None:
            check_encoding(self.encoding)

    @cached_property
    def source(self) -> Source:
        source = self.file if isinstance(self.file, Source) else Source.open(self.file)
        separator = self.separator and separator_named(self.separator)
        return source.read_with(separator=separator, encoding=self.encoding)

    @property
    def corrections(self) -> dict[str, Any]:
        """The choices that differ from the defaults, as plain JSON."""
        usual = Upload("")
        chosen = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        return {
            name: dict(value) if isinstance(value, Mapping) else value
            for name, value in chosen.items()
            if value != getattr(usual, name)
        }

    def corrections_in_words(self, *, without: Collection[str] = ()) -> str:
        """
        >>> Upload("", id_shift=-1, class_map={"0": "cat"}, partial=True).corrections_in_words()
        'classes 0 = cat; id shift -1; partial'
        """
        facts = []
        for name, value in self.corrections.items():
            if name in without:
                continue
            if name == "columns":
                facts += [f"{role} from {column or 'no column'}" for role, column in value.items()]
            elif name == "class_map":
                pairs = [f"{old} = {new}" for old, new in value.items()]
                facts.append(f"classes {', '.join(pairs[:3])}{', ...' * (len(pairs) > 3)}")
            elif name == "separator":
                facts.append(f"separator {value!r}")
            else:
                facts.append(name.replace("_", " ") + (f" {value}" * (value is not True)))
        return "; ".join(facts)
