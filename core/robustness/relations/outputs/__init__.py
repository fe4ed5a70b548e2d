"""The kinds of output that a relation can compare. A task names the one that its models give."""
