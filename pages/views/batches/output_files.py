"""Viewers for one input's output files beside the reference's. No file's content is ever run."""

import json
import mimetypes
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slicewise.core.analysis.scoring.wording import value_text
from slicewise.core.batches import file_differences as differences
from slicewise.core.batches.batch import LOG, MOST_BYTES_KEPT, Output
from slicewise.core.batches.input_changes import changes, file_status, paired
from slicewise.core.errors import SlicewiseError
from slicewise.core.readers.files.decoding import text_of
from slicewise.core.readers.files.file_names import IMAGE_SUFFIXES
from slicewise.core.readers.files.source import TABLE_SUFFIXES, Source
from slicewise.core.readers.tables.formats import read_table
from slicewise.pages.views.batches.output_images import show_images
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.batch_choice import Chosen
from slicewise.pages.widgets.tables import show_table
from slicewise.pages.widgets.text import errors_shown, plain

_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".webm", ".ogv", ".mkv")
_TABLE_SUFFIXES = tuple(each for each in TABLE_SUFFIXES if "json" not in each)  # JSON shows as text
_MOST_BYTES_READ, _MOST_BYTES_PLAYED = 20 * 1024**2, 200 * 1024**2
_MOST_CHARACTERS_SHOWN = 100_000


@dataclass(frozen=True)
class _Version:
    """The reference's or this batch's copy of an output file."""

    title: str
    path: Path
    column: int  # of the two on the screen, the one that has its heading


def show_outputs(chosen: Chosen) -> None:
    """Draw selectboxes for an input and a file, and that file from the batch and its reference."""
    table = changes(chosen.reference, chosen.batch, chosen.metric)
    pairs = paired(chosen.reference, chosen.batch)
    left, right = st.columns(2)
    with left:
        labels = dict(zip(table["input"], table["input"] + " · " + table["status"], strict=True))
        sides = pairs[choices.select("Input, the worst first", "input", labels, next(iter(labels)))]
    outputs = {"Reference": sides.reference, "This batch": sides.own}
    shown = {title: each for title, each in outputs.items() if each and each.finished}
    if sides.own.failure:
        st.error(plain(sides.own.failure), icon=":material/error:")
    names = sorted(
        {n for each in shown.values() for n in each.files}, key=lambda n: _file_order(n, sides.own)
    )
    if not names:
        st.info("This input was not run, so it has no files.")
        return
    with right:
        old = sides.reference
        labels = {n: f"{n} · {file_status(old, sides.own, n)}" if old else n for n in names}
        name = choices.select("File", "file", labels, names[0])
    versions = []
    columns = st.columns(2)
    for at, (title, output) in enumerate(shown.items()):
        with columns[at]:
            if path := _show_heading(chosen, title, output, name):
                versions.append(_Version(title, path, at))
    if versions:
        with errors_shown():
            _show(name, versions)


def _file_order(name: str, output: Output) -> tuple[bool, bool, str]:
    """Return a sort key that puts images first and the log last, or first if the run failed."""
    return (name == LOG) != bool(output.failure), not name.lower().endswith(IMAGE_SUFFIXES), name


def _show_heading(chosen: Chosen, title: str, output: Output, name: str) -> Path | None:
    """Draw one side's heading and download. Return its file, or None if none is stored."""
    figures = [
        f"{metric.label} {value_text(value, metric)}"
        for key, metric in list(chosen.metrics.items())[:6]
        if (value := output.number(key)) is not None
    ]
    file = output.files.get(name)
    path = file and chosen.workspace.batches.path_of(file)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(
            f"**{title}** :gray[{plain(' · '.join([output.commit, *figures]))}]", width="stretch"
        )
        if isinstance(path, Path):
            st.download_button(
                ":material/download:",
                path.read_bytes,
                PurePosixPath(name).name,
                "application/octet-stream",
                f"file-{title}",
                help="Download this file",
                on_click="ignore",
                type="tertiary",
            )
            return path
    large = f"It is over {MOST_BYTES_KEPT >> 20} MB, so only its hash was kept."
    st.caption(large if file else "It has no such file.")
    return None


