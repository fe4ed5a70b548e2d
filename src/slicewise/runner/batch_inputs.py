"""Reading the entries under a batch's `inputs`, and finding the files that each one names."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import glob, has_magic, iglob
from pathlib import Path, PurePath

from slicewise.core.phrases import examples, quoted
from slicewise.runner.project import CONFIGS, FINDING, RUNNERS, SETTINGS, InputType
from slicewise.runner.yaml_entry import Entry

_OF_AN_INPUT = ("database", "platform", "type", *FINDING)


@dataclass(frozen=True, kw_only=True)
class Listed:
    """One entry under a batch's `inputs`.

    Attributes:
        path: A file, a folder or a pattern.
        configs: The configs that it adds to the batch's.
        settings: A mapping of its own settings, such as `database`. It may be absent.
        is_pair: Whether it was written as `[input, config]`.
    """

    path: Entry
    configs: list[Entry]
    settings: Entry
    is_pair: bool = False


def listed_inputs(inputs: Entry, database: Path) -> Iterator[Listed]:
    """Yield each entry: `a.png`, `a.png: CONFIGS`, `a.png: SETTINGS` or `[a.png, CONFIG, ...]`.

    A list with an anchor, or an alias of one, gives each of its inputs in `database`.
    """
    none = Entry(inputs.file, None)
    for each in inputs.listed():
        parts = each.listed()
        if each.is_mapping:
            yield from map(_with_its_own, each.items().values())
        elif not each.is_list:
            yield from (Listed(path=part, configs=[], settings=none) for part in parts)
        elif _is_pair(each):
            yield Listed(path=parts[0], configs=parts[1:], settings=none, is_pair=True)
        else:
            _check_for_configs(each, database)
            yield from listed_inputs(each, database)


def _is_pair(nested: Entry) -> bool:
    """Return whether a list inside `inputs` is an input with its configs, and no list of inputs.

    A list with an anchor is one of inputs. What is on disk must not decide that, or an input that
    is gone would become a config, and no one would see that it did not run.
    """
    parts = nested.listed()
    return bool(parts) and not (nested.has_anchor or parts[0].is_list or parts[0].is_mapping)


def _check_for_configs(inputs: Entry, database: Path) -> None:
    """Refuse a later member of a list of inputs that is not there, and may be meant as a config."""
    for each in inputs.listed()[1:]:
        name = "" if each.is_list or each.is_mapping else each.text()
        if name and "${" not in name and not has_magic(name) and not _exists(name, database):
            raise each.error(
                f"There is no input {quoted(name)} in {database}. Check its path. If it is a "
                "config, write `INPUT: [CONFIG]`, since a list with an anchor holds only inputs."
            )


def _exists(typed: str, database: Path) -> bool:
    return bool(typed) and (
        os.path.exists(database / typed) or any(iglob(typed, root_dir=database))
    )


def _with_its_own(own: Entry) -> Listed:
    """Read what follows `a.png:`. In a mapping, the keys that are no settings make one config."""
    if not own.is_mapping:
        return Listed(path=own.key, configs=[own], settings=Entry(own.file, None))
    runners = [name for name in RUNNERS if own.get(name).is_mapping]
    rest = own.without([*_OF_AN_INPUT, *runners, *CONFIGS])
    settings = own.without(rest.items())
    if not own.has(*CONFIGS):
        return Listed(path=own.key, configs=[rest] if rest.items() else [], settings=settings)
    if strays := list(rest.items().values()):
        raise strays[0].error(f"{strays[0].name} stands beside the configs. Move it into them.")
    return Listed(path=own.key, configs=[own.get(*CONFIGS)], settings=settings)


def check_pair(listed: Listed, database: Path) -> None:
    """Refuse an `[input, config]` whose config looks like a second input, which would not run."""
    first = listed.path.text()
    for each in listed.configs if listed.is_pair else ():
        name = "" if each.is_list or each.is_mapping else each.text()
        is_alike = name and PurePath(name).suffix == PurePath(first).suffix
        if is_alike and _exists(name, database):
            raise each.error(
                f"{quoted(name)} would be a config of the input {quoted(first)}, and is an input "
                "itself. List each input by itself, or write a config as `INPUT: [CONFIG]`."
            )


def paths_of(typed: str, at: Entry, database: Path, kind: InputType) -> list[Path]:
    """Return the inputs that a path or a pattern names.

    With globs, a folder is replaced by what they find in it, and a pattern keeps only what fits
    them. With no globs, or if the pattern names another kind of file, every match is an input.
    """
    is_named = os.path.exists(database / typed)
    matches = [typed] if is_named else []
    if not is_named and has_magic(typed):
        matches = sorted(glob(typed, root_dir=database, recursive=True))
    found: list[Path] = []
    for path in (database / each for each in matches):
        fits = any(fnmatchcase(path.as_posix(), f"*/{pattern}") for pattern in kind.globs)
        inside = sorted(each for pattern in kind.globs for each in _under(path, pattern))
        found += [each.parent if kind.use_parent_folder else each for each in inside]
        if not inside and (fits or not kind.globs or (is_named and not path.is_dir())):
            found.append(path)
    suffix = PurePath(typed).suffix
    if not found and suffix and not has_magic(suffix):
        found = [database / each for each in matches if (database / each).is_file()]
    if matches and not found:
        raise at.error(
            f"Nothing in {quoted(typed)} matches {examples(kind.globs)}. Check the batch's globs, "
            f"or inputs.globs in {SETTINGS}."
        )
    if not found:
        raise at.error(f"There is no input {quoted(typed)} in {database}. Check its path.")
    return found


def _under(folder: Path, pattern: str) -> list[Path]:
    """Find a pattern at any depth. Unlike Path.rglob, this follows links and skips hidden files."""
    return [folder / each for each in glob(f"**/{pattern}", root_dir=folder, recursive=True)]
