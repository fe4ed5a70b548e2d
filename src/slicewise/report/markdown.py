"""The report as Markdown, for a comment on a pull request."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from slicewise.core.analysis.breakdown.gaps import Gaps
from slicewise.core.analysis.breakdown.wording import (
    caveats_in_words,
    gaps_in_words,
    groups_as_text,
)
from slicewise.core.analysis.comparison import Comparison, search_in_words
from slicewise.core.analysis.ranking.ranking import Ranking
from slicewise.core.analysis.ranking.wording import ranking_headline, verdicts_in_words
from slicewise.core.analysis.scoring.weighting import samples_in_words
from slicewise.core.analysis.scoring.wording import threshold_text, verdict_headline
from slicewise.core.analysis.slices.discovery import Discovery
from slicewise.core.tasks import task_for
from slicewise.report import judge_tables, ranking_text, tables

_MARKS = {"pass": "✅", "fail": "❌", "undecided": "⚠️"}
_MOST_ROWS, _MOST_LISTED, _MODELS_ACROSS = 20, 10, 6
_MOST_CHARACTERS = 60_000  # GitHub refuses a comment of over 65,536
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)]")
# Mentions, links and emoji are found after escapes are undone, so a word joiner parts them.
_INSIDE_SHORTHAND = re.compile(r"(?<=[@#:])(?=[^\s])|(?<=www)(?=\.)", re.IGNORECASE)


def as_markdown(
    comparisons: Mapping[Comparison, Discovery | None], subtitle: str, gaps: Sequence[Gaps]
) -> str:
    """Return a summary of each comparison, and of some further gaps, cut to fit a comment."""
    blocks = [block for each in comparisons.items() for block in _blocks(*each, subtitle)]
    ruled = [own for each in comparisons for own in each.ruled_gaps]
    return _fitted([*blocks, *_gap_blocks([each for each in gaps if each not in ruled])])


def rankings_as_markdown(rankings: Sequence[Ranking], subtitle: str) -> str:
    """Return a summary of each ranking, cut to fit a GitHub comment."""
    return _fitted(block for each in rankings for block in _ranking_blocks(each, subtitle))


def _fitted(blocks: Iterable[str]) -> str:
    text = ""
    for block in blocks:
        if len(text) + len(block) > _MOST_CHARACTERS:
            return f"{text}The rest is left out for length.\n"
        text += f"{block}\n\n"
    return text[:-1]


def _blocks(comparison: Comparison, found: Discovery | None, subtitle: str) -> Iterator[str]:
    verdict, task = comparison.verdict, task_for(comparison.configuration)
    models = comparison.baseline, comparison.candidate
    old, new = (tables.line(each.model, tables.LONGEST_NAME) for each in models)
    headline = verdict_headline(verdict.outcome, old, new, task)
    yield f"## {_MARKS[verdict.outcome]} {_text(headline)}"
    yield _text(verdict.reason)
    warnings = [note for note in comparison.notes if note.is_warning]
    waivers = tables.exceptions(comparison.checks)
    yield from (f"> {_text(note)}" for note in [*warnings[:_MOST_LISTED], *waivers[:_MOST_LISTED]])
    facts = [
        str(comparison.configuration),
        samples_in_words(comparison.samples, comparison.weighting),
        *(f"threshold of {m.model}: {threshold_text(m.threshold)}" for m in models if m.threshold),
    ]
    if subtitle:
        facts.insert(0, subtitle)
    flips = tables.flips_sentence(comparison)
    yield _text(f"{flips} Scored on: {'; '.join(facts)}.")
    blocking = comparison.blocking
    if len(blocking) > 1:
        yield "### What blocks a pass"
        yield _table(tables.checks_table(blocking, _MOST_LISTED))
    if comparison.judge:
        yield "### Can the judge be trusted?"
        yield _text(comparison.judge.summary)
        yield _table(judge_tables.agreement_table(comparison))
    if found:
        yield "### Discovered regressions"
        yield _text(search_in_words(comparison, found))
        if found.findings:
            # No sample is quoted, since this summary is posted where the data may not be seen.
            lines = (f"{each.sentence} {each.explanation.summary}" for each in found.findings)
            yield "\n".join(f"- {_text(each.strip())}" for each in lines)
    yield from _gap_blocks(comparison.ruled_gaps)
    if len(comparison.slices):
        yield f"### {comparison.primary.label} by slice"
        yield _table(tables.slices_table(comparison, _MOST_ROWS))
    metrics = _table(tables.metrics_table(comparison, 2 * _MOST_ROWS))
    yield f"<details><summary>Every metric</summary>\n\n{metrics}\n\n</details>"


def _gap_blocks(every: Sequence[Gaps]) -> Iterator[str]:
    if every:
        yield "### Gaps between groups"
    for gaps in every:
        yield _text(gaps_in_words(gaps))
        yield _table(tables.table_of_text(groups_as_text(gaps), _MOST_ROWS))
        yield from filter(None, [_text(caveats_in_words(gaps))])


def _ranking_blocks(ranking: Ranking, subtitle: str) -> Iterator[str]:
    yield f"## {_text(ranking_headline(ranking))}"
    facts = [subtitle, str(ranking.configuration), f"{ranking.samples:,} samples"]
    yield _text(f"Scored on: {'; '.join(filter(None, facts))}.")
    warnings = [note for note in ranking.notes if note.is_warning]
    yield from (f"> {_text(note)}" for note in warnings[:_MOST_LISTED])
    yield _table(ranking_text.standings_table(ranking, _MOST_ROWS))
    if verdicts := list(ranking.verdicts.items()):
        yield f"### {_text(verdicts_in_words(ranking))}"
        yield "\n".join(
            f"- {_MARKS[verdict.outcome]} **{_text(name)}**: {_text(verdict.reason)}"
            for name, verdict in verdicts[:_MOST_ROWS]
        )
    yield from map(_table, ranking_text.matrix_tables(ranking, _MODELS_ACROSS, _MOST_ROWS))
    if verdicts and ranking.slice_names:
        yield ranking_text.LEGEND


def _text(text: str) -> str:
    r"""Escape text, so that GitHub reads no markup, mention, link or emoji in it.

    >>> print(_text("time_of_day = *night* | <b>"))
    time_of_day = \*night\* \| \<b\>
    """
    parted = _INSIDE_SHORTHAND.sub("\N{WORD JOINER}", tables.sentence(text).strip())
    return _MARKUP.sub(r"\\\g<0>", parted)


def _table(table: tables.Table) -> str:
    rule = [":--" if at < table.words else "--:" for at in range(len(table.headers))]
    rows = [[*map(_text, row[: table.words]), *row[table.words :]] for row in table.rows]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (map(_text, table.headers), rule, *rows))
    if table.left_out:
        lines += f"\n\nAnd {table.left_out:,} more."
    return lines
