"""Writes the reference's pages as Markdown."""

import re
import textwrap
from functools import cache

from reference.contents import NAMED_TYPES, PAGES
from reference.reading import read

_NOTICE = "<!-- Made from the docstrings by `make docs`. Edit those, and not this page. -->"
_PROSE_WIDTH, _CODE_WIDTH = 120, 96
_GLUE = "\0"


@cache
def items_by_page():
    return {page.file: [item for entry in page.entries for item in read(entry)] for page in PAGES}


def pages():
    """Return the text of each page, by its file's name."""
    written = {f"{page.file}.md": _page(page) for page in PAGES} | {"README.md": _index()}
    return {name: "\n\n".join([_NOTICE, *blocks]) + "\n" for name, blocks in written.items()}


def anchor(heading):
    """Return what GitHub makes of a heading for a link to it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _index():
    rows = [f"| [{page.title}]({page.file}.md) | {page.summary} |" for page in PAGES]
    return [
        "# Python reference",
        _wrapped(
            "These pages list the public API, and anything that they leave out is internal. For "
            "examples, start with [Python](../python.md), [In a notebook](../notebook.md) or "
            "[Testing from Python](../sdk.md). Any call raises `SlicewiseError` for a fault that "
            "you can mend, and the message says how. Settings, conditions, rules, samples and "
            "annotations keep each of their arguments as an attribute."
        ),
        "\n".join(["| Page | What it is for |", "| --- | --- |", *rows]),
        "## Types in the signatures",
        "\n".join(_bullet(f"`{name}`", text) for name, text in NAMED_TYPES.items()),
    ]


def _page(page):
    items = items_by_page()[page.file]
    blocks = [f"# {page.title}", "[Python reference](README.md)", _wrapped(page.introduction)]
    if len(items) > 1:
        rows = [f"| {_link(each.name, each)} | {_cell(each.summary)} |" for each in items]
        blocks.append("\n".join(["| Name | What it is |", "| --- | --- |", *rows]))
    return blocks + [block for item in items for block in _section(item, page.file, depth=2)]


def _section(item, page, depth):
    yield f"{'#' * depth} {item.name}"
    if item.arguments is not None:
        yield f"```python\n{_signature(item)}\n```"
    for paragraph in item.text.split("\n\n"):
        yield f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else _wrapped(paragraph)
    if explained := [each for each in item.arguments or () if each.text]:
        yield "**Arguments**"
        yield "\n".join(_bullet(f"`{each.name}`", each.text) for each in explained)
    returned = _type(item.return_type, page)
    if item.returns:
        yield _wrapped(f"**Returns** {returned}: {item.returns}")
    elif returned.startswith("["):  # the signature has the type already, but cannot link to it
        yield _wrapped(f"**Returns** {returned}.")
    for error, when in item.raises:
        yield _wrapped(f"**Raises** `{error}`: {when}")
    if item.attributes:
        yield "**Attributes**"
        yield "\n".join(_bullet(_label(each, page), each.text) for each in item.attributes)
    if len(item.children) > 3:
        links = (_link(each.name.removeprefix(f"{item.name}."), each) for each in item.children)
        yield _wrapped(f"**Contents:** {', '.join(links)}")
    for child in item.children:
        yield from _section(child, page, depth + 1)


def _signature(item):
    parts = []
    for each in item.arguments:
        if each.is_keyword_only and not any(part.startswith("*") for part in parts):
            parts.append("*")
        parts.append(f"{each.name}: {each.type}" + (f" = {each.default}" if each.default else ""))
    returned = f" -> {item.return_type}" if item.return_type else ""
    if len(line := f"{item.name}({', '.join(parts)}){returned}") <= _CODE_WIDTH:
        return line
    return "\n".join([f"{item.name}(", *(f"    {part}," for part in parts), f"){returned}"])


def _label(attribute, page):
    return f"`{attribute.name}`" + (f" ({_type(attribute.type, page)})" if attribute.type else "")


def _type(annotation, page):
    """Return a type as code, linked to the first class in it that has a section."""
    for name in re.findall(r"\b[A-Z]\w+", annotation):
        found = _sections_by_class().get(name, [])
        if found := [each for each in found if each[0] == page] or found:
            file, item = found[0]
            shown = item.name if item.name.startswith("workspace.") else annotation
            address = f"{'' if file == page else f'{file}.md'}#{anchor(item.name)}"
            return f"[`{shown}`]({address})".replace(" ", _GLUE)
    return f"`{annotation}`".replace(" ", _GLUE)


@cache
def _sections_by_class():
    sections = {}
    for file, items in items_by_page().items():
        for item in (each for top in items for each in top.with_descendants()):
            sections.setdefault(item.path.rpartition(".")[2], []).append((file, item))
    return sections


def _link(label, item):
    return f"[`{label}`](#{anchor(item.name)})"


def _cell(text):
    return text.replace("|", r"\|")


def _bullet(label, text):
    return _wrapped(f"-{_GLUE}{label}: {text}", indent="  ")


def _wrapped(text, indent=""):
    # At the start of a line, Markdown would take "1." or "-" for the start of a list.
    line = re.sub(r" (?=(\d+[.)]|[-+*>#])( |$))", _GLUE, " ".join(text.split()))
    options = {"break_long_words": False, "break_on_hyphens": False, "subsequent_indent": indent}
    return textwrap.fill(line, _PROSE_WIDTH, **options).replace(_GLUE, " ")
