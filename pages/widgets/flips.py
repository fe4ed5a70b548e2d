"""Views of the units that are broken (negative flips) and fixed (positive flips)."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.scope import On
from slicewise.core.analysis.scoring.wording import flips_in_words
from slicewise.core.model.conditions import from_key, key_of
from slicewise.core.model.data import BOX_COLUMNS
from slicewise.core.parallel import shared_cache
from slicewise.core.tasks.base import Task
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.navigation import samples_button
from slicewise.pages.widgets.selection import Selection
from slicewise.pages.widgets.slice_choice import a_slice
from slicewise.pages.widgets.tables import decimal_column, show_table
from slicewise.pages.widgets.text import plain


def show_flips(selection: Selection, comparison: Comparison) -> None:
    """Draw the table of passes and fails with its test, and then list the flipped units."""
    _show_counts(comparison, selection.task)
    on = a_slice(selection)
    show_flipped_units(comparison, on, choices.slice_in_url())


def _show_counts(comparison: Comparison, task: Task) -> None:
    flips = comparison.flips
    table = pd.DataFrame(
        {
            f"{task.units.capitalize()}": ["Baseline passes", "Baseline fails"],
            "Candidate passes": [flips.both_pass, flips.fixed],
            "Candidate fails": [flips.broken, flips.both_fail],
        }
    )
    shown = table.assign(
        **{
            "Candidate passes": [f"{flips.both_pass:,}", f"{flips.fixed:,} fixed"],
            "Candidate fails": [f"{flips.broken:,} broken", f"{flips.both_fail:,}"],
        }
    )
    left, right = st.columns(2)
    with left:
        show_table(table, "flips", shown=shown)
    right.markdown(plain(flips_in_words(flips, task.unit, exact=comparison.rules.exact)))
    right.caption(
        f"{task.pass_rule} The test is McNemar's exact test; where {task.units} fail together, "
        "it flips the signs of whole groups."
    )


@shared_cache(2)
def _flipped(comparison: Comparison, key: str | bytes | None) -> dict[str, pd.DataFrame]:
    """Return each list of flips by its title. `key` is a slice's name or an encoded condition."""
    on = from_key(key) if isinstance(key, bytes) else key
    lists = {
        "Broken": comparison.broken(on),
        "Fixed": comparison.fixed(on),
        "Flaky": comparison.flaky(on),
        "New false alarms": comparison.new_false_alarms(on),
        "Removed false alarms": comparison.removed_false_alarms(on),
    }
    return {name: table for name, table in lists.items() if table is not None}


def show_flipped_units(comparison: Comparison, on: On, link_to: Mapping[str, Any]) -> None:
    """List the broken or fixed units, or the new or removed false alarms, on a slice.

    Args:
        comparison: The comparison.
        on: The slice.
        link_to: The arguments of `samples_button` that name that slice.
    """
    tables = _flipped(comparison, on if on is None or isinstance(on, str) else key_of(on))
    kinds = {choices.url_name(kind): kind for kind in tables}
    labels = {name: f"{kind} ({len(tables[kind]):,})" for name, kind in kinds.items()}
    with st.container(horizontal=True, vertical_alignment="center"):
        name = choices.segments("List", "show", labels, "broken")
        units = tables[kinds[name]]
        samples_button(f"See them one by one ({len(units):,})", primary=True, show=name, **link_to)
    show_units(units, name)


def show_units(units: pd.DataFrame, name: str) -> None:
    """Draw a table of units, which downloads as `name`.csv, or say that there are none."""
    if units.empty:
        st.caption("There are none.")
        return
    scores = [column for column in units if str(column).endswith(("score", "confidence"))]
    numeric = units[scores].select_dtypes("float").columns
    # What the models answered matters more than where the box is, and the window may be narrow.
    boxes_last = sorted(units.columns, key=lambda column: column in BOX_COLUMNS)
    shown = units[boxes_last].dropna(axis=1, how="all")
    show_table(units, name, shown=shown, columns=dict.fromkeys(numeric, decimal_column(digits=3)))
