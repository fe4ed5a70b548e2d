"""The script that calls the user's code in a child process. It imports nothing of Slicewise.

The same interpreter writes its request with `marshal`, which unlike JSON keeps numeric keys.
"""

import faulthandler
import json
import marshal
import math
import os
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

REQUEST = "SLICEWISE_REQUEST"

_ALSO_IN_OBJ = (
    "database",
    "platform",
    "dryrun",
    "configurations",
    "extra_parameters",
    "forwarded_args",
    "output_directory",
    "input_metadata",
)

Context = SimpleNamespace


class Config(dict[str, Any]):
    """The settings, as `from qaboard import config` gives them.

    They hide the module `qaboard.config` behind the same name, so they have its attributes too.
    """

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.modules["qaboard.config"], name)


def supply_settings(settings: dict[str, Any]) -> None:
    """Make `settings` importable from `qaboard`, in place of any installed QA-Board."""
    package, module = ModuleType("qaboard"), ModuleType("qaboard.config")
    project = Path(settings["project"])
    shared = {
        "is_ci": settings["is_ci"],
        "on_windows": os.name == "nt",
        "on_linux": os.name != "nt",
    }
    vars(module).update(settings | shared, project=project, project_root=project, subproject=Path())
    vars(package).update(shared, __path__=[], config=Config(settings["config"]))
    sys.modules.update({"qaboard": package, "qaboard.config": module})


def context_of(request: dict[str, Any]) -> Context:
    """Return the context for the user's functions. Its `obj` has the names of older QA-Boards."""
    context = Context(**request["context"], input_metadata={})
    for name in ("input_path", "rel_input_path", "database", "output_dir"):
        setattr(context, name, Path(getattr(context, name)))
    context.output_directory = context.output_dir
    names = [json.dumps(c) if isinstance(c, dict) else str(c) for c in context.configurations]
    context.obj = {
        **request["obj"],
        **{name: getattr(context, name) for name in _ALSO_IN_OBJ},
        "project": Path(request["obj"]["project"]),
        "input_type": context.type,
        "input_path": context.rel_input_path,
        "absolute_input_path": context.input_path,
        "configuration": ":".join(names) or "-",
    }
    return context


def imported(entrypoint: Path) -> ModuleType:
    """Import the user's entry point, with its folder and the project's on the import path."""
    sys.path[:0] = [str(entrypoint.parent), str(Path.cwd())]
    name = entrypoint.stem if entrypoint.stem not in sys.modules else "entrypoint"
    loader = SourceFileLoader(name, str(entrypoint))
    spec = spec_from_loader(name, loader)
    assert spec is not None
    sys.modules[name] = module = module_from_spec(spec)
    loader.exec_module(module)
    return module


def plain(value: Any) -> Any:
    """Convert a value to strict JSON.

    NumPy's and PyTorch's numbers become Python's, NaN becomes None, and an infinity or any unknown
    object becomes text.
    """
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if value is None or isinstance(value, bool) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if not isinstance(value, str) and hasattr(value, "__float__"):
        number = float(value)
        if math.isnan(number):
            return None
        return number if math.isfinite(number) else str(number)
    return str(value).encode(errors="replace").decode()


def checked(returned: Any, function: str) -> dict[str, Any]:
    """Return what the user's `function` returned, or raise TypeError if it is not a dict."""
    if not isinstance(returned, dict):
        raise TypeError(f"{function}() must return a dict, and not {repr(returned)[:80]}")
    return returned


def metadata_of(function: Callable[..., Any], context: Context) -> dict[str, Any]:
    """Call the user's `metadata()`, and return its dict.

    The function may take any of the three paths that QA-Board passes. A lone parameter gets the
    context, unless it is `database`, or its name says that it is the input's path.
    """
    import inspect  # which takes as long as starting Python

    names = list(inspect.signature(function).parameters)
    paths = {
        "absolute_input_path": context.input_path,
        "database": context.database,
        "input_path": context.rel_input_path,
    }
    if names == ["database"]:
        returned = function(context.database)
    elif len(names) == 1 and "path" not in names[0]:
        returned = function(context)
    elif len(names) > 1 and set(names) <= set(paths):
        returned = function(**{name: paths[name] for name in names})
    else:
        returned = function(*list(paths.values())[: len(names)])
    return checked({} if returned is None else returned, "metadata")


def work(request: dict[str, Any], result: dict[str, Any], save: Callable[[], None]) -> None:
    """Import the user's code, and call each requested step that it defines.

    Args:
        request: The entry point, the context and the steps.
        result: Gets the current step, the metrics, the metadata and any failure.
        save: Writes `result`. It is called before each step, so a crash loses no earlier results.
    """
    context = context_of(request)
    module, steps = imported(Path(request["entrypoint"])), request["steps"]
    metrics: dict[str, Any] = {}
    if not callable(getattr(module, steps[0], None)):
        result["lacks"] = steps[0]
        raise AttributeError(f"{request['entrypoint']} has no function {steps[0]}()")
    if callable(describe := getattr(module, "metadata", None)):
        context.input_metadata = context.obj["input_metadata"] = metadata_of(describe, context)
    for step in (each for each in steps if callable(getattr(module, each, None))):
        result.update(step=step, metadata=plain(context.input_metadata))
        save()
        arguments = [context] if step == "run" else [dict(metrics), context]
        metrics |= checked(getattr(module, step)(*arguments), step)
        result.update(metrics=plain(metrics), metadata=plain(context.input_metadata))
        if metrics.get("is_failed"):
            result["failure"] = f"{step}() returned is_failed"
            return


def end_with(worker: int) -> None:
    """Kill this process group as soon as its parent, the process `worker`, is gone.

    A lost worker's run is given to another, and two must not write into one folder.
    """
    import signal
    import threading
    import time

    def watch() -> None:
        while os.getppid() == worker:
            time.sleep(0.02)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def main(request: dict[str, Any]) -> None:
    """Carry out a request, and write its result, or its exception, to the file that it names."""
    result: dict[str, Any] = {"step": request["steps"][0]}
    process = os.getpid()

    def save() -> None:
        if os.getpid() == process:  # and not one that the user's code forked
            Path(request["result"]).write_text(json.dumps(result))

    faulthandler.enable()
    if request["ends_with"] and sys.platform != "win32":
        end_with(request["ends_with"])
    try:
        work(request, result, save)
    except BaseException as error:
        import traceback

        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        result["failure"] = plain(f"{type(error).__name__}: {error}"[:300])
    result["done"] = True
    save()


# A worker that multiprocessing spawns imports this script again, and needs the settings too.
if __name__ in ("__main__", "__mp_main__"):
    _request = marshal.loads(Path(os.environ[REQUEST]).read_bytes())
    supply_settings(_request["settings"])
    if __name__ == "__main__":
        main(_request)
