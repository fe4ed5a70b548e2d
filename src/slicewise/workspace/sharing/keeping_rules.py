"""A server's refusal of a push that loosens its rules. Otherwise any pull request could."""

from slicewise.core.analysis.scoring.scope import as_applied
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.rules.loosening import loosenings
from slicewise.core.phrases import quoted
from slicewise.core.tasks import task_for, task_named
from slicewise.db import bulk, runs, suites
from slicewise.db.tables import SuiteRow
from slicewise.db.tags import without_tags
from slicewise.workspace.sharing.arrival import Arrival
from slicewise.workspace.sharing.ground_truth import Versions

_MOST_REASONS = 5


def check_rules_are_kept(arrival: Arrival, truth: Versions, before: dict[str, SuiteRow]) -> None:
    """Refuse a push after which a suite asks less than it did, unless that is confirmed.

    An import, or a push that is confirmed, is told what the suite has lost.

    Args:
        arrival: The dataset, with all that arrived added to it.
        truth: Its versions.
        before: The version of each suite that was in force until now.
    """
    newest = suites.newest(arrival.session, SuiteRow, arrival.home.id)
    for name, old in before.items():
        found = loosenings_between(arrival, truth, old, newest[name])
        listed = "; ".join(found[:_MOST_REASONS])
        if len(found) > _MOST_REASONS:
            listed += "; and more"
        if found and arrival.choices.keeps_rules:
            raise SlicewiseError(
                f"These rules are looser than those of {quoted(name)} here, and would become "
                f"everyone's: {listed}. Undo that, or confirm it"
                + option_hint("--replace")
                + ". After a test from Python, `slicewise push --replace` confirms it."
            )
        if found:
            arrival.changes.append(f"Its suite {quoted(name)} now asks less: {listed}.")
        elif arrival.choices.keeps_rules and without_tags(old.rules) != without_tags(
            newest[name].rules
        ):
            arrival.notes.append(f"The rules of {quoted(name)} are now stricter for everyone.")


def loosenings_between(
    arrival: Arrival, truth: Versions, old: SuiteRow, new: SuiteRow
) -> list[str]:
    """Return, in words, each way in which one version of a suite asks less than another."""
    session, home = arrival.session, arrival.home
    if old is new:
        return []
    own = (run for run in runs.records(session) if run.dataset == home.name)
    tasks = [task_named(home.task), *(task_for(way) for run in own for way in run.configurations)]
    dataset = bulk.load_dataset(session, (truth.before or truth.newest).bulk_id, home.task)
    primary = {task.primary.key for task in tasks}
    primary |= {each.metric.key for task in tasks for each in task.default_metrics(dataset)}
    rules = (as_applied(suites.suite_record(session, row).rules, dataset) for row in (old, new))
    return loosenings(*rules, primary=primary)
