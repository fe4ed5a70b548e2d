"""The bar above every results screen: suite, baseline, candidate and settings."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import streamlit as st

from slicewise.charts.style import model_colour
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.evaluation import Evaluation
from slicewise.core.analysis.scoring.pricing import costs_in
from slicewise.core.analysis.scoring.weighting import samples_in_words
from slicewise.core.analysis.scoring.wording import amount, threshold_text
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import in_app
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.records import RunRecord, SuiteRecord
from slicewise.core.model.settings import COSTS, LEAST_RESAMPLES, MOST_RESAMPLES, Settings
from slicewise.core.parallel import cached_property
from slicewise.core.tasks import task_for
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.metrics import Metric
from slicewise.pages.widgets import choices
from slicewise.pages.widgets.navigation import link, stop_empty
from slicewise.pages.widgets.text import plain
from slicewise.workspace import Workspace
from slicewise.workspace.catalog.staleness import Staleness
from slicewise.workspace.resolve import Question
from slicewise.workspace.side_by_side import run_name

_LARGEST_THRESHOLD = 1e12
_LARGEST_SEED = 2**53 - 1  # the most that a browser can hold
_PRIMARY_HELP = (
    "The margin and the verdict are on this metric, and the safeguards watch the usual one. Choose "
    "it before you look. To keep a choice for everyone, put it in the suite's rules."
)


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The suite, runs and settings that are selected in the bar, and their results.

    Attributes:
        workspace: The open workspace.
        suite: The selected version of the suite.
        runs: All runs on that suite, the one in production, and any others that the URL names.
        baseline: The baseline's run, or None if the candidate is shown alone.
        candidate: The candidate's run.
        settings: The overrides under Advanced.
        configuration: The task's options with which the runs are judged.
        is_on_old_truth: Whether the runs are scored on the ground truth that they were made on, and
            not on the newest.
    """

    workspace: Workspace
    suite: SuiteRecord
    runs: list[RunRecord]
    baseline: RunRecord | None
    candidate: RunRecord
    settings: Settings
    configuration: Configuration
    is_on_old_truth: bool = False

    @property
    def task(self) -> Task:
        """The task, as the configuration sets it up."""
        return task_for(self.configuration)

    @cached_property
    def primary(self) -> Metric:
        """The primary metric."""
        return self.result().primary

    @property
    def chosen(self) -> list[RunRecord]:
        """The baseline's run, if there is one, and then the candidate's."""
        return [run for run in (self.baseline, self.candidate) if run is not None]

    def name(self, run: RunRecord) -> str:
        """Return a run's display name, as `run_name` does."""
        return run_name(run, self.runs)

    def colour(self, run: RunRecord) -> str:
        """Return the colour of a run's model, which is the same on every screen."""
        return model_colour(self.workspace.models.get(run.model).id)

    @property
    def colours(self) -> dict[str, str]:
        """The colour of each chosen run, by display name."""
        return {self.name(run): self.colour(run) for run in self.chosen}

    def result(self) -> Comparison | Evaluation:
        """Return the comparison, or the candidate's evaluation if there is no baseline."""
        return self.comparison() if self.baseline else self.evaluation(self.candidate)

    def comparison(self) -> Comparison:
        """Return the comparison of the candidate with the baseline, which must be selected."""
        return self._comparison

    @cached_property
    def _comparison(self) -> Comparison:
        assert self.baseline is not None
        return self.question.comparison(self.configuration)

    @cached_property
    def question(self) -> Question:
        """The chosen runs, resolved with the ground truth, rules and settings that apply."""
        if self.baseline is None:
            return self._question_on(self.candidate)
        return self._resolved(self.chosen, self.settings)

    def _resolved(self, runs: list[RunRecord], settings: Settings) -> Question:
        question = self.workspace.resolve(runs=runs, suite=self.suite, settings=settings)
        return question.on_own_truth() if self.is_on_old_truth else question

    def models(self) -> list[Evaluation]:
        """Return each chosen run's evaluation. Two runs are scored on the samples they share."""
        if self.baseline is None:
            return [self.evaluation(self.candidate)]
        return [self.comparison().baseline, self.comparison().candidate]

    def named_models(self) -> dict[str, Evaluation]:
        """Return what `models` does, by display name."""
        return dict(zip(map(self.name, self.chosen), self.models(), strict=True))

    def evaluation(self, run: RunRecord) -> Evaluation:
        """Return the evaluation of one run alone, on all of its samples in the suite."""
        if run.id not in self._evaluations:
            self._evaluations[run.id] = self._question_on(run).evaluation(self.configuration)
        return self._evaluations[run.id]

    @cached_property
    def _evaluations(self) -> dict[int, Evaluation]:
        return {}

    def _question_on(self, run: RunRecord) -> Question:
        """Resolve one run alone, with the threshold that is set for its side."""
        settings = self.settings
        own = {self.candidate.id: settings.candidate_threshold}
        if self.baseline is not None:
            own.setdefault(self.baseline.id, settings.baseline_threshold)
        alone = Settings(
            metric=settings.metric,
            false_positive_cost=settings.false_positive_cost,
            miss_cost=settings.miss_cost,
            margin=settings.margin,
            group_by=settings.group_by,
            threshold=own.get(run.id),
        )
        return self._resolved([run], alone)


