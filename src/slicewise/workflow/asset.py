"""Files that go with a sample, a ground truth, an inference or a sample's metrics."""

from slicewise.sdk.assets import (
    Asset,
    AudioAsset,
    BaseVideoAsset,
    BinaryAsset,
    DocumentAsset,
    ImageAsset,
    PlainTextAsset,
    VideoAsset,
)
from slicewise.sdk.unsupported import refusing_unsupported

__all__ = [
    "Asset",
    "AudioAsset",
    "BaseVideoAsset",
    "BinaryAsset",
    "DocumentAsset",
    "ImageAsset",
    "PlainTextAsset",
    "VideoAsset",
]

__getattr__ = refusing_unsupported(__name__)
