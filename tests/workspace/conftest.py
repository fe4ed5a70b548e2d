import numpy as np
import pytest

from making import answers, check


@pytest.fixture
def filled(workspace):
    """The dataset "d" of 100 samples: "baseline" passes the first 80, "candidate" the first 90."""
    metadata = {"weather": ["sun", "rain"] * 50, "speed": np.arange(100)}
    models = (answers(np.arange(100) < passes, **metadata) for passes in (80, 90))
    workspace.datasets.store(check(*models), "d")
    return workspace