def show_runs_next(runs: list[RunRecord], *, against_production: bool = False) -> None:
    """Select runs for the results screens to open on.

    Args:
        runs: The last becomes the candidate, and selects the suite. The one before it on that suite
            becomes the baseline.
        against_production: Leave the baseline at its default, which is the model in production.
    """
    *earlier, last = (run for run in runs if run.suite_id == runs[-1].suite_id)
    choices.change("suite", last.suite_id)
    choices.keep("candidate", last.id)
    choices.keep("baseline", earlier[-1].id if earlier and not against_production else None)


def choose_suite(
    workspace: Workspace, runs: list[RunRecord], *, names_dataset: bool = True
) -> SuiteRecord:
    """Draw a selectbox of the suite versions that `runs` were made on, and return the choice.

    The default is the suite of the selected candidate, or else of the dataset's newest run.
    Each label ends in the suite's dataset, unless `names_dataset` is false.
    """
    used = {run.suite_id for run in runs}
    suites = {str(s.id): s for s in reversed(workspace.suites.all(history=True)) if s.id in used}
    labels = {key: f"{s.name} v{s.version}" for key, s in suites.items()}
    if names_dataset:
        labels = {key: f"{labels[key]} · {s.dataset}" for key, s in suites.items()}
    candidate, dataset = choices.get("candidate"), choices.get("dataset")
    newest = max(runs, key=lambda run: (str(run.id) == candidate, run.dataset == dataset, run.id))
    return suites[choices.select("Suite", "suite", labels, str(newest.suite_id))]


def stop_if_suite_is_unused(workspace: Workspace, runs: list[RunRecord]) -> None:
    """If the URL names a suite that none of `runs` is on, say so and stop the script."""
    named = choices.get("suite")
    if named is None or any(str(run.suite_id) == named for run in runs):
        return
    for suite in workspace.suites.all(history=True):
        if str(suite.id) == named:
            st.info(
                plain(f"{suite.name} v{suite.version}, on {suite.dataset}, has no runs.")
                + " None was made yet, or they were deleted."
            )
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button("Show another suite", on_click=choices.change, args=("suite", None))
                link("runs", "Go to Runs")
            st.stop()


def choose_side(selection: Selection) -> RunRecord | None:
    """Draw the choice between the comparison and one model alone. Return that one's run, if any."""
    sides = {"both": "Comparison", "baseline": "Baseline alone", "candidate": "Candidate alone"}
    side = choices.segments("Whose results", "side", sides, "both")
    return {"baseline": selection.baseline, "candidate": selection.candidate}.get(side)


