"""Options that are given twice, and --version."""

from importlib.metadata import version

import pytest

from in_process import command


@pytest.mark.parametrize(
    "option", ["--rules", "--metadata", "--images", "--embeddings", "--group-by"]
)
def test_a_second_value_is_refused_where_the_first_would_be_dropped(option):
    code, printed = command("compare", "old.csv", "new.csv", option, "one", option, "two")
    assert code == 2 and f"{option} takes one value, but was given one and two." in printed


def test_the_version_is_printed():
    assert command("--version") == (0, f"slicewise {version('slicewise')}\n")
