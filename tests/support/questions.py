"""A stored dataset of texts on four topics, with embeddings. The candidate loses on the first."""

import numpy as np

from making import answers, source

SUBJECTS = np.array(["refunds", "delivery", "passwords", "invoices"])


def store_questions(workspace, count=240, *, embedded=True):
    """Return the two runs. Sample `n` is on topic `n % 4`, and broke if `n % 8` is 0."""
    at = np.arange(count)
    texts = [f"Question {n} is about {SUBJECTS[n % 4]}" for n in at]
    vectors = np.eye(16)[at % 4] + np.random.default_rng(0).normal(0, 0.1, (count, 16))
    vectors[7] = vectors[3]  # a duplicate, with another label
    passes = {"old": at % 40 != 1, "new": (at % 8 != 0) & (at != 1)}
    files = {name: source(answers(each, text=texts), name) for name, each in passes.items()}
    check = workspace.check(inferences=files, embeddings=vectors if embedded else None)
    workspace.datasets.store(check, "Questions")
    return [workspace.runs.run(name, workspace.suites.get("Questions")) for name in files]
