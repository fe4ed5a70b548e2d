"""Merging two edits of one suite that were made in different workspaces."""

from collections.abc import Mapping
from typing import Any

from sqlmodel import Session

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted
from slicewise.db import suites
from slicewise.db.database import added
from slicewise.db.tables import SuiteRow


def reconcile(
    session: Session, *, shared: SuiteRow | None, here: SuiteRow, arrived: SuiteRow
) -> SuiteRow | None:
    """Save a version of a suite that has both the local edits and those that arrived.

    Args:
        session: The open transaction.
        shared: The last version that both workspaces had, if any.
        here: The newest local version.
        arrived: The version from the bundle, already stored.

    Returns:
        The new version, or None if `arrived` loses none of the local edits.

    Raises:
        SlicewiseError: If both changed the same rule in different ways.
    """
    sides = shared, here, arrived
    rules, clashes = _both_edits(*(each.rules if each else {} for each in sides))
    if clashes:
        raise SlicewiseError(
            f"The suite {quoted(here.name)} has other rules here, for {examples(clashes)}. Make "
            "them the same, or confirm that these replace them (--replace)."
        )
    held = [
        list(_both_edits(*(_cases(session, each, must_pass) for each in sides))[0].values())
        for must_pass in (False, True)
    ]
    if rules == arrived.rules and suites.holds_just(session, arrived.id, *held):
        return None
    row = SuiteRow(
        dataset_id=arrived.dataset_id,
        name=arrived.name,
        version=arrived.version + 1,
        description=arrived.description or here.description,
        rules=rules,
    )
    suites.add_cases(session, added(session, row).id, *held)
    return row


def _cases(session: Session, suite: SuiteRow | None, must_pass: bool) -> dict[str, Any]:
    held = suites.cases_of(session, suite.id, must_pass=must_pass) if suite else ()
    return {case.name: case for case in held}


def _both_edits(
    shared: Mapping[str, Any], here: Mapping[str, Any], arrived: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Merge two edits of a mapping, and return the result and the keys that clash.

    A key clashes if both changed it in different ways. It then gets the value that arrived.
    """
    merged, clashes = {}, []
    for key in {**arrived, **here}:
        before, ours, theirs = shared.get(key), here.get(key), arrived.get(key)
        if ours != before and theirs != before and ours != theirs:
            clashes.append(key)
        value = ours if theirs == before else theirs
        if value is not None:
            merged[key] = value
    return merged, clashes
