"""The names of the columns in the frames that a face verifier's `TestRun` hands out and takes.

`IMAGES` and `PAIRS` name the columns of the images and the pairs that are still due. The results of
images have the columns in `EMBEDDINGS`, and any of those in `IMAGE_DETAILS`. There, a box is left,
top, right and bottom, and landmarks are x and y in turn. The results of pairs have the columns in
`PAIR_RESULTS`. Any other column is left out.
"""

from slicewise.sdk.face_run import EMBEDDINGS, IMAGE_DETAILS, IMAGES, PAIR_RESULTS, PAIRS

__all__ = ["EMBEDDINGS", "IMAGES", "IMAGE_DETAILS", "PAIRS", "PAIR_RESULTS"]
