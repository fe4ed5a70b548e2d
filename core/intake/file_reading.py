"""`FileReading`, the state of one file while an import reads it."""

from dataclasses import dataclass

from slicewise.core.intake.check import FileCheck, Part
from slicewise.core.model.notes import confirmations_in, unsettled
from slicewise.core.phrases import counted, examples
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload


@dataclass(kw_only=True, eq=False)
class FileReading:
    """One file of an import, with what has been found in it so far.

    Attributes:
        part: What the file was given as.
        model: The name of the model whose inferences it holds, if it was given as inferences.
        upload: The file and its options.
        findings: What the readers recorded about it.
        samples: The number of samples in the dataset. It is set once the file is read with no
            fault.
    """

    part: Part
    model: str | None
    upload: Upload
    findings: Findings
    samples: int | None = None

    @property
    def lines(self) -> list[str]:
        """All the warnings and notes about the file, the warnings first."""
        return [*self.findings.warnings, *self.findings.notes]

    @property
    def lines_about_dataset(self) -> list[str]:
        """The warnings and notes to store with the dataset.

        If the ground truth is taken from a model's file, most notes are about the model, and are
        left out.
        """
        findings = self.findings
        return [*findings.warnings, *findings.dataset_notes] if findings.of_model else self.lines

    def note_unmatched(self) -> None:
        """Add notes on the ids that only the file has, and on those that only the dataset has."""
        findings = self.findings
        if findings.unknown:
            findings.note(
                f"the ground truth lacks {counted(len(findings.unknown), 'id')} of this file, "
                f"such as {examples(findings.unknown)}."
            )
        # Missing inferences are noted by each evaluation, since a later upload may supply them.
        if findings.missing and self.part != "inferences":
            findings.note(
                f"it has nothing for {counted(len(findings.missing), 'sample')}, "
                f"such as {examples(findings.missing)}."
            )

    def check(self) -> FileCheck:
        """Return the report on this file for the import check."""
        findings = self.findings
        return FileCheck(
            part=self.part,
            model=self.model,
            upload=self.upload,
            columns=findings.roles,
            choices=findings.choices,
            layout=findings.layout,
            box_format=findings.box_format,
            classes=findings.classes,
            preview=findings.preview,
            notes=[*findings.notes, *confirmations_in(findings.warnings)],
            warnings=unsettled(findings.warnings),
            samples=self.samples,
            missing=findings.missing,
            empty=findings.empty,
            unknown=findings.unknown,
        )
