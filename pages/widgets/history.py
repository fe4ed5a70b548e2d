"""The views of the History screen: metrics over runs, the milestone and the decisions."""

import json

import pandas as pd
import streamlit as st

from slicewise.charts.history import over_runs
from slicewise.charts.style import model_colour
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.wording import DECIDED, signed_text, value_text
from slicewise.core.analysis.verdict.limits import ECE
from slicewise.core.model.records import DecisionRecord, SuiteRecord
from slicewise.core.tasks import task_for
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.widgets import choices, tables
from slicewise.pages.widgets.batch_choice import show_commits
from slicewise.pages.widgets.charts import show_chart
from slicewise.pages.widgets.decisions import decision_in_words, download
from slicewise.pages.widgets.navigation import link
from slicewise.pages.widgets.text import announce, errors_shown, plain
from slicewise.report.decision import metric_of, overrides_in_words
from slicewise.workspace import Workspace
from slicewise.workspace.releases.history import left_out_in_words

_MOST_RUNS_ACROSS = 8
_PIXELS_A_LETTER, _WIDEST_NAME = 7, 280


def show_drift(drift: Comparison | None, *, quietly: bool = False) -> None:
    """Draw the verdict on a model against the pinned milestone.

    Args:
        drift: The comparison with the milestone. If None, nothing is drawn.
        quietly: Whether to draw the verdict only if it is a fail.
    """
    if drift is None:
        return
    with st.spinner("Holding it against the milestone"):
        verdict = drift.verdict
    if verdict.outcome == "fail" or not quietly:
        alert, verb = {
            "fail": (st.error, "fails"),
            "undecided": (st.warning, "is undecided"),
            "pass": (st.success, "passes"),
        }[verdict.outcome]
        old, new = plain(drift.baseline.model), plain(drift.candidate.model)
        alert(
            f"**Against the milestone {old}, {new} {verb}.** {plain(verdict.reason)}",
            icon=":material/flag:",
        )


def show_trend(workspace: Workspace, suite: SuiteRecord) -> None:
    """Draw a metric over the runs on a suite, as a chart for one slice and a table of all."""
    runs = [run for run in workspace.runs.all() if run.dataset == suite.dataset]
    last = ([run for run in runs if run.suite_id == suite.id] or runs)[-1]
    task = task_for(last.configuration)
    primary = workspace.suites.primary_metric(suite.dataset, suite, last.configuration)
    others = (m for m in task.metrics_beside(primary) if last.metrics.get(m.key) is not None)
    metrics = [primary, *others]
    if workspace.evaluate(last).calibration() is not None:
        metrics.append(ECE)
    left, middle, right = st.columns([2, 2, 1.2], vertical_alignment="bottom")
    with left:
        labels = {m.key: m.label for m in metrics}
        key = choices.select("Metric", "metric", labels, choices.primary_among(labels, primary.key))
    with st.spinner("Scoring every run on this suite"):
        table = workspace.history.table(suite, key)
        left_out = workspace.history.left_out(suite, key)
    if table.empty:
        st.info("No run can be scored on this suite. Run a model on it.")
        _show_left_out(left_out)
        link("runs", "Go to Runs")
        return
    metric, firsts = next(m for m in metrics if m.key == key), table.drop_duplicates("run")
    repeated = firsts["model"].duplicated(keep=False)
    with_run = firsts["model"] + " (run " + firsts["run"].astype(str) + ")"
    names = dict(zip(firsts["run"], firsts["model"].mask(repeated, with_run), strict=True))
    table = table.assign(name=table["run"].map(names))
    with middle:
        slices = {name: name for name in table["slice"]}
        name = choices.select("Slice", "slice", slices, next(iter(slices)))
    with right:
        _offer_milestone(workspace, suite.dataset, names)
    ids = {model.name: model.id for model in workspace.models.all(archived=True)}
    colours = {
        names[run]: model_colour(ids[model])
        for run, model in zip(firsts["run"], firsts["model"], strict=True)
    }
    show_chart(over_runs, table[table["slice"] == name], metric, colours)
    _show_every_slice(table, metric)
    _show_left_out(left_out)
    show_commits(workspace, suite.dataset)


def _show_left_out(left_out: pd.DataFrame) -> None:
    """Say which runs of the dataset are not in the history, and why."""
    if lines := left_out_in_words(left_out.to_dict("records")):
        st.caption(plain("\n".join(lines)))


