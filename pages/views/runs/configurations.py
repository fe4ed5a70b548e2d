"""The form for the configurations, or task options, with which a run is judged."""

import streamlit as st

from slicewise.core.model.configuration import Configuration, parse_configuration
from slicewise.core.tasks import settled, task_named
from slicewise.core.tasks.base import Task

_MOST = 8


def choose_configurations(task: Task, key: str) -> list[Configuration]:
    """Draw a row of options for each configuration, and return the configurations.

    Args:
        task: The dataset's task. If it has no options, nothing is drawn and the list is empty.
        key: A prefix for the widgets' keys.

    Raises:
        SlicewiseError: If a typed option is invalid.
    """
    if not task.options:
        return []
    rows: list[int] = st.session_state.setdefault(f"{key}-rows", [0])
    with st.expander("Advanced"):
        st.caption(
            "A run is judged in each of these configurations. Empty fields take the usual value."
        )
        typed = [_row(task, f"{key}-{number}", rows, number) for number in list(rows)]
        st.button(
            "Add a configuration",
            icon=":material/add:",
            on_click=rows.append,
            args=(max(rows) + 1,),
            disabled=len(rows) >= _MOST,
        )
    return [settled(parse_configuration(each), task.name) for each in typed]


def _row(own: Task, key: str, rows: list[int], number: int) -> dict[str, str]:
    """Draw one configuration's fields, and return what is typed in them, by option name."""
    place = rows.index(number) + 1
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = [own.name, *own.also_judged_as]
        typed = {"task": st.selectbox(f"Task {place}", names, key=f"{key}-task", width=170)}
        task = task_named(typed["task"])
        for option in task.options:
            typed[option.name] = st.text_input(
                f"{option.label} {place}",
                key=f"{key}-{option.name}",
                help=option.help,
                placeholder=option.typed_default,
            )
        st.button(
            "",
            icon=":material/close:",
            key=f"{key}-remove",
            help="Remove this configuration",
            type="tertiary",
            disabled=len(rows) == 1,
            on_click=rows.remove,
            args=(number,),
        )
    return typed
