"""Views of a sample as marked text: entities in their sentence, or words beside a reference."""

import html
from collections.abc import Iterator, Sequence
from itertools import groupby

import pandas as pd
import streamlit as st

from slicewise.core.phrases import short_name, shortened
from slicewise.core.tasks.passages import Passages, Piece
from slicewise.pages.widgets.gallery.audio import show_player
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.text import plain

_LONGEST_ON_A_CARD, _LONGEST, _MOST_ALIGNED, _WORDS_BEFORE = 260, 20_000, 3000, 8
_COLOURS = {"true": "blue", "right": "green", "wrong": "orange"}
_SIGNS = {"right": " ✓", "wrong": " ✗"}
_ROW = "display:flex;flex-wrap:wrap;gap:.5rem .1rem;line-height:1.4"
_PAIR = "display:inline-flex;flex-direction:column;padding:0 .25rem;border-radius:.25rem"
_WRONG = "background:rgba(255,140,0,.2);font-weight:600"


def show_on_a_card(viewer: Viewer, item: pd.Series, badges: str) -> None:
    """Draw an item's marked texts, cut to the part in question, under a title with its badges."""
    gallery = viewer.gallery
    passages = gallery.passages(item, whole=False)
    sample = plain(shortened(viewer.name_of(item), 40))
    title = f"{'sample ' if sample.isdigit() else ''}{sample}"
    if gallery.has_objects:
        words = plain(shortened(item["entity"], 60))
        title = f"**{words}** ({plain(shortened(item['class'], 40))}) · {title}"
    st.markdown(f"{title} {badges}")
    show_player(viewer, item, on_a_card=True)
    truth = next(each for each in passages if each).truth
    lines = [f":gray[Truth:] {_marked(truth, _LONGEST_ON_A_CARD)}"]
    for at, (name, own) in enumerate(zip(viewer.names, passages, strict=True)):
        text = "no inference"
        if own is not None:
            pieces = _from_first_error(own.answer) if gallery.aligns_words else own.answer
            text = _marked(pieces, _LONGEST_ON_A_CARD)
        remark = _remark(viewer, item, at, own)
        lines.append(f"{viewer.dot(at)} :gray[{plain(short_name(name))}{remark}:] {text}")
    for line in lines:
        st.markdown(line)


def show_passages(viewer: Viewer, item: pd.Series, titles: Sequence[str]) -> None:
    """Draw an item's marked texts in full. `titles` names the ground truth and each model."""
    passages = viewer.gallery.passages(item, whole=True)
    show_player(viewer, item, on_a_card=False)
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{plain(titles[0])}**")
        st.markdown(_marked(next(each for each in passages if each).truth, _LONGEST))
    for at, (title, own) in enumerate(zip(titles[1:], passages, strict=True)):
        with st.container(border=True, gap="xsmall"):
            remark = _remark(viewer, item, at, own)
            st.markdown(f"{viewer.dot(at)} **{plain(title)}**" + (remark and f" :gray[{remark}]"))
            if own is None:
                st.markdown("no inference")
            elif viewer.gallery.aligns_words:
                st.html(_aligned(own.answer))
            else:
                st.markdown(_marked(own.answer, _LONGEST))
    if viewer.gallery.aligns_words:
        st.caption("Each of a model's words is under its word of the reference. A dash is a gap.")


def _remark(viewer: Viewer, item: pd.Series, model: int, passages: Passages | None) -> str:
    """Return a few words in brackets on what a model made of the item, as Markdown."""
    if passages is None:
        return ""
    words = passages.remark
    if viewer.gallery.has_objects:
        error = item.get(f"error {model}")
        is_partly_right = item["detection"] < 0 and error in ("boundary", "type")
        words = f"wrong {error}" if is_partly_right else viewer.answers(item)[model]
    return f" {plain(f'({words})')}" if words else ""


def _from_first_error(pieces: list[Piece]) -> list[Piece]:
    """Drop the start of a long answer, so that its first error is in sight."""
    first = next((at for at, piece in enumerate(pieces) if piece.mark == "wrong"), 0)
    if sum(len(piece.text) + 1 for piece in pieces[:first]) < _LONGEST_ON_A_CARD / 2:
        return pieces
    return [Piece("…"), *pieces[max(first - _WORDS_BEFORE, 0) :]]


def _marked(pieces: Sequence[Piece], longest: int) -> str:
    """Return pieces as Markdown, cut after about `longest` characters."""
    parts: list[str] = []
    room = longest
    for piece in _in_runs(pieces):
        if room <= 0:
            return " ".join([*parts, "…"])
        text, lacked = (
            " ".join(shortened(t, room).split()) for t in (piece.text, piece.instead_of)
        )
        room -= len(piece.text) + len(piece.instead_of)
        if piece.label:
            colour, label = _COLOURS[piece.mark], plain(piece.label) + _SIGNS.get(piece.mark, "")
            words = f"**{plain(text or '␣')}** :small[{label}]"
            parts.append(f":{colour}-background[:{colour}[{words}]]")
        elif piece.mark == "wrong":
            parts += [f":gray[~~{plain(lacked)}~~]"] if lacked else []
            parts += [f":orange[**{plain(text)}**]"] if text else []
        else:
            parts.append(plain(text))
    return " ".join(filter(None, parts))


def _in_runs(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """Join neighbouring words that are marked alike."""
    for (mark, has_label), alike in groupby(pieces, lambda piece: (piece.mark, bool(piece.label))):
        run = list(alike)
        if has_label:
            yield from run
        else:
            lacked = " ".join(piece.instead_of for piece in run).strip()
            yield Piece(" ".join(piece.text for piece in run).strip(), mark, instead_of=lacked)


def _aligned(pieces: Sequence[Piece]) -> str:
    """Return HTML in which each word of an answer is under its word of the reference."""
    pairs = []
    for piece in pieces[:_MOST_ALIGNED]:
        is_wrong = piece.mark == "wrong"
        words = (piece.instead_of if is_wrong else piece.text, piece.text)
        above, below = (html.escape(word or "\N{EN DASH}") for word in words)
        pairs.append(
            f'<span style="{_PAIR};{_WRONG if is_wrong else ""}">'
            f'<span style="opacity:.6">{above}</span><span>{below}</span></span>'
        )
    if len(pieces) > _MOST_ALIGNED:
        pairs.append(f"<span>and {len(pieces) - _MOST_ALIGNED:,} more words</span>")
    return f'<div dir="auto" style="{_ROW}">{"".join(pairs)}</div>'
