"""The client of the shared server that `SLICEWISE_URL` names. Every request is safe to repeat."""

import dataclasses
import os
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from slicewise.core.batches.batch import Batch
from slicewise.core.errors import SlicewiseError
from slicewise.core.readers.files.limits import MOST_BYTES
from slicewise.workspace import Workspace
from slicewise.workspace.releases.release_requests import (
    DecisionAnswer,
    DecisionRequest,
    HistoryAnswer,
    HistoryRequest,
    RulesAnswer,
    RulesRequest,
)

if TYPE_CHECKING:
    from requests import Response, Session

    from slicewise.workspace.sharing.arrival import Build

API, RUNS_HEADER, KEY_HEADER = "api/v1", "Slicewise-Runs", "Idempotency-Key"
_PAUSES = (0.5, 2, 5)  # seconds, between tries
_MOST_WAITS, _LONGEST_WAIT = 5, 60  # when told to slow down; the second is in seconds
_TIMEOUTS = (10, 900)  # to connect, and for the server to judge and store what it was sent
_PIECE = 1024**2
_SAFE_AGAIN = "It is safe to try again."
_Read = TypeVar("_Read")


class Pull(msgspec.Struct, kw_only=True):
    """A request for the data that a command needs in order to work as it would on the server.

    Attributes:
        dataset: The dataset to fetch, and to look for the runs in.
        suite: The suite to look for the runs in.
        runs: The runs to fetch, as the command line names them.
        inferences_of: The models whose inferences to fetch.
        every_model: Whether to fetch the inferences of all models.
        batch: A batch that is to be shared or compared.
        references: The names of the batch's possible references. The first that exists is fetched.
    """

    dataset: str | None = None
    suite: str | None = None
    runs: list[str] = []
    inferences_of: list[str] = []
    every_model: bool = False
    batch: Batch | None = None
    references: list[str] = []


