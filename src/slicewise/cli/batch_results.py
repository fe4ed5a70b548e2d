"""Sharing a batch's results, and comparing them with those of its reference."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

from msgspec.structs import replace

from slicewise.cli import display
from slicewise.cli.options import FAILED, GATE_CODES, Gate, RunOptions
from slicewise.cli.places import Place
from slicewise.cli.printing import print_json, print_table, say
from slicewise.cli.report_files import Outputs, storing
from slicewise.core.analysis.comparison import Comparison
from slicewise.core.analysis.scoring.wording import signed_text, value_text
from slicewise.core.arrays import json_rows
from slicewise.core.batches.batch import Batch, Output
from slicewise.core.batches.input_changes import IDENTICAL, bit_accuracy, changes, for_single_inputs
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.rules import Rules
from slicewise.core.model.settings import Settings
from slicewise.core.phrases import counted, quoted
from slicewise.core.tasks import task_for
from slicewise.report import Report
from slicewise.runner.git import commit_named
from slicewise.workspace import Workspace
from slicewise.workspace.batches.shared import Opener, not_shared
from slicewise.workspace.sharing.merging import OvertakenError
from slicewise.workspace.sharing.remote import Pull, Remote

_MOST_ROWS, _MOST_TRIES = 20, 20
_KEPT = "The outputs are kept, and --action-on-existing skip shares them with no new run."


class BatchResults:
    """The part of a batch command that needs a workspace or a server.

    Args:
        options: The command's options.
        root: The project's folder, in which git resolves the name of a reference.
        tell: Prints a line for the user.
    """

    def __init__(self, options: RunOptions, root: Path, tell: Callable[[str], None]) -> None:
        self._place, self._as_json = Place(options.workspace), options.as_json
        self._root, self._tell = root, tell
        self._reference_names: list[str] = []

    @property
    def _workspace(self) -> Workspace:
        return self._place.workspace

    def fetch(self, batch: Batch) -> list[int]:
        """Copy what the server has of a batch into a fresh scratch workspace.

        Returns:
            The id of its reference's run in a list, which is empty with no reference or no server.
        """
        if (remote := self._place.remote) is None:
            return []
        self._place.start_afresh()
        asked = Pull(batch=replace(batch, outputs=[]), references=self._reference_names)
        return remote.pull(self._workspace, asked)

    def share(self, batch: Batch, folders: Mapping[str, Path]) -> dict[str, Any]:
        """Store a batch with its files, on the server if there is one.

        Args:
            batch: The batch, with its outputs.
            folders: Each output's folder, by its identity.

        Returns:
            The batch's id, the run's id and the model's name, as plain JSON.

        Raises:
            SlicewiseError: A file cannot be read, or the server refuses the batch.
        """

        def open_file(output: Output, name: str) -> IO[bytes]:
            try:
                return (folders[output.identity] / name).open("rb")
            except OSError as error:
                raise SlicewiseError(
                    f"{error.filename} cannot be shared ({error.strerror}). Run its input again."
                ) from None

        if remote := self._place.remote:
            with storing(remote):
                run = self._push(remote, batch, open_file)
        else:
            with storing(self._workspace):
                record = self._workspace.batches.share(batch, open_file)
            run = record.run.to_dict() | {"batch": record.id, "link": self._workspace.link(record)}
        self._tell(f"Shared as {run['model']}, run {run['id']}: {run['link']}")
        return {"batch": run["batch"], "run": run["id"], "model": run["model"]}

    def _push(self, remote: Remote, batch: Batch, open_file: Opener) -> dict[str, Any]:
        """Push a batch, and start again if another CI job shared the same commit meanwhile.

        That way each job adds to what the others have shared.
        """
        for _ in range(_MOST_TRIES):
            self.fetch(batch)
            own = [
                each for each in self._workspace.batches.all() if each.batch.model == batch.model
            ]
            runs = [each.run.id for each in (*own, self._workspace.batches.share(batch, open_file))]
            try:
                return remote.push_runs(self._workspace, runs, on_newest=True)[-1]
            except OvertakenError:
                continue
            except SlicewiseError as error:
                raise SlicewiseError(f"{error} {_KEPT}") from None
        raise SlicewiseError(f"Others kept sharing this commit first. {_KEPT}")

    def prepare(self, planned: Batch, gate: Gate) -> Callable[[Batch], tuple[Any, int]]:
        """Check the rules, the report files and the reference before any input runs.

        A mistake in them then costs no time.

        Args:
            planned: The batch, still without outputs.
            gate: How to compare it.

        Returns:
            A function that compares the finished batch, and returns its JSON and the exit code.

        Raises:
            SlicewiseError: The rules are invalid, a file is unwritable, or the reference is
                unknown.
        """
        rules = Rules.load(gate.rules) if gate.rules else None
        files = Outputs(gate.files, [gate.rules])
        reference = self._reference(planned, gate.reference)
        return partial(self._compare, reference, gate, rules, files)

    def check_bit_accuracy(self, batch: Batch, name: str | None, ignored: Sequence[str]) -> int:
        """Print which of a batch's output files differ from the reference's.

        Args:
            batch: The batch, with its outputs.
            name: The reference's name, or None for the default.
            ignored: Patterns of the files to leave out.

        Returns:
            The exit code: 0 if all are identical, and otherwise `FAILED`.

        Raises:
            SlicewiseError: There is no reference, or no file to compare.
        """
        if (reference := self._reference(batch, name)) is None:
            raise SlicewiseError(_no_reference(batch))
        table = bit_accuracy(reference, batch, ignored)
        if table.empty:
            raise SlicewiseError("There is no output file to compare. Check what is ignored.")
        wrong = table[table["status"] != IDENTICAL]
        if self._as_json:
            found = {"reference": reference.model, "bit_accurate": wrong.empty}
            print_json(found | {"files": json_rows(table)})
        elif wrong.empty:
            say(f"Bit-accurate against {reference.model}, in {counted(len(table), 'file')}.")
        else:
            inputs = counted(wrong["input"].nunique(), "input")
            say(f"Not bit-accurate against {reference.model}, on {inputs}.", "bold red")
            print_table(
                ["Input", "File", "Status"], wrong.head(_MOST_ROWS).to_numpy().tolist(), words=3
            )
            if len(wrong) > _MOST_ROWS:
                say(f"And {len(wrong) - _MOST_ROWS:,} more, which --json lists.")
        return 0 if wrong.empty else FAILED

    def _reference(self, batch: Batch, name: str | None) -> Batch | None:
        """Load the named or the default reference. Only the default may be missing, giving None."""
        if name is not None:
            self._reference_names = [name, *filter(None, [commit_named(self._root, name)])]
        record = None
        if self._place.remote:  # only the server has all the batches to choose among
            for run in self.fetch(batch):
                record = self._workspace.batches.of_run(self._workspace.runs.get(run))
        elif self._workspace.exists:
            record = self._workspace.batches.first_named(batch, self._reference_names)
        if record is None and name is not None:
            raise not_shared(batch, name)
        return self._workspace.batches.load(record) if record else None

    def _compare(
        self, reference: Batch | None, gate: Gate, rules: Rules | None, files: Outputs, batch: Batch
    ) -> tuple[Any, int]:
        if reference is None:
            files.clear()
            self._tell(f"UNDECIDED. {_no_reference(batch)}")
            return None, GATE_CODES["undecided"] if gate.sets_exit_code else 0
        settings = Settings(confirm=gate.confirm)
        comparison = self._workspace.batches.compare(
            reference, batch, settings=settings, rules=rules
        )
        files.write(Report(comparison, subtitle=batch.dataset))
        figures = comparison.to_dict()
        if not self._as_json:
            display.print_comparison(comparison, figures)
            _print_worst_inputs(reference, batch, comparison)
        return figures, GATE_CODES[comparison.verdict.outcome] if gate.sets_exit_code else 0


def _no_reference(batch: Batch) -> str:
    return (
        f"No earlier batch {quoted(batch.name)} was shared from {batch.reference_branches[0]}. "
        "Share one there (--share), or name another (--reference)."
    )


def _print_worst_inputs(reference: Batch, batch: Batch, comparison: Comparison) -> None:
    metric = for_single_inputs(task_for(comparison.configuration).primary, reference, batch)
    table = changes(reference, batch, metric)
    worst = table[table["status"].isin(["now fails", "broken", "worse"])].head(_MOST_ROWS)
    print_table(
        ["Input", "Status", "Targets missed", "Reference", metric.label, "Change"],
        [
            [row["input"], row["status"], row["missed"]]
            + [value_text(row[side], metric) for side in ("reference", "value")]
            + [signed_text(row["change"], metric)]
            for row in worst.to_dict("records")
        ],
        words=3,
    )
