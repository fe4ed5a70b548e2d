"""Plants a loss on one subject of real texts, and prints what discovery finds and calls it.

    python benchmarks/subject_trials.py headlines.csv headlines.npy

The table has a column `text` of English news, and `examples/write_embeddings.py` writes the
vectors. A subject is a list of keywords, so neither the vectors nor any one word defines it.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.embeddings import with_embeddings
from word_trials import compared, read

SUBJECTS = {
    "markets": "stocks?|shares?|dollar|yen|prices?|profits?|markets?|rates?|percent|earnings",
    "the Middle East": "iraqi?|iran(?:ian)?|israeli?|palestinians?|lebanon|syrian?|arafat|gaza",
    "violence": "kill(?:s|ed)?|dead|death|dies?|injured|toll|blast|bomb|crash|wounded|attack",
    "China": "china|chinese|beijing|shanghai|taiwan|hong kong",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("--loss", type=float, default=0.4)
    parser.add_argument("--trials", type=int, default=20)
    options = parser.parse_args()
    text = pd.read_csv(options.texts)["text"]
    plain, _, right = read(pd.DataFrame({"text": text}))
    dataset = with_embeddings(plain, np.load(options.vectors))
    for subject, keywords in SUBJECTS.items():
        planted = text.str.contains(rf"\b(?:{keywords})\b", case=False).to_numpy()
        names: Counter[str] = Counter()
        fails = 0
        for seed in range(options.trials):
            rng = np.random.default_rng(seed)
            (result,) = compared(rng, [dataset], right, options.loss * planted, 0.04)
            fails += result.verdict.outcome == "fail"
            name = "nothing"
            for first in result.discover().findings[:1]:
                share = planted[columns_of(dataset).samples_where(first.condition)].mean()
                name = f"{first.name}, of which {share:.0%} is the subject"
            names[name] += 1
        print(f"{subject} ({planted.sum()} of {len(text):,} texts): {fails} fail. Found first:")
        for name, count in names.most_common():
            print(f"  {count:3} {name}")


if __name__ == "__main__":
    main()
