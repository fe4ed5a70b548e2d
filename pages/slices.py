"""The Slices screen: results by slice, slice discovery, a heat map and domain coverage."""

from slicewise.pages.views.slices.coverage import show_coverage
from slicewise.pages.views.slices.discovery import show_discovery
from slicewise.pages.views.slices.heat_map import show_heat_map
from slicewise.pages.views.slices.slice_list import show_slices
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection import choose_runs, choose_side
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading

heading("Slices", "Where did it get worse, and where is a model weak? The worst come first.")
selection = choose_runs(current_workspace())
run = choose_side(selection) if selection.baseline else selection.candidate
result = selection.evaluation(run) if run else selection.comparison()

slices, discover, heat_map, coverage = choices.tabs(["Slices", "Discover", "Heat map", "Coverage"])
if slices.open:
    with slices:
        show_slices(selection, run)
if discover.open:
    with discover:
        show_discovery(selection, result)
if heat_map.open:
    with heat_map:
        show_heat_map(selection, result)
if coverage.open:
    with coverage:
        show_coverage(selection, result)
