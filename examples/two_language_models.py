"""Runs two small language models on the demo's questions, and scores their answers.

It made the files in sample_data/questions, in 90 seconds on one core. It needs packages that
Slicewise does not, and downloads both models from Hugging Face:

    pip install torch transformers
    python examples/two_language_models.py sample_data/questions
"""

import csv
import gzip
import json
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODELS = ("google/flan-t5-base", "google/flan-t5-small")
TEMPLATE = "Answer the question in a few words.\n\n{question}"
REPEATS, TEMPERATURE, MOST_TOKENS = 3, 0.3, 12


def judge(answer: str, reference: str) -> tuple[bool, str]:
    """Return whether an answer holds one of the right words, and why."""
    words = re.findall(r"\w+", answer.lower())
    for right in reference.split(" or "):
        if right.lower() in words:
            return True, f"The answer holds the word {right}."
    return False, f"The answer lacks the word {reference}."


def answers(name: str, questions: list[dict[str, str]]) -> Iterator[dict[str, object]]:
    """Yield a scored row for each repeat of each question."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name)
    torch.manual_seed(0)
    for row in questions:
        prompt = TEMPLATE.format(question=row["question"])
        inputs = tokenizer(prompt, return_tensors="pt")
        for repeat in range(1, REPEATS + 1):
            start = time.process_time()  # so that other work on the machine does not count
            (tokens,) = model.generate(
                **inputs, do_sample=True, temperature=TEMPERATURE, max_new_tokens=MOST_TOKENS
            )
            latency = time.process_time() - start
            output = tokenizer.decode(tokens, skip_special_tokens=True)
            passed, reason = judge(output, row["reference"])
            yield row | {
                "repeat": repeat,
                "prompt": prompt,
                "output": output,
                "passed": passed,
                "reason": reason,
                "latency_ms": round(1000 * latency),
                "output_tokens": len(tokens) - 1,
            }


def main(folder: Path) -> None:
    """Write a file of gzipped JSON Lines for each model, beside the folder's questions.csv."""
    torch.set_num_threads(1)
    with (folder / "questions.csv").open(encoding="utf-8", newline="") as table:
        questions = list(csv.DictReader(table))
    for name in MODELS:
        lines = [json.dumps(row) + "\n" for row in answers(name, questions)]
        file = folder / f"{name.partition('/')[2]}.jsonl.gz"
        file.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
