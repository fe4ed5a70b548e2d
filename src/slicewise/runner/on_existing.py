"""What a batch may do with an input that already has results."""

from typing import Literal, get_args

OnExisting = Literal["run", "postprocess", "skip", "assert-exists"]
ON_EXISTING: tuple[OnExisting, ...] = get_args(OnExisting)
