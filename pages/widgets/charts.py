"""Drawing a chart without building it again on every click."""

from collections.abc import Callable, Mapping
from typing import Any, ParamSpec

import pandas as pd
import streamlit as st

from slicewise.core.tasks.metrics import Metric

_Arguments = ParamSpec("_Arguments")
_MOST_KEPT = 64


def show_chart(
    build: Callable[_Arguments, Any], *arguments: _Arguments.args, **options: _Arguments.kwargs
) -> None:
    """Draw the Altair chart that a function of `slicewise.charts` builds from these arguments.

    Altair takes longer to build and check a chart than the rest of a screen takes. So the last
    charts are kept, under the values of their arguments, on which alone a chart may depend.
    """
    _draw(build, f"{build.__module__}.{build.__qualname__}", arguments, options)


def _contents(table: pd.DataFrame) -> bytes:
    """Return a key for all of a table. Streamlit's own looks at a sample of a large one."""
    plain = table.copy(deep=False)
    for name, kind in table.dtypes.items():
        if pd.api.types.is_object_dtype(kind):  # pandas cannot hash every object, such as a list
            plain[name] = table[name].map(repr)
    cells = pd.util.hash_pandas_object(plain, categorize=False).to_numpy()
    return repr(list(table.dtypes.items())).encode() + cells.tobytes()


@st.cache_resource(
    max_entries=_MOST_KEPT, show_spinner=False, hash_funcs={pd.DataFrame: _contents, Metric: repr}
)
def _draw(
    _build: Callable[..., Any], name: str, arguments: tuple[Any, ...], options: Mapping[str, Any]
) -> None:
    """Draw a chart, which Streamlit replays later. `name` stands for `_build` in the key."""
    st.altair_chart(_build(*arguments, **options))