def _show_every_slice(table: pd.DataFrame, metric: Metric) -> None:
    runs = table.drop_duplicates("run")
    shown = pd.DataFrame({"Slice": table["slice"].unique()})
    # Left to itself, a pinned column is only as wide as the names in its first few rows.
    width = min(_PIXELS_A_LETTER * (int(shown["Slice"].str.len().max()) + 3), _WIDEST_NAME)
    columns = {"Slice": st.column_config.TextColumn(pinned=True, width=width)}
    for run in runs.tail(_MOST_RUNS_ACROSS).to_dict("records"):
        rows = table[table["run"] == run["run"]].set_index("slice").reindex(shown["Slice"])
        shown[key := f"run {run['run']}"] = [value_text(each, metric) for each in rows["value"]]
        title = f"{run['name']} · {run['role']}" if run["role"] else run["name"]
        columns[key] = tables.figure_column(title)
    for role in ("production", "milestone"):
        if table[f"against_{role}"].notna().any() and role not in runs["role"].iloc[-1]:
            shown[role] = [signed_text(each, metric) for each in rows[f"against_{role}"]]
            columns[role] = tables.figure_column(
                f"Newest against {role}", "In points for a percentage"
            )
    tables.show_table(table.drop(columns="name"), "history", shown=shown, columns=columns)
    partial = runs["name"][runs["missing"] > 0].tolist()
    caption = "Every run is scored on this version of the suite and the newest ground truth."
    if len(runs) > _MOST_RUNS_ACROSS:
        caption += f" The table has the newest {_MOST_RUNS_ACROSS} runs, and the download has all."
    if partial:
        caption += plain(
            f" {', '.join(partial[:3])}: some inferences are missing, so the figures are of "
            "fewer samples."
        )
    st.caption(caption)


def _offer_milestone(workspace: Workspace, dataset: str, names: dict[int, str]) -> None:
    pinned = workspace.history.milestones(dataset)
    with (
        st.popover(
            "Milestone",
            icon=":material/flag:",
            width="stretch",
            key=f"pinning-{[m.run.id for m in pinned]}",
        ),
        errors_shown(),
    ):
        st.caption(
            "Later models are held against it, so that small losses cannot pile up unseen.",
            width=340,
        )
        run = st.selectbox("Run to pin", list(names), format_func=names.__getitem__, width=340)
        if st.button("Pin as the milestone", type="primary"):
            announce(f"Pinned {workspace.history.pin(run).name} as the milestone.")
        if pinned and st.button(plain(f"Unpin {pinned[-1].name}"), type="tertiary"):
            workspace.history.unpin(dataset, pinned[-1].name)
            announce(f"Unpinned {pinned[-1].name}.")


def show_decisions(workspace: Workspace, dataset: str) -> None:
    """Draw a table of a dataset's decisions, newest first, and the record of a chosen one."""
    decisions = {str(each.id): each for each in workspace.decisions.all(dataset)[::-1]}
    if not decisions:
        st.info("No decision is on record yet. Approve, reject or waive a candidate under Compare.")
        link("compare", "Go to Compare")
        return
    rows = [
        (
            d.id,
            d.created_at,
            d.made_by,
            d.candidate.model,
            DECIDED[d.action],
            d.verdict,
            d.baseline and d.baseline.model,
            f"{d.candidate.suite} v{d.candidate.suite_version}",
            d.reason,
        )
        for d in decisions.values()
    ]
    columns = ["No.", "Made", "By", "Model", "Decision", "Verdict", "Baseline", "Suite", "Reason"]
    table = pd.DataFrame(rows, columns=columns)
    tables.show_table(
        table,
        "decisions",
        shown=table.drop(columns="Suite") if table["Suite"].nunique() == 1 else table,
        columns={"Made": tables.time_column("Made")},
        status="Verdict",
    )
    with st.container(border=True):
        labels = {
            at: f"{at}: {DECIDED[d.action]}, {d.candidate.model}" for at, d in decisions.items()
        }
        chosen = choices.select("Record", "decision", labels, next(iter(labels)), width=420)
        _show_record(workspace, decisions[chosen])


def _show_record(workspace: Workspace, decision: DecisionRecord) -> None:
    frozen = decision.evidence
    st.markdown(
        f"{decision_in_words(decision)}\n\nThe verdict was **{decision.verdict}**. "
        f"{plain(frozen['why'])}"
    )
    if overrides := overrides_in_words(decision.evidence):
        st.warning(plain(overrides))
    with st.container(horizontal=True):
        download(
            "Download its report",
            lambda: workspace.decisions.report(decision).html(),
            f"decision-{decision.id}.html",
            "text/html",
        )
        download(
            "Download the record",
            lambda: json.dumps(decision.to_dict(), indent=2),
            f"decision-{decision.id}.json",
            "application/json",
        )
    with st.expander("The files, rules and settings behind it"):
        rows = [
            (
                side.capitalize(),
                each.get("model", each.get("name")),
                each.get("revision", each.get("version")),
                (each.get("threshold") or {}).get("value"),
                file["name"],
                file["sha256"],
            )
            for side in ("dataset", "baseline", "candidate")
            if (each := frozen[side])
            for file in each["files"]
        ]
        tables.show_table(
            pd.DataFrame(rows, columns=["Part", "Name", "Version", "Threshold", "File", "SHA-256"]),
            "frozen-files",
        )
        settings = decision.settings
        st.caption(
            plain(
                f"{decision.configuration} · primary metric {metric_of(decision)} · "
                f"{settings.resamples:,} resamples · seed "
                f"{settings.seed} · Slicewise {frozen['slicewise']}"
            )
        )
        st.code(
            decision.rules.to_toml(),
            "toml",
            height=260 if len(decision.rules.cases) > 3 else "content",
        )
