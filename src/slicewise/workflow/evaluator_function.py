"""What an evaluator that is a function takes and returns."""

from slicewise.sdk.evaluators import (
    BasicEvaluatorFunction,
    EvaluationResults,
    TestCases,
    no_op_evaluator,
)

__all__ = ["BasicEvaluatorFunction", "EvaluationResults", "TestCases", "no_op_evaluator"]
