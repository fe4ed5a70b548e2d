"""The ROC, precision-recall and cost curves in a report."""

from collections.abc import Mapping
from itertools import islice

from slicewise.charts.curves import MOST_MODELS, cost_curves, curve_charts
from slicewise.core.analysis.curves import curves_of
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.report.figures import chart_image


def curve_images(
    models: Mapping[str, Evaluation], colours: Mapping[str, str]
) -> list[tuple[str, str]]:
    """Return the title and the image of each chart of the first few models. There may be none."""
    if (curves := curves_of(dict(islice(models.items(), MOST_MODELS)))) is None:
        return []
    charts = curve_charts(curves, colours)
    if costs := cost_curves(curves, colours):
        charts["Expected cost"] = costs
    return [(title, chart_image(chart, 400, 320)) for title, chart in charts.items()]
