"""Carrying out a request once, however often it is sent.

A client that hears no answer sends its request again. By then `production` may name another model,
so the request must not be worked out anew: it gets the answer that was kept for it.
"""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from slicewise.core.errors import SlicewiseError, unwritable
from slicewise.workspace import Workspace

_KEPT_SECONDS = 24 * 3600
_REFUSED = b"Refused: "


def answer_once(workspace: Workspace, request: bytes, carry_out: Callable[[], bytes]) -> bytes:
    """Carry out a request, or return the answer that it has had already.

    Requests take turns, so one that is sent again waits for its first sending to end.

    Args:
        workspace: In whose folder the receipts are kept, for a day.
        request: All that tells this request from any other.
        carry_out: Does the work, and returns the answer as JSON.

    Raises:
        SlicewiseError: If the work is refused, or was begun before and never ended.
    """
    receipt = workspace.path / "receipts" / hashlib.sha256(request).hexdigest()
    try:
        with workspace.lock("receipts"):
            if receipt.exists():
                return _kept_answer(receipt)
            receipt.parent.mkdir(exist_ok=True)
            _remove_old(receipt.parent)
            receipt.touch()  # an empty receipt outlives a crash, and shows that the work began
            try:
                answer = carry_out()
            except SlicewiseError as error:  # a part of the work may be done by then
                _keep(receipt, _REFUSED + str(error).encode())
                raise
            _keep(receipt, answer)
            return answer
    except OSError as error:
        raise unwritable("the server's workspace", error) from None


def _keep(receipt: Path, answer: bytes) -> None:
    # On a full disk the work is done all the same, and its answer must go out.
    with suppress(OSError):
        part = receipt.with_suffix(".part")
        part.write_bytes(answer)
        part.replace(receipt)


def _kept_answer(receipt: Path) -> bytes:
    answer = receipt.read_bytes()
    if not answer:
        raise SlicewiseError(
            "It was interrupted while it worked on this request, which may have taken effect. "
            "Look at `slicewise history` or `slicewise rules` before you try again."
        )
    if answer.startswith(_REFUSED):
        raise SlicewiseError(answer.removeprefix(_REFUSED).decode())
    return answer


def _remove_old(folder: Path) -> None:
    for receipt in folder.iterdir():
        if time.time() - receipt.stat().st_mtime > _KEPT_SECONDS:
            receipt.unlink()
