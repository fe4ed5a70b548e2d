"""The Slices screen: slices, discovery, a map, gaps, time, a heat map and coverage."""

from slicewise.pages.views.slices.coverage import show_coverage
from slicewise.pages.views.slices.discovery import show_discovery
from slicewise.pages.views.slices.gaps import show_gaps
from slicewise.pages.views.slices.heat_map import show_heat_map
from slicewise.pages.views.slices.over_time import show_over_time
from slicewise.pages.views.slices.sample_map import show_map
from slicewise.pages.views.slices.slice_list import show_slices
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.selection_bar import choose_runs, choose_side
from slicewise.pages.widgets.session import current_workspace
from slicewise.pages.widgets.text import heading

heading("Slices", "Where did it get worse, and where is a model weak? The worst come first.")
selection = choose_runs(current_workspace())
run = choose_side(selection) if selection.baseline else selection.candidate
result = selection.evaluation(run) if run else selection.comparison()
colours = {selection.name(run): selection.colour(run)} if run else selection.colours

slices, discover, sample_map, gaps, over_time, heat_map, coverage = choices.tabs(
    ["Slices", "Discover", "Map", "Gaps", "Over time", "Heat map", "Coverage"]
)
if slices.open:
    with slices:
        show_slices(selection, run)
if discover.open:
    with discover:
        show_discovery(selection, result, run)
if sample_map.open:
    with sample_map:
        show_map(selection, result)
if gaps.open:
    with gaps:
        show_gaps(selection, result, colours)
if over_time.open:
    with over_time:
        show_over_time(result, colours)
if heat_map.open:
    with heat_map:
        show_heat_map(selection, result)
if coverage.open:
    with coverage:
        show_coverage(selection, result)
