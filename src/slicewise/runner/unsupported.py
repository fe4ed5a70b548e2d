"""Refuses what QA-Board acts on and Slicewise does not, wherever ignoring it would change results.

Keys that only affect QA-Board's web app, storage or clusters are ignored with a note instead.
"""

import os
import symtable
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples
from slicewise.runner.yaml_entry import Entry

# Each maps a key to what the user can do instead.
IN_SETTINGS = {"include": "Copy that file's settings into this one."}
IN_A_BATCH = dict.fromkeys(("only", "exclude"), "List the inputs, or choose them with globs.")
IN_A_COMPARISON = {
    "gate": "Write its rules as a rules file and give that as --rules, or store them and remove it."
}
IN_BIT_ACCURACY = {
    "patterns": "List the other files under bit_accuracy.ignore.",
    "on_reference_failed_ci": "Remove it, and choose the commit with --reference.",
}


def refuse(mapping: Entry, keys: Mapping[str, str]) -> None:
    """Raise `SlicewiseError` if a mapping gives a value to one of these keys."""
    for key, remedy in keys.items():
        if (entry := mapping.get(key)) and entry.value:
            raise entry.error(f"{entry.name} is not supported, and would change results. {remedy}")


def refuse_inheriting(settings: Entry, file: Path, used: Mapping[str, Collection[str]]) -> None:
    """Refuse a project to which QA-Board would add settings from a project in a folder above it.

    Args:
        settings: The project's own settings.
        file: Their file.
        used: The keys that Slicewise acts on, by their sections.
    """
    if settings.get("root").flag(False):
        return
    for path in filter(os.path.isfile, (each / file.name for each in file.parents[1:])):
        above = Entry.load(path, str(path))
        inherited = [key for key in (*IN_SETTINGS, *IN_A_COMPARISON) if above.get(key)]
        for section, keys in used.items():
            for key in (each for each in keys if each not in ("name", "not_code")):
                theirs, ours = (each.get(section).get(key) for each in (above, settings))
                inherited += _lacking(theirs, ours, f"{section}.{key}")
        if inherited:
            raise settings.error(
                f"It would inherit {examples(inherited)} from {path}, and subprojects are not "
                "supported. Give it the settings that it needs, with paths from its own folder, "
                "and add `root: true`."
            )
        if above.get("root").flag(False):
            return


def _lacking(theirs: Entry, ours: Entry, name: str) -> Iterator[str]:
    """Yield the dotted names of the settings under `name` that only `theirs` gives."""
    if theirs and not ours:
        yield name
    elif theirs.is_mapping and ours.is_mapping:
        for key, each in theirs.items().items():
            yield from _lacking(each, ours.get(key), f"{name}.{key}")


def refuse_own_listing(entrypoint: Path) -> None:
    """Refuse an entry point that defines or imports `iter_inputs`. None of its code is run."""
    # A file that cannot be parsed fails in each run, with Python's own message.
    with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        source = entrypoint.read_text(encoding="utf-8-sig", errors="replace")
        if "iter_inputs" in symtable.symtable(source, entrypoint.name, "exec").get_identifiers():
            raise SlicewiseError(
                f"{entrypoint.name} has iter_inputs(), which is not supported, and would change "
                "which inputs are run. List them in the batch, and remove or rename the function."
            )
