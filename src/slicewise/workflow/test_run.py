"""Testing a model on a workflow's suites."""

from slicewise.sdk.custom import TestRun, test

__all__ = ["TestRun", "test"]
