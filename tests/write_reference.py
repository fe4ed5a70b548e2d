"""Rewrite docs/reference/ from the docstrings: `make docs`, or `python tests/write_reference.py`.

`tests/support/reference/contents.py` says what the pages hold.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("support")))

from reference.pages import pages

FOLDER = Path(__file__).parents[1] / "docs" / "reference"


def main():
    written = pages()
    FOLDER.mkdir(exist_ok=True)
    for old in FOLDER.glob("*.md"):
        old.unlink()
    for name, text in written.items():
        (FOLDER / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
