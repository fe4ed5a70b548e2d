"""Whether the server is shared, and under which names it may be asked."""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from pathlib import Path

from slicewise import sample_data
from slicewise.core.errors import SlicewiseError
from slicewise.core.readers.files.access import confine_to
from slicewise.workspace import Workspace

SIGN_IN = "SLICEWISE_SIGN_IN"
HOSTS = "SLICEWISE_ALLOW_HOST"
FOLDERS = "SLICEWISE_ALLOW_FOLDER"
_FIRST_TOKEN = "first"


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The server's access settings.

    Attributes:
        workspace: The workspace that it serves.
        needs_sign_in: Whether it is shared, so that every request needs a token.
        hosts: The host names that it answers to.
        cookie: The name of the sign-in cookie. It includes the port, since a browser sends a
            host's cookies to all its ports.
    """

    workspace: Workspace
    needs_sign_in: bool
    hosts: frozenset[str]
    cookie: str


@cache
def policy() -> Policy:
    """Return the access settings, read once from the environment and Streamlit's configuration."""
    from streamlit import config

    is_asked_for = os.environ.get(SIGN_IN, "").lower() not in ("", "0", "false")
    is_shared = is_asked_for or not is_loopback(config.get_option("server.address") or "")
    hosts = {"localhost", "127.0.0.1", "::1"}
    if is_shared:
        listed = os.environ.get(HOSTS, "").replace(",", " ").split()
        hosts |= {name.lower().strip("[]") for name in (*listed, socket.gethostname())}
    return Policy(
        workspace=Workspace(),
        needs_sign_in=is_shared,
        hosts=frozenset(hosts),
        cookie=f"slicewise-{config.get_option('server.port')}",
    )


def listed_folders() -> list[Path]:
    """Return the folders given with `--allow-folder`. Raise `SlicewiseError` if one is missing."""
    folders = [
        Path(each).expanduser() for each in os.environ.get(FOLDERS, "").split(os.pathsep) if each
    ]
    if missing := [each for each in folders if not each.is_dir()]:
        raise SlicewiseError(f"There is no folder {missing[0]}. Check --allow-folder.")
    return folders


def begin_sharing(shared: Policy) -> None:
    """Prepare a shared server, and print how to sign in to it.

    File reading is confined to the allowed folders, and a first token is made if there is none.
    """
    confine_to([*listed_folders(), Path(sample_data.__file__).parent])
    tokens = shared.workspace.tokens
    if not (known := tokens.all()):
        print(f"Sign in with this token, which is not shown again: {tokens.add(_FIRST_TOKEN)}")
    elif all(each.revoked for each in known):
        print("Every token is revoked, so nobody can sign in. Add one: slicewise tokens --add NAME")
    print(f"It needs a token, and answers to: {', '.join(sorted(shared.hosts))}.", flush=True)


def is_loopback(address: str) -> bool:
    """Return whether an address is `localhost` or a loopback IP address."""
    with suppress(ValueError):
        parsed = ip_address(address)
        return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback
    return address == "localhost"
