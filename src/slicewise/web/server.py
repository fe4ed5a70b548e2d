"""Starting the app's web server."""

import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.web import policy
from slicewise.web.styles import THEME
from slicewise.workspace import PORT_FILE, Workspace

_PORTS = range(8501, 8601)

# .streamlit/config.toml repeats these for `streamlit run app.py`; a test keeps the two equal.
CONFIG: dict[str, Any] = {
    "server.address": "127.0.0.1",
    "server.maxUploadSize": 2048,
    "server.showEmailPrompt": False,
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "viewer",
    "client.disableDataExport": True,
    "client.showErrorLinks": False,
    "client.allowedOrigins": [],  # no site may command the app, so no message needs checking
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,  # it adds a tenth of a second to every click
}


def serve(
    workspace: Workspace,
    *,
    host: str,
    port: int | None,
    open_browser: bool,
    sign_in: bool = False,
    hosts: Sequence[str] = (),
    folders: Sequence[Path] = (),
) -> None:
    """Run the app's web server until it is stopped.

    The last three arguments are passed on in environment variables, where `streamlit run` finds
    them too.

    Args:
        workspace: The workspace to show.
        host: The address to listen on.
        port: The port, or None for the first free one from 8501.
        open_browser: Whether to open the app in a browser.
        sign_in: Whether to require a token even on a loopback address.
        hosts: Further host names that a shared server answers to.
        folders: The folders that a shared server may read files from.

    Raises:
        SlicewiseError: If the workspace, a folder or the port cannot be used.
    """
    given = {
        policy.SIGN_IN: "1" if sign_in else "",
        policy.HOSTS: ",".join(hosts),
        policy.FOLDERS: os.pathsep.join(map(str, folders)),
    }
    os.environ.update({name: value for name, value in given.items() if value})
    policy.listed_folders()  # a missing folder is reported before the server starts
    workspace.models.all()  # a workspace that cannot be opened is reported here, not in a page
    port = _free_port(host, port)
    with suppress(OSError):
        (workspace.path / PORT_FILE).write_text(str(port))
    os.environ["SLICEWISE_WORKSPACE"] = str(workspace.path)

    import streamlit as st

    from slicewise.app import OPTIONS, main

    print(
        f"Slicewise is at http://localhost:{port}, on {workspace.path}. Ctrl-C stops it.",
        flush=True,
    )
    st.App(main, **OPTIONS).run(
        config=CONFIG
        | {
            "theme.base": str(THEME),
            "server.address": host,
            "server.port": port,
            "server.headless": not open_browser,
            "logger.hideWelcomeMessage": True,  # it would look up this machine's public address
            "logger.level": "warning",
        }
    )


def _free_port(host: str, wanted: int | None) -> int:
    cause = None
    for port in [wanted] if wanted else _PORTS:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            with socket.create_server((host, port), family=family):
                return port
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
    raise SlicewiseError(
        f"Cannot listen on {host}, port {wanted or _PORTS[0]}: {cause}. Choose another"
        + option_hint("--port")
        + "."
    )
