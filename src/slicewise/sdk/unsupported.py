"""Names of Kolena's client that have no counterpart. Importing one fails, and says why."""

from collections.abc import Callable
from typing import NoReturn

_IN_3D = "Slicewise draws nothing in 3D. To store and score it, write a dataclass of your own."
_REMEDIES = {
    **dict.fromkeys(
        (f"{kind}BoundingBox3D" for kind in ("", "Labeled", "Scored", "ScoredLabeled")), _IN_3D
    ),
    **dict.fromkeys(["Keypoints3D", "Polyline3D", "PointCloud"], _IN_3D),
    **dict.fromkeys(
        ["PointCloudAsset", "MeshAsset"], "Use a BinaryAsset, which can be downloaded."
    ),
    "CustomAnnotation": "Subclass Annotation. It is stored, and its fields are shown.",
}


def refusing_unsupported(module: str) -> Callable[[str], NoReturn]:
    """Return a `__getattr__` for the module with this name."""

    def refuse(name: str) -> NoReturn:
        if name in _REMEDIES:
            raise ImportError(f"{name} has no counterpart in {module}. {_REMEDIES[name]}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return refuse
