"""Seeded simulations of how often the statistics are right. It fails if one misses its target.

Each trial goes through the same `Comparison` as a user's files. The tests run the same, briefly.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

import gate_trials
import make_coco
import ranking_trials
import weight_trials
from simulated import PAIRS, Detectors, by_video, classifiers, metadata
from slicewise import Comparison, Rules, Settings, Workspace
from slicewise.core.model.dataset_columns import columns_of

Generator = np.random.Generator
FULL_POPULATION = 12_000


def flipped(
    rng: Generator,
    samples: int,
    broken: float,
    fixed: float,
    frames: int = 1,
    *,
    margin: float = 0.01,
    sliced: bool = False,
    described: bool = True,
) -> Comparison:
    table = metadata(rng, samples, frames=frames)
    if not described:  # reading the metadata takes longer than an interval does
        table = table.filter(["video"])
    chances = [
        by_video(rng, each, samples // frames, frames) if frames > 1 else each
        for each in (broken, fixed)
    ]
    check = classifiers(rng, table, broken=chances[0], fixed=chances[1])
    rules = Rules(
        margin=margin, group_by="video" if frames > 1 else None, slice_by=PAIRS if sliced else ()
    )
    return Workspace().compare_files(check, rules=rules)


def accuracy_is_covered(
    rng: Generator, samples: int, broken: float, fixed: float, frames: int = 1
) -> bool:
    return _covers(flipped(rng, samples, broken, fixed, frames, described=False), fixed - broken)


@lru_cache(maxsize=1)
def _detectors(population: int, videos: bool, classes: int = 80) -> tuple[Detectors, float]:
    made = Detectors.made(population, handicap=0.1, videos=videos, seed=0, classes=classes)
    return made, made.true_change


def ap_is_covered(
    rng: Generator, videos: bool, classes: int = 80, population: int = FULL_POPULATION
) -> bool:
    detectors, change = _detectors(population, videos, classes)
    return _covers(detectors.drawn(rng, 300), change)


def _covers(comparison: Comparison, change: float) -> bool:
    low, high = comparison.change.low, comparison.change.high
    return low is not None and high is not None and low <= change <= high


def equals_fail(rng: Generator, frames: int) -> bool:
    """With no margin at all, which is the hardest case."""
    return flipped(rng, 10_000, 0.05, 0.05, frames, margin=0, sliced=True).verdict.outcome == "fail"


def equals_have_a_finding(rng: Generator, frames: int) -> bool:
    return bool(flipped(rng, 10_000, 0.05, 0.05, frames, margin=0).discover().findings)


def equal_detectors_have_a_finding(rng: Generator) -> bool:
    detectors = Detectors.made(1500, handicap=0, videos=False, seed=int(rng.integers(2**31)))
    return bool(detectors.drawn(rng, 1500, margin=0).discover().findings)


def an_even_loss_has_a_finding(rng: Generator) -> bool:
    return bool(flipped(rng, 10_000, 0.08, 0.04).discover().findings)


def accuracy_at_the_margin_passes(rng: Generator, frames: int) -> bool:
    return flipped(rng, 2000, 0.03, 0.02, frames).verdict.outcome == "pass"


def ap_at_the_margin_passes(rng: Generator, population: int = FULL_POPULATION) -> bool:
    detectors, change = _detectors(population, False, 80)
    return detectors.drawn(rng, 300, margin=-change).verdict.outcome == "pass"


PLANTED = {  # each holds 5% of the samples
    "one value": "scene == 'scene 4'",
    "two values": "weather == 'weather 2' and time == 'time 1'",
    "three values": "weather == 'weather 1' and camera == 'camera 0' and scene == 'scene 0'",
    "a value and a range": "season == 'season 0' and speed >= 96",
}


def planted_is_first(rng: Generator, planted: str, disagreement: float) -> bool:
    """The first finding must be the planted slice; for a range, share 70% of their samples."""
    table = metadata(rng, 50_000)
    inside = np.asarray(table.eval(PLANTED[planted]))
    flips = np.where(inside, max(disagreement, 0.1), disagreement)
    check = classifiers(
        rng, table, broken=flips / 2 + 0.05 * inside, fixed=flips / 2 - 0.05 * inside
    )
    findings = Workspace().compare_files(check).discover().findings
    if not findings:
        return False
    found = columns_of(check.accepted().dataset).samples_where(findings[0].condition)
    return bool(
        (found & inside).sum() / (found | inside).sum() >= (0.7 if "range" in planted else 1)
    )


def rain_at_night_is_first(rng: Generator, images: int = 5000) -> bool:
    with tempfile.TemporaryDirectory() as name:
        make_coco.generate(folder := Path(name), images, seed=int(rng.integers(1, 2**31)))
        models = {model: folder / f"model_{model}.json" for model in "ab"}
        check = Workspace().check(
            truth=folder / "gt.json", metadata=folder / "metadata.csv", inferences=models
        )
    comparison = Workspace().compare_files(check, settings=Settings(resamples=20))
    first = [each.to_dict()["where"] for each in comparison.discover().findings[:1]]
    rises = (comparison.change.value or 0) > 0
    return rises and first == [{"weather": "rain", "time_of_day": "night"}]


@dataclass(frozen=True)
class Simulation:
    name: str
    trial: Callable[[Generator], bool]
    trials: int
    least: float = 0
    most: float = 1
    seeded_as: str = ""  # two simulations that count the same trials share this

    def hits(self, trials: int) -> int:
        rng = np.random.default_rng(list((self.seeded_as or self.name).encode()))
        return sum(self.trial(rng) for _ in range(trials))

    def meets_its_target(self, hits: int, trials: int) -> bool:
        """Within the simulation's own sampling error."""
        low, high = binomtest(hits, trials).proportion_ci()
        return bool(high >= self.least and low <= self.most)