def _columns_of(versions: Sequence[_Version]) -> list[DeltaGenerator]:
    """Draw a row of two columns, and return for each version the one under its heading."""
    columns = st.columns(2)
    return [columns[each.column] for each in versions]


def _show(name: str, versions: Sequence[_Version]) -> None:
    """Draw the versions of a file, in the viewer that suits its suffix and size."""
    lower, size = name.lower(), max(each.path.stat().st_size for each in versions)
    if lower.endswith(IMAGE_SUFFIXES):
        show_images({each.title: each.path for each in versions}, versions[0].column)
    elif lower.endswith(_VIDEO_SUFFIXES) and size <= _MOST_BYTES_PLAYED:
        for column, each in zip(_columns_of(versions), versions, strict=True):
            column.video(each.path.read_bytes(), mimetypes.guess_type(lower)[0] or "video/mp4")
    elif name == LOG:
        _side_by_side(versions, [_end_of(each.path) for each in versions])
    elif size > _MOST_BYTES_READ:
        st.info("It is too large to show here. Download it.")
    elif not (lower.endswith(_TABLE_SUFFIXES) and _show_tables(name, versions)):
        _show_texts(name, versions)


def _end_of(log: Path) -> str:
    with log.open("rb") as stream:
        skipped = stream.seek(max(log.stat().st_size - _MOST_CHARACTERS_SHOWN, 0))
        text = stream.read().decode(errors="replace")
    return f"(Only the end is shown.)\n{text}" if skipped else text


def _show_tables(name: str, versions: Sequence[_Version]) -> bool:
    """Draw files as tables with their differences. Return False if one cannot be read so."""
    try:
        read = [read_table(Source(name, each.path.read_bytes())) for each in versions]
    except SlicewiseError:
        return False
    tables = [pd.DataFrame({n: each.text(n).to_pandas() for n in each.columns}) for each in read]
    for column, each, table in zip(_columns_of(versions), versions, tables, strict=True):
        with column:
            show_table(table, each.title.lower().replace(" ", "-"))
    if len(tables) == 2:
        _show_changes(differences.table_difference(*tables), "cell")
    return True


def _show_texts(name: str, versions: Sequence[_Version]) -> None:
    contents = [each.path.read_bytes() for each in versions]
    texts = []
    with suppress(SlicewiseError, UnicodeError):
        texts = [text_of(name, each) if each else "" for each in contents]
    if not texts or any("\0" in each for each in texts):
        sizes = " and ".join(f"{len(each):,}" for each in contents)
        st.info(f"There is no viewer for this kind of file ({sizes} bytes). Download it.")
        return
    if len(texts) == 2 and not _show_json_changes(name, texts):
        if difference := differences.text_difference(*texts):
            _code(difference, "diff")
        else:
            st.caption("No line differs.")
    _side_by_side(versions, texts)


def _show_json_changes(name: str, texts: list[str]) -> bool:
    """Draw the values that differ between two JSON files. Return False if they are not JSON."""
    if name.lower().endswith(".json"):
        with suppress(ValueError, RecursionError):
            _show_changes(differences.json_difference(*map(json.loads, texts)), "value")
            return True
    return False


def _show_changes(table: pd.DataFrame, noun: str) -> None:
    if table.empty:
        st.caption(f"No {noun} differs.")
        return
    st.markdown(f"**The {noun}s that differ**")
    shown = table.rename(columns={"batch": "this batch"}).rename(columns=str.capitalize)
    show_table(table, "differences", shown=shown)


def _side_by_side(versions: Sequence[_Version], texts: Sequence[str]) -> None:
    for column, text in zip(_columns_of(versions), texts, strict=True):
        with column:
            _code(text or "(empty)", None)


def _code(text: str, language: str | None) -> None:
    limit = _MOST_CHARACTERS_SHOWN + 100  # leaves room for the note above the end of a log
    shown = text[:limit] + "\n…" if len(text) > limit else text
    st.code(shown, language, height=420 if shown.count("\n") > 18 else "content", wrap_lines=True)
