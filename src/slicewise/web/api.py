"""The HTTP routes that `slicewise.workspace.sharing.remote` calls. docs/server.md lists them."""

import json
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial, wraps
from typing import IO, Any, TypeVar

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from slicewise.core.errors import SlicewiseError, unwritable
from slicewise.core.readers.files.limits import MOST_BYTES
from slicewise.web.policy import policy
from slicewise.web.receipts import answer_once
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.links import screen_of
from slicewise.workspace.catalog.names import fitted_name
from slicewise.workspace.catalog.run_names import find_runs
from slicewise.workspace.releases import release_requests
from slicewise.workspace.sharing.merging import Choices, OvertakenError
from slicewise.workspace.sharing.remote import API, KEY_HEADER, RUNS_HEADER, Pull
from slicewise.workspace.sharing.writing import Wanted

_LONGEST_QUESTION = 32 * 1024**2  # it may hold a file of rules
_Asked = TypeVar("_Asked")
_Handler = Callable[[Request], Awaitable[Response]]


class _TooLargeError(SlicewiseError):
    pass


def _explained(handler: _Handler) -> _Handler:
    """Wrap a handler so that an expected error becomes a plain-text response with a 4xx status."""

    @wraps(handler)
    async def answer(request: Request) -> Response:
        try:
            return await handler(request)
        except (SlicewiseError, msgspec.MsgspecError) as error:
            code = {OvertakenError: 409, _TooLargeError: 413}.get(type(error), 422)  # type: ignore[arg-type]
            return PlainTextResponse(str(error), code, {"X-Content-Type-Options": "nosniff"})
        except ClientDisconnect:
            return Response(status_code=400)

    return answer


async def _receive(request: Request, into: IO[bytes], most: int) -> None:
    """Copy a request's body into a file, refusing it if it is over `most` bytes."""
    refusal = _TooLargeError(
        f"It is over {most >> 20:,} MB. Send fewer datasets or runs at a time."
    )
    if int(request.headers.get("content-length", 0)) > most:
        raise refusal
    async for piece in request.stream():
        if into.tell() + len(piece) > most:
            raise refusal
        into.write(piece)
    into.seek(0)


@_explained
async def _push(request: Request) -> Response:
    """Receive a whole bundle and only then merge it, so that a broken push stores nothing."""
    workspace = policy().workspace
    switches = "replace", "renumber", "on_newest"
    asked: dict[str, Any] = {name: request.query_params.get(name) == "1" for name in switches}
    choices = Choices(**asked, is_push=True, sender=request.scope["user"])
    try:
        with workspace.bundles.temporary_file() as file:
            await _receive(request, file, MOST_BYTES)
            return JSONResponse(await run_in_threadpool(_store, workspace, file, choices))
    except OSError as error:
        raise unwritable("the server's workspace", error) from None


def _store(workspace: Workspace, file: IO[bytes], choices: Choices) -> dict[str, Any]:
    merged = workspace.bundles.receive("The push", file, choices)
    found = {}
    for theirs, ours in merged.runs.items():
        run = workspace.runs.get(ours)
        batch = workspace.batches.of_run(run)
        found[str(theirs)] = run.to_dict() | {
            "batch": batch and batch.id,
            "link": screen_of(batch or run),
        }
    return asdict(merged) | {"runs": found}


async def _question(request: Request, kind: type[_Asked]) -> _Asked:
    """Decode a request's JSON body as `kind`."""
    with tempfile.SpooledTemporaryFile(_LONGEST_QUESTION) as body:
        await _receive(request, body, _LONGEST_QUESTION)
        return msgspec.json.decode(body.read(), type=kind)


@_explained
async def _pull(request: Request) -> Response:
    asked = await _question(request, Pull)
    workspace = policy().workspace
    wanted, named = await run_in_threadpool(_wanted, workspace, asked)
    headers = {RUNS_HEADER: ",".join(map(str, named))}
    return StreamingResponse(workspace.bundles.stream(wanted), 200, headers, "application/zip")


def _wanted(workspace: Workspace, asked: Pull) -> tuple[Wanted, list[int]]:
    """Return what to put in the bundle for a pull, and the ids of the runs that it names."""
    named = find_runs(workspace, asked.runs, asked.dataset, asked.suite)
    runs = [run.id for run in named]
    datasets = {asked.dataset or "", *(run.dataset for run in named)}
    if (batch := asked.batch) is not None:
        datasets.add(fitted_name(batch.dataset))
        if reference := workspace.batches.first_named(batch, asked.references):
            named.append(reference.run)
            runs.append(reference.run.id)
        runs += [each.run.id for each in workspace.batches.needed_to_share(batch)]
    wanted = Wanted(
        runs=runs,
        to_work_on=datasets,
        inferences_of=asked.inferences_of,
        every_model=asked.every_model,
        with_files=False,
    )
    return wanted, [run.id for run in named]


@_explained
async def _runs(request: Request) -> Response:
    return JSONResponse(await run_in_threadpool(policy().workspace.runs.listing))


@_explained
async def _decide(request: Request) -> Response:
    asked = await _question(request, release_requests.DecisionRequest)

    def work(shared: Workspace, asked: release_requests.DecisionRequest) -> msgspec.Struct:
        """Record the decision only if its report can be made too."""
        own = Workspace(shared.path)  # or other requests would join its transaction
        with own.all_or_nothing():
            return release_requests.decide(own, asked, made_by=request.scope["user"])

    return await _answered(request, asked, work, writes=True)


@_explained
async def _history(request: Request) -> Response:
    asked = await _question(request, release_requests.HistoryRequest)
    return await _answered(request, asked, release_requests.history, writes=asked.pin is not None)


@_explained
async def _rules(request: Request) -> Response:
    asked = await _question(request, release_requests.RulesRequest)
    work = partial(release_requests.rules, is_shared=True)
    return await _answered(request, asked, work, writes=asked.load is not None)


async def _answered(
    request: Request,
    asked: _Asked,
    work: Callable[[Workspace, _Asked], msgspec.Struct],
    *,
    writes: bool,
) -> Response:
    """Do the work on the server's workspace, and respond with its result as JSON.

    Work that writes is done only once. A repeat of the request gets the first answer.
    """
    workspace = policy().workspace

    def carry_out() -> bytes:
        # msgspec would refuse numpy's floats, which json takes as it does for `--json`.
        answer = msgspec.structs.asdict(work(workspace, asked))
        return json.dumps(answer, default=asdict).encode()

    if not writes:
        return Response(await run_in_threadpool(carry_out), media_type="application/json")
    if not (key := request.headers.get(KEY_HEADER)):
        raise SlicewiseError(f"Send the header {KEY_HEADER}, with a new value for each request.")
    identity = msgspec.json.encode([request.scope["user"], request.url.path, key, asked])
    answer = await run_in_threadpool(answer_once, workspace, identity, carry_out)
    return Response(answer, media_type="application/json")


ROUTES = [
    Route(f"/{API}/push", _push, methods=["POST"]),
    Route(f"/{API}/pull", _pull, methods=["POST"]),
    Route(f"/{API}/runs", _runs),
    Route(f"/{API}/decide", _decide, methods=["POST"]),
    Route(f"/{API}/history", _history, methods=["POST"]),
    Route(f"/{API}/rules", _rules, methods=["POST"]),
]