def choose_configuration(offered: list[Configuration]) -> Configuration:
    """Return the chosen configuration, by default the first. Draw a selectbox if they differ."""
    keys = {hashlib.sha256(repr(each).encode()).hexdigest()[:8]: each for each in offered}
    if len(keys) == 1:
        return offered[0]
    labels = {key: str(each) for key, each in keys.items()}
    return keys[
        choices.select("Configuration", "configuration", labels, next(iter(keys)), width=420)
    ]


def choose_runs(workspace: Workspace, among: list[RunRecord] | None = None) -> Selection:
    """Draw the bar, and return what is selected in it. If there are no runs, stop the script.

    Args:
        workspace: The open workspace.
        among: The runs to offer. By default, all of the workspace's.
    """
    every = workspace.runs.all() if among is None else among
    if not every:
        stop_empty("There are no runs yet. Drop two models' files on Home.", "home", "Go to Home")
    if among is None:
        stop_if_suite_is_unused(workspace, every)
    with st.container(border=True, gap="xsmall"):
        left, middle, right, last = st.columns(
            [4.8, 4.1, 3.3, 2.2], gap="xsmall", vertical_alignment="bottom"
        )
        with left:
            suite = choose_suite(workspace, every)
        choices.keep("dataset", suite.dataset)
        runs = [run for run in every if run.suite_id == suite.id]
        production = workspace.decisions.production_run(suite.dataset, suite)
        older, newer = _newest_two(workspace, runs)
        linked = _named_in_url(every, suite)
        offered = {str(run.id): run for run in runs}
        offered |= {str(run.id): run for run in linked if str(run.id) == choices.get("candidate")}
        others = {run.id: run for run in (production, *linked) if run and run not in runs}
        runs = [*others.values(), *runs]
        by_id = {str(run.id): run for run in runs}
        staleness = workspace.runs.staleness(runs)
        labels = {
            key: run_name(run, runs) + _status_suffix(staleness[run.id], run == production)
            for key, run in by_id.items()
        }
        with right:
            own = {key: labels[key] for key in offered}
            candidate = by_id[choices.select("Candidate", "candidate", own, newer)]
        with middle:
            default = newer if str(candidate.id) == older else older
            if production and not workspace.decisions.is_in_production(candidate):
                default = str(production.id)
            if among and by_id.get(default, candidate).dataset_version != candidate.dataset_version:
                default = choices.NONE  # it was run under other relations
            labels = {choices.NONE: "(no baseline)", **labels}
            baseline = by_id.get(choices.select("Baseline", "baseline", labels, default))
        selection = Selection(
            workspace=workspace,
            suite=suite,
            runs=runs,
            baseline=baseline,
            candidate=candidate,
            settings=Settings(),
            configuration=choose_configuration(list(candidate.configurations)),
        )
        with last, st.popover("Advanced", width="stretch"):
            selection = replace(selection, settings=_settings(selection))
        last_row = st.container(horizontal=True, vertical_alignment="center")
        if any(staleness[run.id].truth for run in selection.chosen):
            selection = _choose_truth(selection, staleness)
        if staleness[candidate.id].inferences and candidate != production:
            _offer_newest_inferences(selection)
        if (newest := workspace.suites.get(suite.dataset, suite.name)).id != suite.id:
            _offer_newest(selection, newest)
        selection = _with_costs(selection)
        with last_row:
            selection = _choose_primary(selection)
            st.caption(_settings_in_words(selection), width="stretch")
        if why := selection.models()[0].why_primary:
            st.caption(plain(in_app(why)))
    return selection


def _named_in_url(runs: list[RunRecord], suite: SuiteRecord) -> list[RunRecord]:
    """Return the runs that the URL names, and stop the script if one is on another dataset.

    They need not be on the suite: a link's baseline may be a model that was in production then.
    """
    ids = [choices.get("baseline"), choices.get("candidate"), *choices.get_several("models")]
    named = [run for run in runs if str(run.id) in ids]
    for run in named:
        if run.dataset != suite.dataset:
            st.warning(
                plain(f"This link is to run {run.id}, which is on {run.dataset} and not on ")
                + plain(f"{suite.dataset}. Only runs on one dataset can be compared."),
                icon=":material/link_off:",
            )
            st.button(
                "Show the suite's own runs", on_click=choices.change, args=("suite", suite.id)
            )
            st.stop()
    return named