@dataclass(frozen=True)
class Remote:
    """A client of the shared server.

    Its requests raise `SlicewiseError` if the server refuses them, or cannot be reached after a few
    tries.
    """

    url: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> "Remote | None":
        """Return the client for `SLICEWISE_URL` and `SLICEWISE_TOKEN`, or None if no URL is set.

        Raises:
            SlicewiseError: If the URL or the token is malformed.
        """
        if not (url := os.environ.get("SLICEWISE_URL", "").strip().rstrip("/")):
            return None
        if not url.startswith(("http://", "https://")) or not _is_plain(url):
            raise SlicewiseError(
                "SLICEWISE_URL must be a plain address, such as https://slicewise.example.org. "
                "The token goes in SLICEWISE_TOKEN."
            )
        token = os.environ.get("SLICEWISE_TOKEN", "").strip()
        if not (token.isascii() and token.isprintable()):
            raise SlicewiseError("SLICEWISE_TOKEN holds no token. Copy it again.")
        return cls(url, token)

    def runs(self) -> list[dict[str, Any]]:
        """Return the server's listing of runs."""
        return list(self._ask("GET", "runs", lambda response: response.json()))

    def decide(self, asked: DecisionRequest) -> DecisionAnswer:
        """Have the server judge a candidate and record the decision, under the token's name."""
        advice = "The decision may be on record. Look at `slicewise history` before you try again."
        return self._request("decide", asked, DecisionAnswer, advice)

    def history(self, asked: HistoryRequest) -> HistoryAnswer:
        """Fetch the server's history of releases, first pinning a run if the request asks to."""
        return self._request("history", asked, HistoryAnswer, _SAFE_AGAIN)

    def rules(self, asked: RulesRequest) -> RulesAnswer:
        """Fetch a suite's rules from the server, first loading new ones if the request has any."""
        return self._request("rules", asked, RulesAnswer, _SAFE_AGAIN)

    def _request(
        self, route: str, asked: msgspec.Struct, answer: type[_Read], advice: str
    ) -> _Read:
        """Send a request with a key of its own, by which the server knows a repeat of it."""

        def read(response: "Response") -> _Read:
            try:
                return msgspec.convert(response.json(), answer)
            except msgspec.ValidationError as error:
                raise SlicewiseError(
                    f"The answer of {self.url} cannot be read ({error}). Use the same version of "
                    f"Slicewise as it does. {advice}"
                ) from None

        headers = {KEY_HEADER: str(uuid.uuid4()), "Content-Type": "application/json"}
        data = msgspec.json.encode(asked)
        return self._ask("POST", route, read, data=data, headers=headers, advice=advice)

    def pull(self, into: Workspace, asked: Pull, *, build: "Build | None" = None) -> list[int]:
        """Copy data from the server into a workspace.

        With a workflow's `build`, samples that were edited on both sides are merged.

        Returns:
            The ids of the runs that `asked` names, which are the same here as on the server.
        """
        from slicewise.workspace.sharing.merging import Choices

        def keep(response: "Response") -> list[int]:
            with tempfile.TemporaryFile() as file:
                file.writelines(response.iter_content(_PIECE))
                into.bundles.receive(
                    "The server's answer", file, Choices(keep_ids=True, build=build)
                )
            return [int(each) for each in response.headers[RUNS_HEADER].split(",") if each]

        return self._ask("POST", "pull", keep, data=msgspec.json.encode(asked))

    def push_runs(
        self, workspace: Workspace, runs: Sequence[int], **choices: bool
    ) -> list[dict[str, Any]]:
        """Send runs to the server, and return each as the server stored it, with its `link`.

        Args:
            workspace: The workspace that holds the runs.
            runs: Their ids in that workspace.
            choices: The switches of the merge: `replace`, `renumber` and `on_newest`.
        """
        from slicewise.workspace.sharing.writing import Wanted

        stored = self._push(workspace, Wanted(runs=runs), choices)["runs"]
        return [stored[str(n)] | {"link": f"{self.url}/{stored[str(n)]['link']}"} for n in runs]

    def push_datasets(self, workspace: Workspace, names: Sequence[str], *, replace: bool) -> Any:
        """Send whole datasets to the server, and return its summary of the merge.

        Args:
            workspace: The workspace that holds the datasets.
            names: Their names.
            replace: Whether ground truth or inferences that differ replace the server's.
        """
        return self._push(workspace, workspace.bundles.select_datasets(names), {"replace": replace})

    def _push(self, workspace: Workspace, wanted: Any, choices: dict[str, bool]) -> Any:
        from slicewise.workspace.sharing.pictures import PicturePacker

        with tempfile.TemporaryFile() as file, tempfile.TemporaryDirectory() as folder:
            pictures = PicturePacker(Path(folder))
            for piece in workspace.bundles.stream(dataclasses.replace(wanted, pictures=pictures)):
                file.write(piece)
                if file.tell() > MOST_BYTES:
                    raise SlicewiseError(
                        f"A push may hold {MOST_BYTES >> 30} GB, and this is larger. Send less at "
                        "a time, or export it and import it on the server."
                    )
            chosen = {name: "1" for name, value in choices.items() if value}
            merged = self._ask("POST", "push", lambda reply: reply.json(), data=file, params=chosen)
        for note in dict.fromkeys([*pictures.notes, *merged["notes"]]):
            print(f"Note: {note}", file=sys.stderr)
        return merged

    def _ask(
        self,
        method: str,
        route: str,
        read: Callable[["Response"], _Read],
        *,
        data: bytes | IO[bytes] | None = None,
        params: dict[str, str] | None = None,
        headers: dict[str, str] | None = None,
        advice: str = _SAFE_AGAIN,
    ) -> _Read:
        """Send a request until it is answered. `advice` is for the user, if it never is."""
        import requests

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {self.token}".strip()
            return request

        for pause in (*_PAUSES, None):
            if data is not None and not isinstance(data, bytes):
                data.seek(0)
            try:
                with (
                    _patient_session() as session,
                    session.request(
                        method,
                        f"{self.url}/{API}/{route}",
                        params=params,
                        data=data,
                        headers=headers,
                        auth=sign,  # a plain header would give way to ~/.netrc
                        timeout=_TIMEOUTS,
                        allow_redirects=False,
                        stream=True,
                    ) as response,
                ):
                    if response.status_code < 500:
                        self._check(response)
                        return read(response)
                    cause = f"it answered {response.status_code}"
            except requests.RequestException as error:
                cause = _innermost(error)
            if pause is not None:
                time.sleep(pause)
        raise SlicewiseError(f"{self.url} cannot be reached ({cause}). {advice}")

    def _check(self, response: "Response") -> None:
        """Raise `SlicewiseError` unless the response is a successful one from Slicewise."""
        from slicewise.workspace.sharing.merging import OvertakenError

        code, kind = response.status_code, response.headers.get("content-type", "")
        if code == 200 and kind.startswith(("application/json", "application/zip")):
            return
        if code == 429:
            raise SlicewiseError(
                f"{self.url} still gets too many requests (429) after {_MOST_WAITS} waits. Try "
                "again later, or ask its operator to raise the limit."
            )
        if code in (400, 401, 409, 413, 422) and kind.startswith("text/plain"):
            error = OvertakenError if code == 409 else SlicewiseError
            raise error(f"{self.url} refuses: {response.text[:2000]}")
        raise SlicewiseError(
            f"{self.url} answered {code}, and not as Slicewise does. Check SLICEWISE_URL, and that "
            "the server's Slicewise is no older than this one."
        )


def _patient_session() -> "Session":
    """Return a session that answers a 429 by waiting as Retry-After says, and sending again."""
    from requests import Session
    from requests.adapters import HTTPAdapter
    from urllib3.util import Retry

    class WhenThrottled(Retry):
        # Other faults are left to `Remote._ask`, which also covers an answer that breaks off.
        RETRY_AFTER_STATUS_CODES = frozenset([429])

    retry = WhenThrottled(
        total=_MOST_WAITS,
        connect=0,
        read=False,
        other=0,
        status_forcelist=[429],
        allowed_methods=None,  # a POST too, since the server stores a repeat once
        backoff_factor=1,
        retry_after_max=_LONGEST_WAIT,
        raise_on_status=False,
    )
    session = Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def _is_plain(url: str) -> bool:
    """Return whether a URL has a host, and no user name, password or query."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return bool(parts.hostname) and not (parts.username or parts.password or parts.query)


def _innermost(error: BaseException) -> str:
    """Return the message of the root cause of an exception."""
    while (inner := error.__cause__ or error.__context__) is not None:
        error = inner
    return getattr(error, "strerror", None) or str(error)[:200] or type(error).__name__
