"""The `Model` class, which registers a model in the workspace."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, ClassVar, Self

from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted
from slicewise.sdk.cases import TestCase
from slicewise.sdk.current import current_workspace
from slicewise.sdk.sending import stored_names
from slicewise.sdk.serialization import encode
from slicewise.sdk.workflows import Workflow
from slicewise.workspace.catalog.names import checked_tags


class Model:
    """A model under test. It is registered in the workspace if its name is new.

    Args:
        name: The model's identity. Inferences are stored under it, so give new weights a new name.
        infer: A function from one sample to its inference. A `TestRun` can do without it.
        metadata: Facts about the model, which are merged into any that are stored.
        tags: Words to find it by, which replace any that are stored. The Models screen shows them.

    Raises:
        SlicewiseError: If the name cannot be used, or `infer` is not callable.
    """

    workflow: ClassVar[Workflow]

    def __init__(
        self,
        name: str,
        infer: Callable[[Any], Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
        tags: Iterable[str] | None = None,
    ) -> None:
        if infer is not None and not callable(infer):
            raise SlicewiseError("`infer` must be a function. Give metadata by name: metadata=...")
        models, self.infer = current_workspace().models, infer
        tags = None if tags is None else checked_tags(tags)
        try:
            record = models.register(name, metadata=encode(metadata or {}), tags=tags or ())
        except SlicewiseError:
            if name.strip() not in [each.name for each in models.all(archived=True)]:
                raise
            record = models.get(name.strip())
            if metadata is not None:
                record = models.edit(record.name, metadata={**record.metadata, **encode(metadata)})
            if tags is not None and tags != set(record.tags):
                record = models.edit(record.name, tags=tags)
        self.name, self.metadata, self.tags = record.name, dict(record.metadata), set(record.tags)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @classmethod
    def create(cls, name: str, *arguments: Any, **keywords: Any) -> Self:
        """Register a new model, and return it.

        Args:
            name: A name that no other model has.
            arguments: The constructor's further arguments.
            keywords: The constructor's keyword arguments.

        Raises:
            SlicewiseError: If a model with that name exists.
        """
        if name.strip() in [each.name for each in current_workspace().models.all(archived=True)]:
            raise SlicewiseError(f"There is a model {quoted(name)} already. Load it.")
        return cls(name, *arguments, **keywords)

    @classmethod
    def load_all(cls, *, tags: Iterable[str] | None = None) -> list[Self]:
        """Load the models that have all of these tags, oldest first, without their `infer`.

        Archived models are left out, and so are those that only other workflows have tested.
        """
        workspace, wanted = current_workspace(), checked_tags(tags or ())
        uploads = workspace.models.uploads()
        is_own = uploads["dataset"].isin(list(stored_names(workspace, cls.workflow).values()))
        of_others = set(uploads["model"]) - set(uploads.loc[is_own, "model"])
        return [
            cls(each.name)
            for each in workspace.models.all()
            if wanted <= set(each.tags) and each.name not in of_others
        ]

    @classmethod
    def load(cls, name: str, infer: Callable[[Any], Any] | None = None) -> Self:
        """Load a registered model.

        Args:
            name: The model's name.
            infer: A function from one sample to its inference. Functions are not stored.

        Raises:
            SlicewiseError: If no model has that name.
        """
        model = cls(current_workspace().models.get(name).name)
        model.infer = infer
        return model

    def load_inferences(self, test_case: TestCase) -> list[tuple[Any, ...]]:
        """Return the stored inferences on a test case. Samples that have none are left out.

        Returns:
            For a workflow of your own, triples of a sample, its ground truth and its inference.
            For a ready-made module, pairs of a sample and its inference.

        Raises:
            SlicewiseError: If the test case is of another workflow.
        """
        return list(self.iter_inferences(test_case))

    def iter_inferences(self, test_case: TestCase) -> Iterator[tuple[Any, ...]]:
        """Iterate over the stored inferences on a test case, as `load_inferences` lists them."""
        if test_case.workflow.name != self.workflow.name:
            raise SlicewiseError("The model and the test case must be of one workflow.")
        if not test_case.version:
            return iter(())
        with closing(test_case._home.journal(self.name)) as journal:
            answers = journal.read().given
        return (
            self.workflow.with_inference(record, answers[key])
            for key, record in test_case._records().items()
            if key in answers
        )
