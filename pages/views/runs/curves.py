"""The Curves tab of Runs: the ROC and precision-recall curves of several ranked models."""

from slicewise.charts.curves import MOST_MODELS
from slicewise.pages.views.runs.lineup import Shown
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.curves import show_curves


def show_ranked_curves(shown: Shown) -> None:
    """Draw a choice of models, by default the best few, and their curves."""
    models = shown.ranking.single_models
    names = {name: name for name in models}
    chosen = choices.multiselect(
        "Models", "drawn", names, list(names)[:MOST_MODELS], max_selections=2 * MOST_MODELS
    )
    show_curves({name: models[name] for name in chosen}, shown.colours)
