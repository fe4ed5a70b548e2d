"""Routes that stream large downloads, which Streamlit's own buttons would hold in memory."""

from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from slicewise.core.errors import SlicewiseError
from slicewise.demo import demo_beside
from slicewise.web.policy import policy
from slicewise.workspace import Workspace

CHANGED_INPUTS, EXPORT = "changed-inputs.zip", "slicewise-export.zip"


def address_of(file: str, dataset: str | None, *, in_demo: bool) -> str:
    """Return the relative URL of a download.

    Args:
        file: `CHANGED_INPUTS` or `EXPORT`.
        dataset: The dataset's name, or None to export all of them.
        in_demo: Whether to take it from the demo's workspace.
    """
    query = {"dataset": dataset or ""}
    if in_demo:
        query["demo"] = "1"
    return f"{file}?{urlencode(query)}"


def _exported(workspace: Workspace, dataset: str) -> Iterator[bytes]:
    return workspace.bundles.stream(workspace.bundles.select_datasets([dataset] if dataset else []))


def _download(
    file: str, make: Callable[[Workspace, str], Iterator[bytes]], request: Request
) -> Response:
    asked, own = request.query_params, policy().workspace
    try:
        pieces = make(demo_beside(own) if "demo" in asked else own, asked.get("dataset", ""))
    except SlicewiseError as error:
        return PlainTextResponse(str(error), 422, {"X-Content-Type-Options": "nosniff"})
    disposition = {"Content-Disposition": f'attachment; filename="{file}"'}
    return StreamingResponse(pieces, headers=disposition, media_type="application/zip")


_MAKERS = {CHANGED_INPUTS: lambda own, name: own.robustness.zip(name), EXPORT: _exported}
ROUTES = [Route(f"/{file}", partial(_download, file, make)) for file, make in _MAKERS.items()]
