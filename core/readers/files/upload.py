"""`Upload`, a file together with the options that say how to read it."""

import os
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Literal, get_args

from slicewise.core.model.settings import check_choice
from slicewise.core.parallel import cached_property
from slicewise.core.readers.files.decoding import check_encoding
from slicewise.core.readers.files.separators import separator_named
from slicewise.core.readers.files.source import Source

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
    """A file, folder or zip, with options that override what would be guessed about it.

    Attributes:
        file: A path, or a `Source` that holds the bytes.
        columns: The column for each role, such as `{"id": "name"}`. An empty name means none.
            The role `weight` names the dataset's sample weights, which are never guessed.
        model: The model whose rows are read, if a column names several.
        seed: The seed whose rows are read, if a column names several. `model` is then the recipe.
        score_type: Whether scores are probabilities, logits, raw scores or distances.
        positive: The class that a single column of scores refers to.
        class_map: A mapping from classes as the file writes them to the classes that they mean.
        class_shift: A number that is added to the file's class numbers.
        id_shift: A number that is added to a detector's image ids.
        box_format: The format of the boxes, in place of the one that the kind of file implies.
        count_difficult: Whether to score the objects that Pascal VOC marks as difficult.
        ignore_as_crowd: Whether an ignored object excuses every detection inside it.
        void: The values of true masks that are not scored, such as "0,255", or "none".
        skip_unknown: Whether to leave out detections on images that the ground truth lacks.
        partial: Whether an image that the file does not name counts as never run.
        separator: The separator of a text table: one character, or "tab", "space" or "none".
        encoding: The encoding of a text file, by Python's name for it.

    Raises:
        SlicewiseError: If the score type, box format, separator or encoding is not valid.
    """

    file: Source | str | os.PathLike[str]
    _: KW_ONLY
    columns: Mapping[str, str] = field(default_factory=dict)
    model: str | None = None
    seed: str | None = None
    score_type: ScoreType = "probability"
    positive: str | None = None
    class_map: Mapping[str, str] = field(default_factory=dict)
    class_shift: int = 0
    id_shift: int = 0
    box_format: BoxFormat | None = None
    count_difficult: bool = False
    ignore_as_crowd: bool = False
    void: str | None = None
    skip_unknown: bool = False
    partial: bool = False
    separator: str | None = None
    encoding: str | None = None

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
        """The opened file, set to be read with the stated separator and encoding."""
        source = self.file if isinstance(self.file, Source) else Source.open(self.file)
        separator = self.separator and separator_named(self.separator)
        return source.read_with(separator=separator, encoding=self.encoding)

    @property
    def corrections(self) -> dict[str, Any]:
        """The options that differ from their defaults, as values that JSON can hold."""
        usual = Upload("")
        chosen = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        return {
            name: dict(value) if isinstance(value, Mapping) else value
            for name, value in chosen.items()
            if value != getattr(usual, name)
        }

    def corrections_in_words(self, *, without: Collection[str] = ()) -> str:
        """Describe the options that differ from their defaults, except those named in `without`.

        >>> Upload("", id_shift=-1, class_map={"0": "cat"}, partial=True).corrections_in_words()
        'classes 0 = cat; id shift -1; partial'
        """
        phrases = []
        for name, value in self.corrections.items():
            if name in without:
                continue
            if name == "columns":
                phrases += [
                    f"{role} from {column or 'no column'}" for role, column in value.items()
                ]
            elif name == "class_map":
                pairs = [f"{old} = {new}" for old, new in value.items()]
                more = ", ..." if len(pairs) > 3 else ""
                phrases.append(f"classes {', '.join(pairs[:3])}{more}")
            elif name == "separator":
                phrases.append(f"separator {value!r}")
            else:
                option = name.replace("_", " ")
                phrases.append(option if value is True else f"{option} {value}")
        return "; ".join(phrases)
