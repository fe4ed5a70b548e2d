"""One file in the course of being read."""

from dataclasses import dataclass

from slicewise.core.intake.check import FileCheck, Part
from slicewise.core.notes import (
    confirmations_in,
    unsettled,
)
from slicewise.core.phrases import counted, examples
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.upload import Upload


@dataclass(kw_only=True, eq=False)
class FileReading:
    part: Part
    model: str | None
    upload: Upload
    findings: Findings
    samples: int | None = None  # set once it has been read without a fault

    @property
    def lines(self) -> list[str]:
        return [*self.findings.warnings, *self.findings.notes]

    @property
    def lines_about_dataset(self) -> list[str]:
        """Where a model's file lends the ground truth, most of its notes are the model's."""
        findings = self.findings
        return [*findings.warnings, *findings.dataset_notes] if findings.of_model else self.lines

    def note_unmatched(self) -> None:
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