def _covered(name: str, trial: Callable[[Generator], bool], trials: int) -> Simulation:
    return Simulation(f"Interval covers: {name}", trial, trials, 0.93, 0.97)


def _rare(name: str, trial: Callable[[Generator], bool], trials: int) -> Simulation:
    return Simulation(name, trial, trials, most=0.05)


SIMULATIONS = [
    _covered("accuracy, 1,000 samples", lambda r: accuracy_is_covered(r, 1000, 0.06, 0.04), 2000),
    _covered(
        "accuracy, 30 groups of 50", lambda r: accuracy_is_covered(r, 1500, 0.06, 0.04, 50), 2000
    ),
    Simulation(
        "Interval covers: accuracy, about 4 flips",
        lambda r: accuracy_is_covered(r, 200, 0.015, 0.005),
        2000,
        least=0.92,
    ),
    Simulation(
        "Interval covers: accuracy, about 4 flips in 20 groups",
        lambda r: accuracy_is_covered(r, 200, 0.015, 0.005, 10),
        2000,
        least=0.92,
    ),
    _covered(
        "AP of 2 classes, 30 groups of 10", partial(ap_is_covered, videos=True, classes=2), 1000
    ),
    _covered("AP of 2 classes, 300 images", partial(ap_is_covered, videos=False, classes=2), 1000),
    _covered("AP of 80 classes, 30 groups of 10", partial(ap_is_covered, videos=True), 1000),
    _covered("AP of 80 classes, 300 images", partial(ap_is_covered, videos=False), 1000),
    _rare("At the margin, passes: AP", ap_at_the_margin_passes, 1000),
    _rare(
        "At the margin, passes: accuracy", partial(accuracy_at_the_margin_passes, frames=1), 2000
    ),
    _rare(
        "At the margin, passes: accuracy in groups",
        partial(accuracy_at_the_margin_passes, frames=50),
        2000,
    ),
    _rare("Equal models fail: 399 slices", partial(equals_fail, frames=1), 400),
    _rare("Equal models fail: 399 slices in groups", partial(equals_fail, frames=20), 400),
    _rare(
        "Equal models have a finding: classifiers", partial(equals_have_a_finding, frames=1), 400
    ),
    _rare("Equal models have a finding: in groups", partial(equals_have_a_finding, frames=20), 400),
    _rare("Equal models have a finding: detectors", equal_detectors_have_a_finding, 100),
    _rare("An even loss of 4 points has a finding", an_even_loss_has_a_finding, 400),
    *(
        Simulation(
            f"Planted loss is first: {planted}, {disagreement:.0%} disagree",
            partial(planted_is_first, planted=planted, disagreement=disagreement),
            200,
            least=0.95,
        )
        for planted, disagreement in [("two values", 0.02), *((each, 0.2) for each in PLANTED)]
    ),
    Simulation("Rain at night is first while AP rises", rain_at_night_is_first, 20, least=0.95),
    *(
        Simulation(
            f"Gate, equal models {what}: {kind}", partial(trial, kind=kind), 400, 0, most, kind
        )
        for kind in gate_trials.EQUAL_MODELS
        for what, trial, most in (
            ("fail", gate_trials.equals_fail, 0.05),
            ("are doubted", gate_trials.equals_are_doubted, 0.01),
        )
    ),
    *(
        Simulation(
            f"Gate, a lost {part} fails: {classes:,} classes",
            partial(gate_trials.lost_part_fails, part=part, classes=classes),
            200,
            least=0.95,
        )
        for part in ("class", "slice")
        for classes in (10, 1000)
    ),
    *(
        Simulation(
            f"Gate, a lost {part} fails: detectors",
            partial(gate_trials.lost_objects_fail, part=part),
            200,
            least=0.95,
        )
        for part in ("class", "slice")
    ),
    *(
        Simulation(
            f"Ranking, the best of ten is tied: {what}",
            partial(ranking_trials.best_is_tied, frames=frames, metric=metric),
            400,
            least=0.95,
        )
        for what, frames, metric in (
            ("accuracy", 1, "accuracy"),
            ("30 groups of 50", 50, "accuracy"),
            ("macro F1", 1, "macro_f1"),
        )
    ),
    *(
        _covered(
            f"weighted {metric}, weights {weights}",
            partial(weight_trials.change_is_covered, metric=metric, weights=weights),
            2000 if metric == "average_precision" else 600,
        )
        for metric, weights in (
            ("accuracy", "whole"),
            ("accuracy", "lognormal"),
            ("accuracy", "by class"),
            ("accuracy", "by group"),
            ("roc_auc", "lognormal"),
            ("average_precision", "by class"),
            ("average_precision", "of 1 and 50"),
            ("f1", "by class"),
            ("mae", "lognormal"),
        )
    ),
    *(
        _rare(
            f"At the margin, passes: weighted, {heavy} samples hold {share:.0%}",
            partial(weight_trials.passes_at_the_margin, heavy=heavy, share=share),
            150,
        )
        for heavy, share in ((10, 0.1), (100, 0.5))
    ),
    _rare("Ranking, one that is 5 points worse is tied", ranking_trials.worse_is_tied, 200),
    _rare("Ranking, any of ten at the margin passes", ranking_trials.any_at_the_margin_passes, 200),
    *(
        _rare(
            f"Recipes, {what}",
            partial(
                ranking_trials.recipe_gets, outcome=outcome, luck=luck, loss=loss, margin=margin
            ),
            300,
        )
        for what, outcome, luck, loss, margin in (
            ("equal ones fail: luck of 1 point", "fail", 0.01, 0, 0.01),
            ("equal ones fail: 3 points, no margin", "fail", 0.03, 0, 0),
            ("one at the margin passes", "pass", 0.005, 0.01, 0.01),
        )
    ),
    Simulation(
        "Recipes, one that lost a slice fails",
        partial(ranking_trials.recipe_gets, outcome="fail", luck=0.01, at_night=0.25),
        100,
        least=0.95,
    ),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run those whose names hold this")
    parser.add_argument("--share", type=float, default=1, help="of the usual trials")
    options, missed = parser.parse_args(), False
    for each in (each for each in SIMULATIONS if options.only in each.name):
        hits = each.hits(trials := max(round(each.trials * options.share), 1))
        low, high = binomtest(hits, trials).proportion_ci()
        met = each.meets_its_target(hits, trials)
        missed |= not met
        figures = f"{hits / trials:.1%} of {trials:,} ({low:.1%} to {high:.1%})"
        print(f"{each.name:<57} {figures}{'' if met else '  MISSED'}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