def _status_suffix(staleness: Staleness, is_in_production: bool) -> str:
    """Return what follows a run's name in a list."""
    if is_in_production:
        return " (in production)"
    if staleness.inferences:
        return " (replaced)"
    return " (older truth)" if staleness.truth else ""


def _say_changed(words: str) -> None:
    st.markdown(f":orange[:material/history: **{plain(words)}**]", width="content")


def _choose_truth(selection: Selection, staleness: Mapping[int, Staleness]) -> Selection:
    """Say that the dataset has changed, and offer to read the runs as they were made."""
    if selection.task.is_of_relations:
        _say_changed("The relations have since changed.")
        return selection
    if not all(staleness[run.id].truth for run in selection.chosen):
        return selection  # the newer run is on the newest, and Notes says that both are scored so
    own = max(run.dataset_version for run in selection.chosen)
    newest = selection.workspace.datasets.get(selection.suite.dataset).version
    with st.container(horizontal=True, vertical_alignment="center"):
        _say_changed("The dataset has since been corrected.")
        views = {"newest": f"Score on the newest, v{newest}", "own": f"Read as it was, on v{own}"}
        view = choices.segments("Ground truth", "truth", views, "newest")
    return replace(selection, is_on_old_truth=view == "own")


def _offer_newest_inferences(selection: Selection) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        _say_changed(f"The inferences of {selection.candidate.model} have since been replaced.")
        pressed = st.button("Use the newest")
    if pressed:
        with st.spinner("Running the model again"):
            run = selection.workspace.runs.repeat(selection.candidate)
        if run.suite_id != selection.suite.id:
            choices.change("suite", run.suite_id)
        choices.change("candidate", run.id)
        st.rerun()


def _offer_newest(selection: Selection, newest: SuiteRecord) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        _say_changed("This suite has since changed.")
        pressed = st.button(f"Use its newest rules, v{newest.version}")
    if pressed:
        follow_suite(selection, newest)
        st.rerun()


def follow_suite(selection: Selection, suite: SuiteRecord) -> None:
    """Show the chosen models on a suite's new version, with the settings as they are."""
    with st.spinner("Running the models on the new version"):
        runs = [selection.workspace.runs.rescore(run, suite=suite) for run in selection.chosen]
    choices.keep("suite", suite.id)
    choices.keep("candidate", runs[-1].id)
    choices.keep("baseline", runs[0].id if selection.baseline else choices.NONE)


def _newest_two(workspace: Workspace, runs: list[RunRecord]) -> tuple[str, str]:
    """Return the usual runs of the two newest models that are not archived."""
    latest = {run.model: str(run.id) for run in workspace.runs.representative_last(runs)}
    models = sorted(workspace.models.all(archived=True), key=lambda model: not model.archived)
    ids = [choices.NONE, *(latest[model.name] for model in models if model.name in latest)]
    return ids[-2], ids[-1]


