"""Finding a gallery's items for points of the map, and for labels that are likely wrong.

Each function returns some of the items, with a `remark` for their cards.
"""

import numpy as np
import pandas as pd

from slicewise.core.analysis.gallery.items import Gallery
from slicewise.core.analysis.labels.wrong_labels import WrongLabels
from slicewise.core.phrases import shortened

_KEYS = ["sample", "object", "detection"]
_LONGEST = 40


def items_at(items: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """Return the items that lie at some rows of a `SampleMap`'s tables.

    Rows that have a `distance` give their order to the items.
    """
    places = points.index.get_indexer(pd.Index(items["object" if "object" in points else "sample"]))
    items, places = items[places >= 0], places[places >= 0]
    remarks = items["kind"].astype("str")
    if "distance" not in points:
        return items.assign(remark=remarks)
    figure = "similarity" if "similarity" in points else "distance"
    remarks += [f" · {figure} {value:.2f}" for value in points[figure].to_numpy()[places]]
    return items.assign(remark=remarks).iloc[np.argsort(places, kind="stable")]


def contradicted_items(gallery: Gallery, found: WrongLabels) -> pd.DataFrame:
    """Return the items whose labels the models contradict, the likeliest first."""
    rows = found.contradicted
    remarks = [f"Suggested: {shortened(answer, _LONGEST)}" for answer in rows["answer"]]
    return _items_of(gallery, rows[_KEYS].assign(remark=remarks))


def duplicated_items(gallery: Gallery, found: WrongLabels) -> pd.DataFrame:
    """Return the items of the duplicates with different labels, each followed by its twin's."""
    rows, ids = found.duplicated, gallery.dataset.ids
    twins = rows.assign(sample=rows["twin"], object=rows["twin object"], twin=rows["sample"])
    both = pd.concat([rows, twins]).sort_index(kind="stable").drop_duplicates(_KEYS)
    remarks = [f"Duplicate of {shortened(ids[at], _LONGEST)}" for at in both["twin"]]
    both = both[_KEYS].assign(remark=remarks)
    if gallery.has_objects and (both["object"] < 0).all():  # whole samples, by their first item
        firsts = gallery.items[gallery.items["sample"].isin(both["sample"])][_KEYS]
        both = both[["sample", "remark"]].merge(firsts.drop_duplicates("sample"), on="sample")
    return _items_of(gallery, both)


def _items_of(gallery: Gallery, rows: pd.DataFrame) -> pd.DataFrame:
    items = gallery.unsorted[gallery.unsorted["sample"].isin(rows["sample"])]
    items = items[items["owner"].isin([-1, gallery.lineup.candidate])]
    found = rows.merge(items.reset_index(names="(item)"), on=_KEYS)
    return found.set_index("(item)").rename_axis(None)
