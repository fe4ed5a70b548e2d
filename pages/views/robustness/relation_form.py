"""The form that chooses metamorphic relations for a dataset, and prepares the changed inputs."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.records import DatasetRecord
from slicewise.core.phrases import counted, quoted, upper_first
from slicewise.core.robustness.relations import built_in
from slicewise.core.robustness.relations.change_table import CHANGES, Change
from slicewise.core.robustness.relations.outputs.base import Outputs
from slicewise.core.robustness.relations.relation import Relation, steps_of
from slicewise.core.tasks import all_tasks, answering_of, task_named
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.datasets import uploaded_datasets
from slicewise.pages.widgets.navigation import stop_empty
from slicewise.pages.widgets.text import announce, plain
from slicewise.workspace import Workspace
from slicewise.workspace.robustness.plans import OtherPlanError

_MEDIA = {"image": "Images", "text": "Texts", "row": "Rows of the table"}
_TITLES = {
    "swap_terms": "Swapped terms",
    "irrelevant_column": "A column must not matter",
    "monotonic_column": "A column pushes one way",
}
_FIRST = {"image": ["horizontal_flip", "brightness", "blur"], "text": ["letter_case", "typos"]}
_EVERY = "(all samples)"
_REFUSAL = "relations-refusal"  # in the session: what was asked for, and what it would replace


def offer_choosing() -> None:
    """Draw a button that switches the Robustness screen to its step for choosing relations."""
    step = "step", "choose"
    st.button("Choose relations", "first", type="primary", on_click=choices.keep, args=step)


def choose_relations(workspace: Workspace) -> None:
    """Draw the form for a dataset's relations, and prepare the changed inputs on request.

    Raises:
        SlicewiseError: If what is typed is invalid, or the inputs cannot be prepared.
    """
    stored = {each.name: each for each in uploaded_datasets(workspace)}
    usable = {name: media for name in stored if (media := workspace.robustness.media(name))}
    if not usable:
        stop_empty(
            "No dataset has images, texts or columns to change yet. On the Data screen, give a "
            "folder of images or a table, with or without ground truth.",
            "data",
            "Go to Data",
        )
    left, middle, right = st.columns(3)
    dataset = left.selectbox("Inputs", list(usable), len(usable) - 1)
    medium = middle.selectbox("The model takes", usable[dataset], format_func=_MEDIA.__getitem__)
    tasks = [
        name
        for name, each in all_tasks().items()
        if each.answering and (medium == "image" or not each.answering.outputs.is_drawn)
    ]
    own = stored[dataset].task
    usual = min(tasks, key=lambda name: (name != own, task_named(name).files.precedence))
    task = right.selectbox("Its task", tasks, tasks.index(usual))
    offered = [key for key, change in CHANGES.items() if change.takes == medium]
    chosen = st.pills(
        "Relations", offered, selection_mode="multi", default=_FIRST.get(medium), format_func=_title
    )
    columns = workspace.robustness.columns(dataset)
    outputs = answering_of(task).outputs
    makers = [_relation(key, outputs, columns, task) for key in offered if key in chosen]
    with st.expander("Advanced"):
        cases = {case.name: case.condition for case in workspace.suites.cases(dataset)}
        cells = st.columns(4)
        case = cells[0].selectbox("Only the inputs in", [_EVERY, *cases])
        most = cells[1].number_input("At most so many", 1, value=None, placeholder="All")
        seed = cells[2].number_input("Seed", 0, 10**9, 0)
        name = cells[3].text_input("Name", placeholder=f"Robustness on {dataset}")
        column = None
        if medium == "text":
            column = st.selectbox(
                "Column of the texts", columns, None, placeholder="Guess", width=300
            )
    is_pressed = st.button("Prepare the inputs", type="primary", disabled=not makers)
    if not makers or not (is_pressed or _REFUSAL in st.session_state):
        return
    refusal = st.session_state.pop(_REFUSAL, None)
    relations = [make(seed) for make in makers]
    options: dict[str, Any] = {"task": task, "name": name.strip() or None, "on": cases.get(case)}
    options |= {"most": most, "column": column}
    prepare = partial(workspace.robustness.prepare, dataset, *relations, **options)
    # A confirmation holds only for the choices, and the stored data, that it was asked about.
    asked = [dataset, steps_of(relations), options, [each.id for each in workspace.datasets.all()]]
    if is_pressed:
        try:
            _prepare(prepare)
        except OtherPlanError as error:
            refusal = asked, error
    if refusal is not None and refusal[0] == asked:
        st.session_state[_REFUSAL] = refusal
        if _confirm_replacing(refusal[1]):
            del st.session_state[_REFUSAL]
            _prepare(partial(prepare, replace=True))


def _confirm_replacing(error: OtherPlanError) -> bool:
    """Warn of what would be replaced, and return whether the user has just confirmed it."""
    changes = "\n".join(f"- {plain(each)}" for each in error.changes)
    st.warning(
        f"{plain(f'This would replace what is prepared as {error.name}.')}\n\n{changes}\n\n"
        "To keep both, give these another name under **Advanced**.",
        icon=":material/warning:",
    )
    return st.button("Replace the relations", icon=":material/swap_horiz:")


def _prepare(prepare: Callable[[], DatasetRecord]) -> None:
    """Prepare the inputs, and move on to the step that runs a model on them."""
    with st.spinner("Reading the inputs"):
        plan = prepare()
    choices.keep("step", "run")
    choices.keep("plan", plan.name)
    announce(f"Prepared {counted(plan.samples, 'variant')}, as {plan.name}.")


def _title(key: str) -> str:
    return _TITLES.get(key) or upper_first(CHANGES[key].label)


def _relation(
    key: str, outputs: Outputs, columns: list[str], task: str
) -> Callable[[int], Relation]:
    """Draw a relation's controls, and return a function that builds it from a seed.

    What was typed is parsed only by that function, which is called once the button is pressed.
    """
    change, given = CHANGES[key], dict[str, Any]()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{_title(key)}**", width=190)
        terms = swap = None
        if key == "swap_terms":
            terms = st.text_input("Terms", placeholder="he=she, Paris=Lagos", key="terms")
        elif change.takes == "row":
            given["column"] = st.selectbox("Column", columns, key=f"column-{key}")
        elif key.endswith("flip") and getattr(outputs, "shape", None) == "keypoints":
            swap = st.text_input(
                "Keypoints that swap, from 0",
                placeholder="As named, or 1=2, 3=4",
                key=f"swap-{key}",
            )
        if key == "monotonic_column":
            ways = {"up": "may only rise", "down": "may only fall"}
            given["direction"] = st.selectbox(
                "As it rises, the output", list(ways), format_func=ways.__getitem__
            )
            if outputs.most_tolerance <= 1:
                given["label"] = st.text_input("Score of the label", "1")
        strengths = change.strength and st.text_input(
            change.strength.meaning,
            f"{change.strength.usual:g}",
            key=f"strength-{key}",
            help=f"From {change.strength.least:g} to {change.strength.most:g}. Give several, such "
            "as 1, 2, 3, to see the rate against the strength.",
        )
        st.space("stretch")
        given["tolerance"] = st.number_input(
            "Tolerance",
            0.0,
            value=None,
            format="%g",
            key=f"tolerance-{key}-{task}",
            placeholder=f"{outputs.usual_tolerance:g}",
            help=plain(f"{upper_first(outputs.tolerance_meaning)}."),
            width=150,
        )

    def make(seed: int) -> Relation:
        if terms is not None:
            given["terms"] = _pairs(terms)
        if swap:
            given["swap"] = [
                tuple(int(_numbers(n, change)[0]) for n in pair) for pair in _pairs(swap)
            ]
        if change.strength:
            given["strength"] = _numbers(strengths or "", change)
        relation: Relation = getattr(built_in, key)(**given, seed=seed)
        return relation

    return make


def _pairs(typed: str) -> list[tuple[str, ...]]:
    """Parse text such as "a=b, c=d" into pairs."""
    pairs = [tuple(map(str.strip, each.split("="))) for each in typed.split(",") if each.strip()]
    if not pairs or any(len(pair) != 2 or not all(pair) for pair in pairs):
        raise SlicewiseError(f"{quoted(typed)} is no list of pairs. Write them as a=b, c=d.")
    return pairs


def _numbers(typed: str, change: Change) -> list[float]:
    """Parse a list of numbers or percentages. `change` is named in the error."""
    try:
        return [
            float(word.rstrip("%")) / (100 if word.endswith("%") else 1)
            for word in re.findall(r"[^\s,;]+", typed)
        ]
    except ValueError:
        raise SlicewiseError(
            f"{quoted(typed)} cannot be read, under {change.label.split(' (')[0]}. Write numbers "
            "such as 0.5, 1, 2."
        ) from None
