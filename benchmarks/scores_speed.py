"""Times `slicewise compare` on 100,000 scored answers of 1 kB, as a table and as lm-eval's log.

python benchmarks/scores_speed.py [SAMPLES]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np

WORDS = ["the", "model", "says", "that", "it", "is", "not", "sure", "what", "to", "answer", "here"]


def write(path: Path, samples: int, seed: int, *, as_log: bool) -> None:
    """Write one model's answers, which are all different."""
    rng, ease = np.random.default_rng(seed), np.random.default_rng(0).normal(size=samples)
    text = " ".join(rng.choice(WORDS, 20_000))
    passes, starts = ease + rng.normal(size=samples) / 2 > -1, rng.integers(80_000, size=samples)
    latencies = rng.gamma(3, size=samples).tolist()
    with path.open("wb") as file:
        for at, (passed, start) in enumerate(zip(passes.tolist(), starts.tolist(), strict=True)):
            answer = f"{at} {text[start : start + 1000]}"
            asked = {"question": f"What is the answer to question {at}?", "topic": f"t{at % 12}"}
            row = {"id": at, **asked, "output": answer, "passed": passed, "latency": latencies[at]}
            if as_log:
                row = {
                    "doc_id": at,
                    "doc": asked,
                    "target": "7",
                    "arguments": {"gen_args_0": {"arg_0": asked["question"], "arg_1": {}}},
                    "resps": [[answer]],
                    "filtered_resps": ["7" if passed else "8"],
                    "doc_hash": f"{at:064x}",
                    "exact_match": float(passed),
                }
            file.write(msgspec.json.encode(row) + b"\n")


def main(samples: int) -> None:
    """Print the time and the peak memory of a whole comparison, for each format."""
    for name, as_log in (("JSON Lines", False), ("lm-evaluation-harness", True)):
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{each}.jsonl") for each in ("old", "new")]
            for seed, path in enumerate(files, start=1):
                write(path, samples, seed, as_log=as_log)
            command = [sys.executable, "-m", "slicewise", "compare", *map(str, files), "--json"]
            start = time.perf_counter()
            child = subprocess.Popen([*command, "--workspace", folder], stdout=subprocess.DEVNULL)
            _, status, used = os.wait4(child.pid, 0)
            if status:
                sys.exit("The comparison failed.")
            print(
                f"{name}: {time.perf_counter() - start:.1f} s, "
                f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss / 1024:,.0f} MB"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
