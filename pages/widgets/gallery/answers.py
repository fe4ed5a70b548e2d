"""Views of scored answers: the question, each model's answer with a word diff, and the reason.

Models write Markdown, HTML and links, so every text goes through `plain` or `st.text`.
"""

import re
from collections.abc import Sequence
from itertools import groupby

import pandas as pd
import streamlit as st
from rapidfuzz.distance import Indel

from slicewise.core.analysis.gallery.items import NO_INFERENCE
from slicewise.core.phrases import counted, plural, short_name, shortened
from slicewise.core.tasks.given_scores import Attempt
from slicewise.pages.widgets.gallery.sample_parts import in_rows
from slicewise.pages.widgets.gallery.viewers import Viewer
from slicewise.pages.widgets.text import plain

_WORD = re.compile(r"\n|^[ \t]+|\S+", re.MULTILINE)  # a line break and an indent count as words
_WORDS_ON_A_CARD, _WORDS_UNFOLDED, _MOST_WORDS = 30, 120, 5000
_LONGEST_WORD, _LONGEST_QUESTION, _LONGEST_REFERENCE = 2000, 200, 80
_UNFOLDED_CHARACTERS, _UNFOLDED_LINES, _MOST_CHARACTERS = 600, 8, 100_000
_MOST_REPEATS = 50
_Marked = list[tuple[str, bool]]  # each word, and whether the other answer lacks it


def show_answers(viewer: Viewer, item: pd.Series, badges: str) -> None:
    """Draw a card's question, reference and answers, each cut short."""
    question, attempts = viewer.gallery.question(item), viewer.gallery.attempts(item)
    if asked := question or _last_prompt(attempts):
        st.markdown(f"**{plain(shortened(asked, _LONGEST_QUESTION))}**")
    facts = [] if item["id"] == question else [f"Sample {shortened(item['id'], 40)}"]
    if item["class"]:
        facts.append(f"Reference: {shortened(item['class'], _LONGEST_REFERENCE)}")
    st.caption(plain("\n".join(facts)) + f" {badges}")
    for at, (name, own) in enumerate(zip(viewer.names, attempts, strict=True)):
        lines = [f"{viewer.dot(at)} :gray[{plain(short_name(name))}] {_outcome(item, at, own)}"]
        if own and own[0].answer:
            words = [each for each in _marked(attempts, at) if each[0].strip()]
            short = [(shortened(word, 40), is_own) for word, is_own in words[:_WORDS_ON_A_CARD]]
            lines.append(_as_markdown(short) + (" …" if len(words) > len(short) else ""))
        st.markdown("  \n".join(lines))


def show_answers_up_close(viewer: Viewer, item: pd.Series, titles: Sequence[str]) -> None:
    """Draw a sample in full: its question, its reference, and a column for each model."""
    question, attempts = viewer.gallery.question(item), viewer.gallery.attempts(item)
    prompts = [own[0].prompt if own else [] for own in attempts]
    is_shared = all(each == prompts[0] for each in prompts)
    with st.container(border=True, gap="xsmall"):
        _show_text("Question", question)
        if is_shared and [text for _, text in prompts[0]] != [question]:
            _show_prompt(prompts[0], expanded=not question)
        _show_text("Reference", item["class"])
    for at, column in enumerate(in_rows(len(titles))):
        with column.container(border=True, gap="xsmall", height="stretch"):
            own = attempts[at]
            st.markdown(f"{viewer.dot(at)} **{plain(titles[at])}** {_outcome(item, at, own)}")
            if not own:
                continue
            if not is_shared:
                _show_prompt(own[0].prompt, expanded=False)
            _show_answer(_marked(attempts, at), own[0].answer)
            _show_text("The judge's reason", own[0].reason)
            st.caption(plain(_figures(own[0])))
            _show_other_repeats(own[1:])
    if len(titles) > 1 and any(own and own[0].answer for own in attempts):
        st.caption(viewer.legend)


def _last_prompt(attempts: Sequence[Sequence[Attempt]]) -> str:
    return next((own[0].prompt[-1][1] for own in attempts if own and own[0].prompt), "")