def _settings(selection: Selection) -> Settings:
    """Draw the controls under Advanced, and return their settings."""
    suite, run = selection.suite, selection.candidate
    baseline_threshold, candidate_threshold = (
        choices.number(
            f"{side.capitalize()}'s threshold",
            f"{side}_threshold",
            low=-_LARGEST_THRESHOLD,
            high=_LARGEST_THRESHOLD,
            step=0.05,
            format="%g",
            placeholder="The model's own",
        )
        for side in ("baseline", "candidate")
    )
    margin = choices.number(
        "Margin (0.01 is one point)",
        "margin",
        low=0.0,
        high=0.99,
        step=0.005,
        format="%g",
        placeholder=f"The suite's: {suite.rules.margin:g}",
        help="The loss that is tolerated. Fix it before you look.",
    )
    columns = selection.workspace.datasets.metadata(run.dataset).columns
    groups = {"suite": "As the suite says", choices.NONE: "No groups"} | {
        f":{c}": c for c in columns
    }
    group = choices.select(
        "Samples that fail together",
        "group_by",
        groups,
        "suite",
        help="Frames of one video or scans of one patient count as one witness, not as many.",
    )
    resamples = choices.number(
        "Resamples", "resamples", low=LEAST_RESAMPLES, high=MOST_RESAMPLES, placeholder="1,000"
    )
    seed = choices.number("Seed", "seed", low=0, high=_LARGEST_SEED, placeholder="0")
    # Only a link, such as a notebook's, asks for a further search. Here it can be taken back.
    if discover_by := choices.get_several("discover_by"):
        discover_by = choices.multiselect(
            "Also search for regressions by", "discover_by", {each: each for each in discover_by}
        )
    return Settings(
        seed=int(seed or 0),
        discover_by=discover_by,
        margin=margin,
        group_by={"suite": None, choices.NONE: ""}.get(group, group[1:]),
        baseline_threshold=baseline_threshold,
        candidate_threshold=candidate_threshold,
        resamples=int(resamples or Settings().resamples),
    )


def _with_costs(selection: Selection) -> Selection:
    """Return the selection with the costs in the URL, or say why they cannot be used."""
    false_positive, miss = map(choices.get, COSTS)
    if not (false_positive or miss):
        return selection
    try:
        settings = replace(selection.settings, false_positive_cost=false_positive, miss_cost=miss)
        priced = replace(selection, settings=settings)
        priced.models()
    except SlicewiseError as error:
        words = f"The costs under Calibration, Thresholds are not used. {in_app(error.message)}"
        st.warning(plain(words))
        return selection
    return priced


def _choose_primary(selection: Selection) -> Selection:
    """Draw the choice of the primary metric, and return the selection with it."""
    chosen = replace(selection, settings=replace(selection.settings, metric=choices.get("primary")))
    try:
        model = chosen.models()[0]
    except SlicewiseError:
        if chosen.settings.metric is None:
            raise
        st.toast("The chosen metric does not apply here, so the usual one is shown.")
        choices.keep("primary", None)
        return _choose_primary(selection)
    offered = {
        m.key: m.label for m in selection.task.metrics if m in model.known_metrics and m.directed
    }
    if len(offered) < 2:
        return chosen
    ruled = selection.suite.rules.metric
    usual = next(
        (k for k in offered if k.casefold() == (ruled or "").casefold()), model.default_metric.key
    )
    # The usual metric is stored as no choice, so that going back to it overrides no rule.
    if choices.get("primary") == usual:
        choices.keep("primary", None)
        return _choose_primary(selection)
    offered[usual] += " (the suite's)" if ruled else " (default)"
    st.markdown(":small[Primary metric]", width="content", help=_PRIMARY_HELP)
    choices.select(
        "Primary metric", "primary", offered, usual, label_visibility="collapsed", width=250
    )
    return chosen


def _settings_in_words(selection: Selection) -> str:
    runs, models = selection.chosen, selection.models()
    rules = models[-1].rules
    is_configured = selection.task.options or selection.task.takes_evaluator
    facts = [
        samples_in_words(models[-1].samples, models[-1].weighting),
        *filter(None, [selection.configuration.label if is_configured else ""]),
        f"margin {amount(rules.margin, selection.primary)}",
        *([f"grouped by {rules.group_by}"] if rules.group_by else []),
        *map(str, filter(None, [costs_in(rules)])),
        *([f"seed {seed}"] if (seed := selection.settings.seed) else []),
        *([f"also searched by {', '.join(by)}"] if (by := selection.settings.discover_by) else []),
        *(["exact, with no intervals"] if rules.exact else []),
        *([] if rules.safeguards else ["safeguards off"]),
        *(
            f"threshold of {selection.name(run)}: {threshold_text(model.threshold)}"
            for run, model in zip(runs, models, strict=True)
            if model.threshold
        ),
    ]
    return plain(" · ".join(facts))
