"""Choosing a dataset's sample weights in the import check."""

from dataclasses import replace

import streamlit as st

from slicewise.core.intake.check import ImportCheck
from slicewise.core.intake.weight_column import WEIGHT, UnsettledWeights
from slicewise.core.messages import ROLE_LABELS
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.upload import Upload
from slicewise.pages.widgets.text import plain

_HELP = (
    "A column that says how much each sample counts, such as the inverse of its chance of being "
    "sampled. Every metric, interval and verdict on this dataset is then weighted by it."
)


class WeightChoice:
    """The choice of weights for one set of files. It is made once, and holds for all of them.

    Args:
        key: A key that changes with the files that the dataset is read from.
    """

    def __init__(self, key: str) -> None:
        self._key = key

    def applied_to(self, upload: Upload) -> Upload:
        """Return an upload that states the choice, if one has been made."""
        if (chosen := st.session_state.get(self._key)) is None:
            return upload
        return replace(upload, columns={**upload.columns, WEIGHT: chosen})

    def show(self, check: ImportCheck) -> None:
        """Draw the selectbox, if the dataset has any column that could be its weights."""
        chosen = st.session_state.get(self._key)
        if not check.weight_choices and not chosen:
            return
        if check.imported is not None:
            chosen = check.imported.dataset.weight_column or ""
        widget = f"{self._key}-box"
        st.session_state[widget] = chosen
        st.selectbox(
            ROLE_LABELS[WEIGHT],
            list(dict.fromkeys(["", *check.weight_choices, chosen or ""])),
            index=None,
            format_func=lambda name: name or "(none)",
            placeholder="Choose",
            help=_HELP,
            key=widget,
            on_change=lambda: self._choose(st.session_state[widget]),
            width=220,
        )

    def ask(self, question: UnsettledWeights) -> None:
        """Ask whether a column that is named like weights holds them."""
        column = quoted(question.column)
        with st.container(border=True):
            st.markdown(
                f":material/help: **Does the column {plain(column)} hold sample weights?**  \n"
                "If it does, every metric and the verdict are weighted by it. If it only describes "
                "the samples, as a parcel's weight does, you can slice by it."
            )
            with st.container(horizontal=True):
                st.button(
                    plain(f"Yes, weight by {column}"),
                    on_click=self._choose,
                    args=(question.column,),
                )
                st.button("No, it describes the samples", on_click=self._choose, args=("",))

    def _choose(self, column: str | None) -> None:
        st.session_state[self._key] = column
