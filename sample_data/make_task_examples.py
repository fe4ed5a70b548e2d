"""Write a small made-up example of each task that the demo lacks. No real model is behind them.

Run it with `python -m slicewise.sample_data.make_task_examples`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from slicewise.sample_data import TASKS

Generator = np.random.Generator
SAMPLES, SENTENCES = 200, 140


def regression(rng: Generator) -> pd.DataFrame:
    """Minutes to a delivery. v2 is closer, except that it underestimates in rain."""
    weather = rng.choice(["dry", "rain"], SAMPLES, p=[0.7, 0.3])
    minutes = rng.gamma(9, 3.5, SAMPLES) + 8 * (weather == "rain")
    v2 = minutes + rng.normal(0, 2, SAMPLES) - 6 * (weather == "rain")
    columns = {"target": minutes, "pred_v1": minutes + rng.normal(0, 4, SAMPLES), "pred_v2": v2}
    return pd.DataFrame({"weather": weather, **columns}).round(1)


def multilabel(rng: Generator) -> pd.DataFrame:
    tags = np.array(["billing", "delivery", "refund", "urgent"])
    true = rng.random((SAMPLES, len(tags))) < 0.35
    sets = {"labels": true} | {
        name: true ^ (rng.random(true.shape) < slips)
        for name, slips in (("pred_v1", 0.1), ("pred_v2", 0.04))
    }
    columns = {name: ["|".join(tags[row]) for row in each] for name, each in sets.items()}
    return pd.DataFrame({"channel": rng.choice(["chat", "mail"], SAMPLES), **columns})


def verification(rng: Generator) -> pd.DataFrame:
    """v2 separates better, except in dim light."""
    pairs, first = 3 * SAMPLES, rng.integers(100, size=3 * SAMPLES)
    same, light = np.arange(pairs) % 2 == 0, rng.choice(["bright", "dim"], pairs, p=[0.7, 0.3])
    second = np.where(same, first, (first + rng.integers(1, 100, pairs)) % 100)
    table = pd.DataFrame(
        {"identity_a": first, "identity_b": second, "same": same * 1, "light": light}
    )
    for name, gap in (("v1", 0.42), ("v2", np.where(light == "dim", 0.3, 0.55))):
        table[f"similarity_{name}"] = (0.1 + same * gap + rng.normal(0, 0.1, pairs)).round(3)
    return table


def text(rng: Generator) -> pd.DataFrame:
    parts = [
        ["the council", "a local school", "the harbour board", "one rail firm"],
        ["approves", "delays", "drops", "reviews"],
        ["plans for a", "funding for its", "work on the"],
        ["new bridge", "night ferry", "second library", "solar roof"],
        ["after long talks", "until early spring", "despite rising costs", "in close vote"],
    ]
    true = [[rng.choice(each) for each in parts] for _ in range(SAMPLES)]
    table = pd.DataFrame(
        {"desk": rng.choice(["city", "region"], SAMPLES), "reference": map(" ".join, true)}
    )
    for name, kept in (("pred_v1", 0.3), ("pred_v2", 0.55)):
        table[name] = [
            " ".join(
                part if rng.random() < kept else rng.choice(parts[at])
                for at, part in enumerate(each)
            )
            for each in true
        ]
    return table


def entities(rng: Generator) -> pd.DataFrame:
    """Names in short messages. v2 finds more of them, but cuts long names of firms short."""
    names = {
        "PER": ["Ada Brook", "Omar", "Li Wen", "Marta Silva", "Jonas"],
        "ORG": ["Harbour Rail Company", "Northwind", "Blue Fern Bank", "City Water"],
        "LOC": ["Lisbon", "New Delhi", "Oslo", "Lake Tana", "Quito"],
    }
    forms = [
        "PER joined ORG in LOC last spring",
        "ORG opens an office in LOC",
        "we met PER on the way to LOC",
        "ask PER whether ORG has paid",
    ]
    rows = []
    for _ in range(SENTENCES):
        row: dict[str, list[str]] = {"tokens": [], "tags": [], "pred_v1": [], "pred_v2": []}
        for part in rng.choice(forms).split():
            words = rng.choice(names[part]).split() if part in names else [part]
            row["tokens"] += words
            for column, slips in (("tags", 0), ("pred_v1", 0.18), ("pred_v2", 0.05)):
                kind = part if part in names else "O"
                if rng.random() < (slips if part in names else slips / 10):
                    kind = rng.choice([*names, "O"])
                tags = [f"{'I' if at else 'B'}-{kind}" for at in range(len(words))]
                if column == "pred_v2" and len(words) > 2 and rng.random() < 0.6:
                    tags[-1] = "O"
                row[column] += ["O"] * len(words) if kind == "O" else tags
        rows.append({name: " ".join(cells) for name, cells in row.items()})
    return pd.DataFrame(rows).assign(channel=rng.choice(["chat", "mail"], SENTENCES))


def transcripts(rng: Generator) -> pd.DataFrame:
    """Spoken requests. v2 mishears less, except that it drops words on the phone."""
    parts = [
        ["please", "could you", "i would like to"],
        ["book", "cancel", "move", "check"],
        ["the train to", "my flight to", "a room in"],
        ["lisbon", "oslo", "new delhi", "quito"],
        ["for monday", "at nine", "next week", "for two people"],
    ]
    alike = {"for": "four", "to": "two", "two": "to", "week": "weak", "check": "cheque"}
    true = [" ".join(rng.choice(each) for each in parts) for _ in range(SENTENCES)]
    line = rng.choice(["headset", "phone"], SENTENCES, p=[0.6, 0.4])
    table = pd.DataFrame({"line": line, "transcript": true})
    for name, slips, on_the_phone in (("pred_v1", 0.25, 0.0), ("pred_v2", 0.05, 0.2)):
        table[name] = [
            " ".join(
                alike.get(word, word) if rng.random() < slips else word
                for word in words.split()
                if rng.random() >= on_the_phone * (own == "phone")
            )
            for words, own in zip(true, line, strict=True)
        ]
    return table


def retrieval(rng: Generator) -> dict[str, str]:
    """TREC judgements for 60 queries, and two runs of 15 items for each."""
    relevant = {f"q{at}": rng.choice(80, 3, replace=False) for at in range(60)}
    files = {"retrieval.qrels": [f"{q} 0 d{item} 1" for q, own in relevant.items() for item in own]}
    for name, skill in (("v1", 1.0), ("v2", 1.4)):
        lines = files[f"retrieval-{name}.run"] = []
        for query, own in relevant.items():
            score = rng.normal(size=80) + skill * np.isin(np.arange(80), own)
            best = enumerate(np.argsort(-score)[:15], start=1)
            lines += [f"{query} Q0 d{item} {rank} {score[item]:.3f} {name}" for rank, item in best]
    return {name: "\n".join(lines) + "\n" for name, lines in files.items()}


def write(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for make in (regression, multilabel, verification, text, entities, transcripts):
        table = make(np.random.default_rng(0))
        table.to_csv(folder / f"{make.__name__}.csv", index_label="id", lineterminator="\n")
    for name, lines in retrieval(np.random.default_rng(0)).items():
        (folder / name).write_text(lines, newline="\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else TASKS)
