"""A small workspace with one of everything, and a way to tell whether two hold the same."""

import numpy as np
import pandas as pd

from making import source
from projects import share
from slicewise import OneOf, Rules, metamorphic


def labels(size=60):
    return pd.DataFrame(
        {"id": range(size), "label": np.arange(size) % 3, "side": ["l", "r"] * (size // 2)}
    )


def answers(wrong, size=60):
    """The first `wrong` are."""
    return pd.DataFrame(
        {"id": range(size), "prediction": (np.arange(size) + (np.arange(size) < wrong)) % 3}
    )


def upload(workspace, model, table, dataset="Signs", **how):
    check = workspace.check(inferences={model: source(table, f"{model}.csv")}, dataset=dataset)
    workspace.datasets.store(check, **how)


def begin(workspace):
    """The dataset Signs, with a suite, and v1 in production."""
    workspace.datasets.store(workspace.check(truth=source(labels(), "truth.csv")), "Signs")
    workspace.suites.save_case("Signs", "Left", OneOf("side", ["l"]))
    suite = workspace.suites.save(
        "Signs", "Release", ["Left"], rules=Rules(exact=True, samples="all")
    )
    upload(workspace, "v1", answers(6))
    run = workspace.runs.run("v1", suite)
    workspace.decisions.record("approve", None, run, reason="The first", made_by="release")
    return suite


def fill(workspace):
    suite = begin(workspace)
    workspace.history.pin(1, "launch")
    upload(workspace, "v2", answers(12)[:30])
    upload(workspace, "v2", answers(12)[30:])
    second = workspace.runs.run("v2", suite)
    workspace.decisions.record("reject", 1, second, reason="Worse", made_by="release")
    corrected = labels().assign(label=lambda t: t["label"].mask(t["id"] == 59, 0))
    workspace.datasets.store(workspace.check(truth=source(corrected, "truth.csv"), dataset="Signs"))
    workspace.runs.repeat(second)
    workspace.flags.add("Signs", "7", note="Looks like 2")
    workspace.models.edit("v1", description="The old one", metadata={"size": 3})

    boxes = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "car"}]}
    box = {"image_id": 1, "category_id": 1, "bbox": [1, 2, 30, 40]}
    files = (
        source(boxes | {"annotations": [box]}, "t.json"),
        source([box | {"score": 0.7}], "d.json"),
    )
    workspace.datasets.store(
        workspace.check(truth=files[0], inferences={"finder": files[1]}), "Cars"
    )
    workspace.runs.run("finder", workspace.suites.get("Cars"))
    for number in (1, 2):
        share(workspace, number, {"a": 30 + number}, files={"out.txt": b"%d" % number})
    name = workspace.robustness.prepare("Signs", metamorphic.irrelevant_column("side"), most=5).name
    variants = workspace.robustness.plan(name).variants
    said = dict.fromkeys([*variants["before"], *variants["after"][:3]], "0")
    workspace.robustness.add_answers(name, "v1", said | dict.fromkeys(variants["after"][3:], "1"))


def add_a_settled_doubt_and_an_accepted_loss(workspace):
    """The baseline is confirmed to be no copy of the truth, and the candidate loses a class."""
    truth = labels(300)
    lossy = truth[["id"]].assign(prediction=np.minimum(truth["label"], 1))
    files = {"a": source(truth[["id", "label"]], "a.csv"), "b": source(lossy, "b.csv")}
    workspace.datasets.store(workspace.check(truth=source(truth), inferences=files), "Doubts")
    runs = [workspace.runs.run(name, workspace.suites.get("Doubts")) for name in files]
    comparison = workspace.compare(*runs)
    workspace.runs.confirm(comparison.doubts[0], *runs, made_by="release")
    workspace.suites.accept(workspace.suites.get("Doubts"), *comparison.losses, reason="Retired")
    workspace.decisions.record("approve", *runs, reason="As accepted", made_by="release")


def summary(workspace):
    """As plain JSON. Each run's figures are worked out again from its stored data."""
    facts = ("model", "dataset", "dataset_version", "suite", "suite_version", "revision")
    runs = [
        [*(getattr(run, fact) for fact in facts), dict(run.metrics), workspace.evaluate(run).values]
        for run in workspace.runs.all()
    ]
    names = [each.name for each in workspace.datasets.all()]
    return {
        "runs": sorted(runs, key=lambda run: run[:6]),
        "models": [[m.name, m.description, dict(m.metadata)] for m in workspace.models.all()],
        "suites": [
            [s.dataset, s.name, s.rules.to_dict()] for s in workspace.suites.all(history=True)
        ],
        "decisions": [
            [
                d.action,
                d.made_by,
                d.candidate.model,
                workspace.decisions.comparison(d).verdict.outcome,
            ]
            for d in workspace.decisions.all()
        ],
        "milestones": [
            [m.name, m.run.model] for n in names for m in workspace.history.milestones(n)
        ],
        "flags": [[f.sample, f.note] for name in names for f in workspace.flags.all(name)],
        "files": [
            workspace.batches.path_of(output.files["out.txt"]).read_text()
            for record in workspace.batches.all()
            for output in workspace.batches.load(record).outputs
        ],
    }
