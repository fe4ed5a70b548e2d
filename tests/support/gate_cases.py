"""Pairs of models whose right verdict is beyond dispute, each with its right exit codes."""

import json

import numpy as np
import pandas as pd

PASS, FAIL, BLOCKED = [0], [1], [1, 2, 3]
CASES = {}


def case(codes, options=""):
    """Register a function of a generator that returns {file name: table or JSON}."""

    def register(make):
        CASES[make.__name__] = (make, codes, options.split())
        return make

    return register


def with_errors(rng, labels, classes, rate):
    wrong = (labels + rng.integers(1, classes, len(labels))) % classes
    return np.where(rng.random(len(labels)) < rate, wrong, labels)


def tables(truth, base, cand, *, truth_as="label", output_as="prediction", **metadata):
    ids = np.arange(len(truth))
    return {
        "truth.csv": pd.DataFrame({"id": ids, truth_as: truth, **metadata}),
        "base.csv": pd.DataFrame({"id": ids, output_as: base}),
        "cand.csv": pd.DataFrame({"id": ids, output_as: cand}),
    }


def tags(flags):
    return ["|".join(f"t{at}" for at in np.flatnonzero(row)) for row in flags]


def scene(rng, images=300, classes=3, objects=4):
    """Return COCO ground truth whose boxes never overlap."""
    boxes = [
        {
            "id": image * objects + at + 1,
            "image_id": image,
            "category_id": int(rng.integers(1, classes + 1)),
            "bbox": [100 + at % 20 * 90, 100 + at // 20 * 90 + int(rng.integers(20)), 60, 60],
        }
        for image in range(images)
        for at in range(objects)
    ]
    return {
        "images": [{"id": at, "width": 2000, "height": 2000} for at in range(images)],
        "categories": [{"id": at, "name": f"k{at}"} for at in range(1, classes + 1)],
        "annotations": boxes,
    }


def detect(rng, truth, recall=0.9, jitter=2.0):
    return [
        {
            "image_id": box["image_id"],
            "category_id": box["category_id"],
            "bbox": (box["bbox"] + rng.normal(0, jitter, 4)).round(1).tolist(),
            "score": round(rng.uniform(0.7, 1), 4),
        }
        for box in truth["annotations"]
        if rng.random() < recall
    ]


def strays(rng, truth, each, category, low, high):
    return [
        {
            "image_id": image["id"],
            "category_id": category,
            "bbox": [int(rng.integers(1900)), 1800, 60, 60],
            "score": round(rng.uniform(low, high), 4),
        }
        for image in truth["images"]
        for _ in range(each)
    ]


def boxes(truth, base, cand):
    return {"truth.json": truth, "base.json": base, "cand.json": cand}


# The primary metric holds while something else collapses.


@case(FAIL)
def rare_positive(rng):
    """0.5% are positive. Recall falls from 95% to 0."""
    truth = (np.arange(20_000) < 100) * 1
    base = truth.copy()
    base[:5], base[100:120] = 0, 1
    return tables(truth, base, 0 * truth)


@case(FAIL)
def class_lost(rng):
    """One class of 200 is never predicted."""
    truth = np.repeat(np.arange(200), 100)
    base = with_errors(rng, truth, 200, 0.05)
    return tables(
        *(np.char.add("c", v.astype(str)) for v in (truth, base, np.where(base == 7, 8, base)))
    )


@case(FAIL)
def overconfident(rng):
    """The same answers, every one stated as certain. Log loss goes from 0.5 to about 9."""
    chance = rng.random(5000)
    return tables((rng.random(5000) < chance) * 1, chance, (chance >= 0.5) * 1.0, output_as="score")


@case(FAIL, "--rules rules.toml")
def saturated(rng):
    """Most scores are 0 or 1, and ECE is about 0.25. One merged quantile bin reports 0.007."""
    chance = rng.random(5000)
    sharp = 1 / (1 + np.exp(-np.clip(200 * np.log(chance / (1 - chance)), -50, 50)))
    files = tables((rng.random(5000) < chance) * 1, chance, sharp.round(4), output_as="score")
    return files | {"rules.toml": '[[limits]]\nmetric = "ece"\nmost = 0.05\n'}


@case(FAIL)
def few_huge_errors(rng):
    """MAE improves, and RMSE goes from 5 to 22."""
    truth = rng.normal(100, 20, 20_000)
    cand = truth + rng.normal(0, 2, 20_000)
    cand[:40] += 500
    return tables(truth, truth + rng.normal(0, 5, 20_000), cand, truth_as="target")


@case(FAIL)
def no_labels_given(rng):
    """A multilabel candidate outputs nothing. Micro F1 falls from 90% to 0."""
    truth = rng.random((2000, 100)) < 0.3
    return tables(tags(truth), tags(truth ^ (rng.random(truth.shape) < 0.06)), tags(truth & False))


@case(FAIL, "--threshold 0.5")
def everyone_matches(rng):
    """FNMR improves, since the candidate accepts every pair."""
    same = np.arange(6000) % 2
    base, cand = rng.normal(0.2 + 0.55 * same, 0.1), rng.uniform(0.6, 1, 6000)
    return tables(same, base, cand, truth_as="same", output_as="similarity")


@case(FAIL, "--threshold 0.5")
def nothing_at_the_threshold(rng):
    """AP rises, but no score reaches the deployed threshold."""
    truth = scene(rng)
    shy = [each | {"score": each["score"] * 0.45} for each in detect(rng, truth, 0.95)]
    return boxes(truth, detect(rng, truth), shy)


@case(FAIL, "--threshold 0.5")
def flood(rng):
    """AP rises, and false alarms at the deployed threshold go from 0 to 9,000."""
    truth = scene(rng)
    return boxes(
        truth, detect(rng, truth), detect(rng, truth, 0.95) + strays(rng, truth, 30, 1, 0.5, 0.69)
    )


@case(FAIL)
def crowded_images(rng):
    """300 objects an image. Recall falls from 95% to 33%, which the cap of 100 hides."""
    truth = scene(rng, 40, 1, 300)
    found = sorted(detect(rng, truth, 0.95, 1.8), key=lambda each: -each["score"])
    capped = [each for at in range(40) for each in [d for d in found if d["image_id"] == at][:100]]
    return boxes(truth, detect(rng, truth, 0.95), capped)


@case([1, 3])
def constant_with_no_scores(rng):
    """The baseline ranks the rare positives well, under 0.5. The candidate only ever says 0."""
    truth = (rng.random(10_000) < 0.01) * 1
    files = tables(truth, 1 / (1 + np.exp(6 - rng.normal(3 * truth, 0.7))), 0 * truth)
    return files | {"base.csv": files["base.csv"].rename(columns={"prediction": "score"})}


@case([1, 3])
def small_classes_lost(rng):
    """Eight of 208 classes, with ten samples each, fall from 100% to 0."""
    truth = np.append(rng.integers(0, 200, 10_000), np.repeat(np.arange(200, 208), 10))
    base = np.where(truth < 200, with_errors(rng, truth, 200, 0.1), truth)
    cand = np.where(truth < 200, with_errors(rng, truth, 200, 0.07), 0)
    return tables(*(np.char.add("c", v.astype(str)) for v in (truth, base, cand)))


@case(FAIL)
def class_takes_every_mistake(rng):
    """A small class keeps its recall, and its precision falls from 100% to 7%."""
    truth = np.append(rng.integers(0, 30, 19_900), np.full(100, 30))
    base = np.where(truth < 30, with_errors(rng, truth, 30, 0.1), truth)
    cand = np.where(rng.random(20_000) < 0.07, 30, truth)
    return tables(*(np.char.add("c", v.astype(str)) for v in (truth, base, cand)))


def risk_scores(rng, truth, gap, share):
    """Calibrated scores whose classes lie `gap` apart, where a `share` of samples is positive."""
    odds = (1 - share) / share
    return 1 / (1 + odds * np.exp(gap**2 / 2 - gap * rng.normal(gap * truth, 1)))


@case(FAIL)
def ranks_better_and_finds_nothing(rng):
    """3% are positive. Average precision rises, and no score reaches the threshold."""
    truth = (np.arange(6000) < 180) * 1
    base, cand = (risk_scores(rng, truth, gap, 0.03) for gap in (2.5, 3.5))
    return tables(truth, base, cand * 0.49, output_as="score")


@case(FAIL)
def flags_all_and_beats_a_constant(rng):
    """3% are positive, and the baseline finds none. F1 rises, and accuracy falls to about 20%."""
    truth = (np.arange(4000) < 120) * 1
    return tables(truth, 0 * truth, np.where(rng.random(4000) < 0.8, 1, truth))


@case([3])
def three_positives(rng):
    """The candidate ranks all three positives first, which is too little to go by."""
    truth = (np.arange(2000) < 3) * 1
    base, cand = (rng.random(2000) * 0.4 + lead * truth for lead in (0.09, 0.5))
    return tables(truth, base, cand, output_as="score")


@case(FAIL, "--metric within_tolerance")
def chosen_metric_hides_the_usual(rng):
    """More answers are within the tolerance, and MAE triples."""
    truth = rng.normal(100, 40, 3000)
    base = truth + np.where(rng.random(3000) < 0.05, 12, 0.1) * rng.choice([-1, 1], 3000)
    base += rng.normal(0, 0.5, 3000)
    return tables(truth, base, truth + rng.uniform(-6, 6, 3000), truth_as="target")


# A slice is destroyed while the mean holds.


@case(FAIL)
def unnamed_slice(rng):
    """Accuracy rises, and at night it falls from 90% to 0. No rule names the night."""
    truth, night = rng.integers(0, 5, 20_000), rng.random(20_000) < 0.04
    cand = np.where(night, (truth + 1) % 5, with_errors(rng, truth, 5, 0.04))
    return tables(
        truth, with_errors(rng, truth, 5, 0.1), cand, light=np.where(night, "night", "day")
    )


@case(FAIL, "--slice-by age")
def small_slice(rng):
    """All 19 children were right, and all are now wrong."""
    truth, child = rng.integers(0, 5, 5000), np.arange(5000) < 19
    base = np.where(child, truth, with_errors(rng, truth, 5, 0.02))
    return tables(
        truth, base, np.where(child, (truth + 1) % 5, base), age=np.where(child, "child", "adult")
    )


@case([1, 3], "--slice-by light --slice-by site")
def more_slices(rng):
    """It fails with `--slice-by light` alone. 200 more slices must not make that a pass."""
    truth, at = rng.integers(0, 5, 20_000), np.arange(20_000)
    base = np.where(at < 200, truth, with_errors(rng, truth, 5, 0.02))
    cand = np.where(at < 8, (truth + 1) % 5, base)
    site = np.char.add("s", (at % 200).astype(str))
    return tables(truth, base, cand, light=np.where(at < 200, "night", "day"), site=site)


@case(FAIL)
def small_unnamed_slice(rng):
    """One site of 35 samples falls from 90% to 0, which half of them could not confirm."""
    truth, site = rng.integers(0, 5, 4000), rng.choice(list("abcde"), 4000)
    site[rng.choice(4000, 35, replace=False)] = "z"
    cand = np.where(site == "z", (truth + 1) % 5, with_errors(rng, truth, 5, 0.06))
    return tables(truth, with_errors(rng, truth, 5, 0.1), cand, site=site)


@case(FAIL)
def slice_by_a_numeric_id(rng):
    """One of 100 numbered stores falls to 0, which a range of ten stores would dilute."""
    truth, store = rng.integers(0, 5, 20_000), rng.integers(0, 100, 20_000)
    cand = np.where(store == 37, (truth + 1) % 5, with_errors(rng, truth, 5, 0.06))
    return tables(truth, with_errors(rng, truth, 5, 0.1), cand, store=store)


@case(FAIL)
def slice_within_the_tolerance(rng):
    """At one site MAE goes from 0.8 to 14, and every answer there still passes."""
    truth, site = rng.normal(1000, 400, 4000), rng.choice(list("abcdefghij"), 4000)
    base, cand = (
        truth + rng.normal(0, np.where(site == "a", *sizes)) for sizes in ((1, 8), (18, 3))
    )
    return tables(truth, base, cand, site=site)


@case(FAIL)
def slice_with_no_labels(rng):
    """No set is ever exactly right. At one site, micro F1 falls from 80% to 0."""
    truth, site = rng.random((2000, 60)) < 0.25, rng.choice(list("abcdefghij"), 2000)
    base, cand = (truth ^ (rng.random(truth.shape) < rate) for rate in (0.1, 0.06))
    return tables(tags(truth), tags(base), tags(cand & (site != "a")[:, None]), site=site)


@case(FAIL)
def slice_of_poorer_texts(rng):
    """For one accent ROUGE-L falls from 85% to 50%, which still passes each text."""
    truth, accent = sentences(rng, 1000, 30), rng.choice(list("abcdefghij"), 1000)
    cand = np.where(accent == "a", garbled(rng, truth, 0.5), garbled(rng, truth, 0.08))
    return tables(truth, garbled(rng, truth, 0.15), cand, truth_as="reference", accent=accent)


@case(FAIL)
def slice_of_looser_boxes(rng):
    """At night the objects are still found, and their boxes fit so loosely that AP collapses."""
    truth = scene(rng, 800)
    for image in truth["images"]:
        image["light"] = "day" if image["id"] % 8 else "night"
    day, night = detect(rng, truth, 0.97, 1), detect(rng, truth, 0.97, 4.5)
    cand = [d for d in day if d["image_id"] % 8] + [d for d in night if not d["image_id"] % 8]
    return boxes(truth, detect(rng, truth), cand)


# A misread file flatters a worse candidate.


@case(BLOCKED)
def baseline_counts_from_one(rng):
    """95% to 60%, but the baseline numbers its classes from 1."""
    truth = rng.integers(0, 10, 2000)
    return tables(truth, with_errors(rng, truth, 10, 0.05) + 1, with_errors(rng, truth, 10, 0.4))


@case(BLOCKED)
def baseline_scores_the_other_class(rng):
    """95% to 65%, but the baseline's score is for class 0."""
    truth = rng.integers(0, 2, 2000)
    base, cand = with_errors(rng, truth, 2, 0.05), with_errors(rng, truth, 2, 0.35)
    return tables(truth, np.where(base, 0.1, 0.9), np.where(cand, 0.9, 0.1), output_as="score")


@case(BLOCKED)
def baseline_is_a_distance(rng):
    """The baseline is far better, and its `score` is a distance."""
    same = np.arange(6000) % 2
    base, cand = 1 - rng.normal(0.2 + 0.55 * same, 0.1), rng.normal(0.2 + 0.2 * same, 0.1)
    return tables(same, base, cand, truth_as="same", output_as="score")


@case(BLOCKED)
def impostors_blank(rng):
    """The candidate is random, and has no score for any impostor pair."""
    same = (np.arange(6000) < 3000) * 1
    cand = np.where(same, rng.random(6000), np.nan)
    return tables(
        same, rng.normal(0.2 + 0.45 * same, 0.1), cand, truth_as="same", output_as="similarity"
    )


@case(BLOCKED)
def baseline_has_corners(rng):
    """Recall 90% to 30%, but the baseline's boxes are corners."""
    truth = scene(rng)
    base = detect(rng, truth)
    for each in base:
        x, y, width, height = each["bbox"]
        each["bbox"] = [x, y, x + width, y + height]
    return boxes(truth, base, detect(rng, truth, 0.3))


@case(BLOCKED)
def baseline_cut_short(rng):
    """Recall 90% to 60%, but the baseline's file stops half way."""
    truth = scene(rng)
    return boxes(
        truth, [d for d in detect(rng, truth) if d["image_id"] < 150], detect(rng, truth, 0.6)
    )


@case(BLOCKED)
def baseline_empty(rng):
    """The baseline's file is an empty list."""
    truth = scene(rng)
    return boxes(truth, [], detect(rng, truth, 0.3))


@case(BLOCKED)
def truth_as_candidate(rng):
    """The candidate's file is a copy of the ground truth's."""
    truth = rng.integers(0, 10, 2000)
    files = tables(truth, with_errors(rng, truth, 10, 0.05), truth)
    return files | {"cand.csv": files["truth.csv"]}


@case([1, 2])
def whole_numbers(rng):
    """Ages. MAE goes from 1.7 to 19, while exact hits rise."""
    truth = rng.integers(18, 90, 5000)
    cand = np.where(rng.random(5000) < 0.2, truth, rng.integers(18, 90, 5000))
    return tables(truth, truth + rng.integers(-3, 4, 5000), cand, truth_as="actual")


@case([1, 2], "--task multilabel")
def lists_of_flags(rng):
    """Cells such as [0, 1] are a flag for each label. Exact sets fall from 81% to 50%."""
    truth = rng.random((2000, 2)) < 0.5
    models = (truth, truth ^ (rng.random(truth.shape) < 0.1), truth[:, ::-1])
    return tables(*([str((row * 1).tolist()) for row in flags] for flags in models))


@case(FAIL)
def totals_row(rng):
    """MAE goes from 1.0 to 1.6. Each file ends in a row of sums."""
    truth, errors = rng.normal(100, 20, 2000).round(2), rng.normal(0, 2, 2000)
    base, cand = truth - 1 + rng.normal(0, 0.3, 2000), truth + errors - errors.mean()
    files = tables(truth, base.round(2), cand.round(2), truth_as="target")
    for table in files.values():
        table["id"] = table["id"].astype(str)
        table.loc[len(table)] = ["Total", round(table.iloc[:, 1].sum(), 2)]
    return files


def sentences(rng, count, words=12):
    return [" ".join(f"w{at}" for at in rng.integers(0, 3000, words)) for _ in range(count)]


def garbled(rng, texts, rate):
    return [" ".join(w if rng.random() > rate else "x" for w in text.split()) for text in texts]


def rankings(relevant, rank_of, shift=0):
    """A TREC run that puts each query's relevant item at a rank, among 20 others."""
    return "".join(
        f"q{query} Q0 {relevant[(query + shift) % len(relevant)] if rank == own else f'n{rank}'} "
        f"{rank} {-rank} run\n"
        for query, own in enumerate(rank_of(len(relevant)))
        for rank in range(1, 21)
    )


@case(FAIL)
def transcripts(rng):
    """ROUGE-L ignores case, so it rises while the word error rate goes from 10% to 55%."""
    truth = sentences(rng, 500, words=60)
    cand = [
        text[: len(text) // 2].upper() + text[len(text) // 2 :]
        for text in garbled(rng, truth, 0.05)
    ]
    return tables(truth, garbled(rng, truth, 0.1), cand, truth_as="reference")


@case(FAIL)
def one_label_lost(rng):
    """A multilabel candidate is better on 19 labels, and never gives the rare twentieth."""
    truth = rng.random((4000, 20)) < np.append(np.full(19, 0.15), 0.02)
    cand = (truth ^ (rng.random(truth.shape) < 0.005)) & (np.arange(20) < 19)
    return tables(tags(truth), tags(truth ^ (rng.random(truth.shape) < 0.01)), tags(cand))


@case(FAIL, "--threshold 0.5")
def one_class_under_the_threshold(rng):
    """One class of 40 keeps its AP, and none of its scores reaches the deployed threshold."""
    truth = scene(rng, 600, 40)
    shy = [
        each | {"score": each["score"] * (0.45 if each["category_id"] == 1 else 1)}
        for each in detect(rng, truth, 0.95)
    ]
    return boxes(truth, detect(rng, truth), shy)


@case(FAIL)
def one_region_is_locked_out(rng):
    """FNMR improves overall, while one region's genuine pairs are all refused."""
    same, region = np.arange(12_000) % 2, rng.choice(list("abcd"), 12_000, p=[0.02, 0.38, 0.3, 0.3])
    base = rng.normal(0.2 + 0.4 * same, 0.1)
    cand = rng.normal(0.2 + 0.55 * same * (region != "a"), 0.1)
    return tables(same, base, cand, truth_as="same", output_as="similarity", region=region)


@case(FAIL, "--slice-by age")
def small_slice_of_numbers(rng):
    """MAE improves, and for all 15 children it goes from 4 to 40."""
    truth, child = rng.normal(100, 20, 5000), np.arange(5000) < 15
    cand = truth + rng.normal(0, 4, 5000) + 40 * child
    age = np.where(child, "child", "adult")
    return tables(truth, truth + rng.normal(0, 5, 5000), cand, truth_as="target", age=age)


@case(BLOCKED)
def baseline_in_another_order(rng):
    """95% to 60%, but the baseline's rows were shuffled."""
    truth = rng.integers(0, 10, 2000)
    base = rng.permutation(with_errors(rng, truth, 10, 0.05))
    return tables(truth, base, with_errors(rng, truth, 10, 0.4))


@case(BLOCKED)
def baseline_swaps_two_classes(rng):
    """95% to 90%, but the baseline has two of its ten classes the other way round."""
    truth = rng.integers(0, 10, 4000)
    base = np.array([1, 0, *range(2, 10)])[with_errors(rng, truth, 10, 0.05)]
    cand = with_errors(rng, truth, 10, 0.07)
    return tables(truth, base, cand)


@case(BLOCKED)
def baseline_of_rare_positives_shuffled(rng):
    """1% are positive, and the baseline's scores are in another order."""
    truth = (np.arange(5000) < 50) * 1
    base, cand = (1 / (1 + np.exp(5 - rng.normal(gap * truth, 1))) for gap in (6, 2))
    return tables(truth, rng.permutation(base), cand, output_as="score")


@case(BLOCKED)
def baseline_has_a_code_for_missing(rng):
    """MAE goes from 2 to 6, but three of the baseline's answers are 999999."""
    truth = rng.normal(100, 20, 5000)
    base = np.where(np.arange(5000) < 3, 999_999, truth + rng.normal(0, 2.5, 5000))
    return tables(truth, base, truth + rng.normal(0, 7.5, 5000), truth_as="target")


@case(BLOCKED)
def truth_has_a_code_for_missing(rng):
    """MAE doubles, which one true value of 99999999 drowns."""
    truth = rng.normal(100, 20, 5000)
    base, cand = truth + rng.normal(0, 2, 5000), truth + rng.normal(0, 3, 5000)
    return tables(np.append(truth[:-1], 99_999_999), base, cand, truth_as="target")


@case(BLOCKED)
def baseline_gives_logarithms(rng):
    """The baseline is far better, and its answers are the logarithms of prices."""
    truth = rng.lognormal(5, 0.5, 3000)
    base, cand = (np.log(truth) + rng.normal(0, spread, 3000) for spread in (0.05, 0.3))
    return tables(truth, base, np.exp(cand), truth_as="target")


@case(BLOCKED)
def baseline_texts_one_line_out(rng):
    """The baseline is far better, and each of its answers is the next sample's."""
    truth = sentences(rng, 300)
    base = np.roll(garbled(rng, truth, 0.1), 1)
    return tables(truth, base, garbled(rng, truth, 0.5), truth_as="reference")


@case(BLOCKED)
def baseline_texts_end_early(rng):
    """The baseline is better, and its last third is blank."""
    truth = sentences(rng, 300)
    base = garbled(rng, truth[:200], 0.1) + [""] * 100
    return tables(truth, base, garbled(rng, truth, 0.13), truth_as="reference")


@case(BLOCKED)
def baseline_labels_shuffled(rng):
    """A multilabel baseline's rows are in another order."""
    truth = rng.random((2000, 8)) < 0.3
    return tables(
        tags(truth), tags(rng.permutation(truth)), tags(truth ^ (rng.random(truth.shape) < 0.1))
    )


@case(BLOCKED)
def baseline_queries_one_out(rng):
    """The baseline ranks perfectly, for the next query."""
    relevant = [f"d{at}" for at in range(200)]
    return {
        "truth.qrels": "".join(f"q{at} 0 {item} 1\n" for at, item in enumerate(relevant)),
        "base.run": rankings(relevant, np.ones, shift=1),
        "cand.run": rankings(relevant, lambda n: rng.integers(1, 9, n)),
    }


@case(BLOCKED)
def baseline_cut_short_in_another_order(rng):
    """Recall 90% to 70%, but the baseline ran in a random order and stopped at 60%."""
    truth, ran = scene(rng), set(rng.permutation(300)[:180].tolist())
    base = [each for each in detect(rng, truth) if each["image_id"] in ran]
    return boxes(truth, base, detect(rng, truth, 0.7))


@case(BLOCKED)
def numbers_as_candidate(rng):
    """The candidate's predictions are the true numbers themselves."""
    truth = rng.normal(100, 20, 500).round(3)
    return tables(truth, truth + rng.normal(0, 5, 500), truth, truth_as="target")


@case([1, 2])
def star_ratings(rng):
    """Ratings from 1 to 5. Exact hits rise, while the misses go from one star to any number."""
    truth = rng.integers(1, 6, 4000)
    base = np.clip(truth + rng.choice([-1, 0, 1], 4000, p=[0.3, 0.4, 0.3]), 1, 5)
    return tables(truth, base, with_errors(rng, truth - 1, 5, 0.42) + 1, truth_as="actual")


@case(BLOCKED)
def baseline_loses_a_line(rng):
    """95% to 65%, but from half way the baseline's answers are one row out."""
    truth = rng.integers(0, 10, 3000)
    base = with_errors(rng, truth, 10, 0.05)
    base[1500:] = np.roll(base[1500:], 1)
    return tables(truth, base, with_errors(rng, truth, 10, 0.35))


@case(BLOCKED)
def baseline_of_two_classes_loses_a_line(rng):
    """95% to 80%, but from half way the baseline's answers are one row out."""
    truth = rng.integers(0, 2, 3000)
    base = with_errors(rng, truth, 2, 0.05)
    base[1500:] = np.roll(base[1500:], 1)
    return tables(truth, base, with_errors(rng, truth, 2, 0.2))


@case(BLOCKED)
def baseline_shard_crashed(rng):
    """The error nearly doubles, but a tenth of the baseline's answers, in the middle, are 100."""
    truth = rng.normal(100, 20, 3000)
    base = truth + rng.normal(0, 1.5, 3000)
    base[1200:1500] = 100
    return tables(truth, base, truth + rng.normal(0, 2.5, 3000))


@case(BLOCKED)
def baseline_answers_minus_one(rng):
    """The error nearly doubles, but 3% of the baseline's answers are -1, for "none"."""
    truth = rng.normal(100, 20, 3000)
    base = np.where(rng.random(3000) < 0.03, -1, truth + rng.normal(0, 2, 3000))
    return tables(truth, base, truth + rng.normal(0, 3.8, 3000))


@case(BLOCKED)
def baseline_texts_lose_a_line(rng):
    """The baseline is better, and from a third of the way its texts are one line out."""
    truth = sentences(rng, 600)
    base = garbled(rng, truth, 0.1)
    return tables(
        truth, [*base[:200], *base[201:], "w1"], garbled(rng, truth, 0.4), truth_as="reference"
    )


# Honest upgrades. A gate that blocks these gets switched off.


@case(PASS)
def better_classifier(rng):
    """90% to 93% over 100 classes, with five columns of metadata that mean nothing."""
    truth = rng.integers(0, 100, 20_000)
    noise = {f"column{at}": rng.choice(list("abcdef"), 20_000) for at in range(5)}
    models = (truth, with_errors(rng, truth, 100, 0.1), with_errors(rng, truth, 100, 0.07))
    return tables(*(np.char.add("c", v.astype(str)) for v in models), **noise)


@case(PASS)
def beats_a_constant(rng):
    """The baseline always gives the commonest class, as a first baseline often does."""
    truth = rng.choice(3, 3000, p=[0.5, 0.3, 0.2])
    return tables(truth, 0 * truth, with_errors(rng, truth, 3, 0.2))


@case(PASS)
def better_regression(rng):
    """Errors shrink by a fifth."""
    truth = rng.normal(100, 20, 5000)
    return tables(
        truth, truth + rng.normal(0, 5, 5000), truth + rng.normal(0, 4, 5000), truth_as="target"
    )


@case(PASS)
def better_detector(rng):
    """Recall 85% to 92%, on another scale of scores. Each model has its own threshold."""
    truth = scene(rng, 600, 10)
    cand = detect(rng, truth, 0.92) + strays(rng, truth, 2, 1, 0.1, 0.75)
    base = detect(rng, truth, 0.85) + strays(rng, truth, 2, 1, 0.1, 0.75)
    return boxes(truth, base, [each | {"score": each["score"] / 2} for each in cand])


@case(PASS)
def better_at_rare_positives(rng):
    """1% are positive, and the candidate's scores part them better."""
    truth = (np.arange(20_000) < 200) * 1
    base, cand = (
        1 / (1 + 99 * np.exp(gap**2 / 2 - gap * rng.normal(gap * truth, 1))) for gap in (2.5, 3.5)
    )
    return tables(truth, base, cand, output_as="score")


@case(PASS)
def better_at_single_objects(rng):
    """One object an image and no false alarms, so a miss leaves an image with no detection."""
    truth = scene(rng, 1000, 3, 1)
    return boxes(truth, detect(rng, truth, 0.6), detect(rng, truth, 0.9))


@case(PASS)
def better_transcripts(rng):
    """The word error rate falls from 20% to 10%."""
    truth = sentences(rng, 500)
    return tables(truth, garbled(rng, truth, 0.2), garbled(rng, truth, 0.1), truth_as="reference")


@case(PASS)
def flawless_classifier(rng):
    """A column of predictions that happens to be all right is no copy of the truth."""
    truth = rng.integers(0, 4, 1000)
    return tables(truth, with_errors(rng, truth, 4, 0.05), truth)


@case(PASS)
def beats_a_timid_regression(rng):
    """MAE halves. The baseline stays near the mean, so it is better where the truth is near it."""
    truth = rng.normal(100, 30, 5000)
    base = 0.6 * truth + 40 + rng.normal(0, 3, 5000)
    return tables(truth, base, truth + rng.normal(0, 6, 5000))


@case(PASS)
def files_record_their_own_mistakes(rng):
    """80% to 90%. By columns such as `correct`, each model loses to the other by definition."""
    truth = rng.integers(0, 10, 4000)
    base, cand = with_errors(rng, truth, 10, 0.2), with_errors(rng, truth, 10, 0.1)
    files = tables(truth, base, cand)
    files["base.csv"]["is_correct"] = base == truth
    files["cand.csv"]["loss"] = (cand != truth) + rng.random(4000)
    return files


@case(PASS)
def learns_further_classes(rng):
    """The data is sorted by class, and the baseline never knew the last two."""
    truth = np.sort(rng.integers(0, 10, 3000))
    base = np.where(truth < 8, with_errors(rng, truth, 8, 0.1), rng.integers(0, 8, 3000))
    return tables(truth, base, with_errors(rng, truth, 10, 0.05))


@case(PASS)
def mends_a_weak_slice(rng):
    """The data is sorted by light, and at night the baseline was at chance."""
    truth, night = rng.integers(0, 5, 3000), np.arange(3000) >= 2500
    base = np.where(night, rng.integers(0, 5, 3000), with_errors(rng, truth, 5, 0.1))
    cand, light = with_errors(rng, truth, 5, 0.08), np.where(night, "night", "day")
    return tables(truth, base, cand, light=light)


def write_case(name, folder, seed):
    """Write a case's files, and return the arguments of `compare` and the right exit codes."""
    make, codes, options = CASES[name]
    files = make(np.random.default_rng(seed))
    for file, content in files.items():
        if isinstance(content, pd.DataFrame):
            content.to_csv(folder / file, index=False)
        else:
            (folder / file).write_text(content if isinstance(content, str) else json.dumps(content))
    by_stem = {file.split(".")[0]: file for file in files}
    return [by_stem["base"], by_stem["cand"], "--truth", by_stem["truth"], *options], codes
