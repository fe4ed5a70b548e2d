"""The `Model` class, which registers a model in the workspace."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from slicewise.core.errors import SlicewiseError
from slicewise.sdk.current import current_workspace
from slicewise.sdk.serialization import encode
from slicewise.sdk.workflows import Workflow


class Model:
    """A model under test. It is registered in the workspace if its name is new.

    Args:
        name: The model's identity. Inferences are stored under it, so give new weights a new name.
        infer: A function from one sample to its inference. A `TestRun` can do without it.
        metadata: DatasetColumns about the model, which are merged into any that are stored.

    Raises:
        SlicewiseError: If the name cannot be used, or `infer` is not callable.
    """

    workflow: ClassVar[Workflow]

    def __init__(
        self,
        name: str,
        infer: Callable[[Any], Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        if infer is not None and not callable(infer):
            raise SlicewiseError("`infer` must be a function. Give metadata by name: metadata=...")
        models, self.infer = current_workspace().models, infer
        try:
            record = models.register(name, metadata=encode(metadata or {}))
        except SlicewiseError:
            if name.strip() not in [each.name for each in models.all(archived=True)]:
                raise
            record = models.get(name.strip())
            if metadata is not None:
                record = models.edit(record.name, metadata={**record.metadata, **encode(metadata)})
        self.name, self.metadata = record.name, dict(record.metadata)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @classmethod
    def load(cls, name: str, infer: Callable[[Any], Any] | None = None) -> Self:
        """Load a registered model by name, and give it the function `infer`.

        Raises:
            SlicewiseError: If no model has that name.
        """
        model = cls(current_workspace().models.get(name).name)
        model.infer = infer
        return model