def _outcome(item: pd.Series, model: int, attempts: Sequence[Attempt]) -> str:
    """Return badges that say whether a model passes, with its score or its passing repeats."""
    if not attempts:
        return f":gray-badge[{NO_INFERENCE}]"
    marks = [each.passed for each in attempts if each.passed is not None]
    if any(marks) and not all(marks):
        return f":orange-badge[flaky: {sum(marks)} of {len(marks)} pass]"
    colour, verb = ("green", "pass") if all(marks) else ("red", "fail")
    words = f"all {len(marks)} {verb}" if len(marks) > 1 else plural(verb)
    badge = f":{colour}-badge[{words}]"
    score = item[f"score {model}"]
    return badge if score == all(marks) else f"{badge} :gray[{plain(f'{score:.3g}')}]"


def _marked(attempts: Sequence[Sequence[Attempt]], model: int) -> _Marked:
    """Return a model's words against the baseline's, or for that against the candidate's."""
    other = model if len(attempts) == 1 else int(model == 0)
    own, theirs = (
        _WORD.findall(attempts[at][0].answer)[:_MOST_WORDS] if attempts[at] else []
        for at in (model, other)
    )
    differs = [bool(theirs)] * len(own)
    for change, start, end, _, _ in Indel.opcodes(own, theirs).as_list():
        if change == "equal":
            differs[start:end] = [False] * (end - start)
    return list(zip(own, differs, strict=True))


def _as_markdown(words: _Marked) -> str:
    """Return words as Markdown that shows them as typed, with those that differ marked."""
    parts = []
    for (is_space, differs), run in groupby(words, lambda each: (not each[0].strip(), each[1])):
        texts = [word[:_LONGEST_WORD] for word, _ in run]
        if is_space:
            spaces = "".join(texts).expandtabs(4).replace(" ", "\N{NO-BREAK SPACE}")
            parts.append(spaces.replace("\n", "  \n"))
        else:
            text = plain(" ".join(texts))
            parts.append(f":orange-background[**{text}**] " if differs else f"{text} ")
    return "".join(parts).strip()


def _show_answer(words: _Marked, answer: str) -> None:
    """Draw an answer. All but the start of a long one is folded."""
    st.markdown(_as_markdown(words[:_WORDS_UNFOLDED]) or ":gray[The file has no answer here.]")
    if rest := words[_WORDS_UNFOLDED:]:
        more = len(answer.split()) - sum(bool(w.strip()) for w, _ in words[:_WORDS_UNFOLDED])
        st.expander(counted(more, "more word")).markdown(_as_markdown(rest))
    if len(words) == _MOST_WORDS or any(len(word) > _LONGEST_WORD for word, _ in words):
        st.expander("The whole answer, with no diff").text(answer[:_MOST_CHARACTERS])


def _show_text(title: str, text: str) -> None:
    """Draw a text under a title, folded if it is long, unless it is empty."""
    if len(text) > _UNFOLDED_CHARACTERS or text.count("\n") >= _UNFOLDED_LINES:
        st.expander(plain(f"{title}: {shortened(text, 80)}")).text(text[:_MOST_CHARACTERS])
    elif text:
        st.caption(plain(title))
        st.text(text)


def _show_prompt(turns: Sequence[tuple[str, str]], *, expanded: bool) -> None:
    if not turns:
        return
    title = "Prompt" if len(turns) == 1 else f"Conversation of {len(turns):,} messages"
    with st.expander(title, expanded=expanded):
        for role, text in turns:
            if role:
                st.caption(plain(role.capitalize()))
            st.text(text.strip("\n")[:_MOST_CHARACTERS])


def _figures(attempt: Attempt) -> str:
    return " · ".join(f"{metric.key} {value:,.6g}" for metric, value in attempt.figures.items())


def _show_other_repeats(attempts: Sequence[Attempt]) -> None:
    if not attempts:
        return
    with st.expander(counted(len(attempts), "other repeat")):
        for each in attempts[:_MOST_REPEATS]:
            outcome = {True: "Passes", False: "Fails", None: "No score"}[each.passed]
            st.caption(plain(" · ".join(filter(None, [outcome, _figures(each)]))))
            st.text("\n\n".join(filter(None, [each.answer, each.reason]))[:_MOST_CHARACTERS])
