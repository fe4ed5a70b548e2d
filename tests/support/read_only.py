"""Using a workspace in a process to which it is read-only, even when the tests run as root."""

import ctypes
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache

from shell import forking
from slicewise import Workspace

_CLONE_NEWNS = 0x20000
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_PRIVATE = 1, 0x20, 0x1000, 0x4000, 0x40000
_NOBODY = 65534


@contextmanager
def process(folder):
    """Yield a way to call functions in a process that cannot write under `folder`.

    It may run as another user, so everyone must be able to reach the folder.
    """
    with ProcessPoolExecutor(1, forking(), _lock_out, (folder,)) as executor:
        yield lambda *what: executor.submit(*what).result()


def _lock_out(folder):
    os.environ.pop("SLICEWISE_URL", None)
    if not _mount_read_only(folder):
        for each in (folder, *folder.rglob("*")):
            each.chmod(0o555 if each.is_dir() else 0o444)
        if os.geteuid() == 0:  # permissions do not bind root
            os.environ["HOME"] = str(folder.parent)
            os.setuid(_NOBODY)
    assert not os.access(folder, os.W_OK)


def _mount_read_only(folder):
    """Mount the folder over itself, for this process alone. Return whether that is permitted."""
    if sys.platform != "linux":
        return False
    libc, path = ctypes.CDLL(None), bytes(folder)
    return not (
        libc.unshare(_CLONE_NEWNS)
        or libc.mount(None, b"/", None, _MS_REC | _MS_PRIVATE, None)
        or libc.mount(path, path, None, _MS_BIND, None)
        or libc.mount(None, path, None, _MS_REMOUNT | _MS_BIND | _MS_RDONLY, None)
    )


_kept_open = cache(Workspace)


def models_in_a_workspace_kept_open(folder):
    return [model.name for model in _kept_open(folder).models.all()]


def messages_on_every_screen(folder):
    """Return each screen's exceptions, errors and notices."""
    from streamlit.components.v2.component_manager import BidiComponentManager
    from streamlit.testing.v1 import AppTest

    from slicewise.pages import __path__ as folders
    from slicewise.pages.widgets.navigation import SECTIONS

    os.environ["SLICEWISE_WORKSPACE"] = str(folder)
    BidiComponentManager.discover_and_register_components = lambda *_, **__: None  # it is slow
    app = AppTest.from_string("from slicewise.app import main; main()", default_timeout=60).run()
    found = {}
    for screen in (name for names in SECTIONS.values() for name in names):
        app.switch_page(f"{folders[0]}/{screen}.py").run()
        found[screen] = {
            kind: [each.value for each in getattr(app, kind)]
            for kind in ("exception", "error", "info")
        }
    return found
