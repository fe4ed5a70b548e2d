"""The demo's files, and the scripts that made them."""

from pathlib import Path

DIGITS = Path(__file__).with_name("digits")
LOANS = Path(__file__).with_name("loans")
QUESTIONS = Path(__file__).with_name("questions")
STREETS = Path(__file__).with_name("streets")
TASKS = Path(__file__).parent / "tasks"
DENOISE = Path(__file__).with_name("denoise.zip")
DIGIT_PIXELS = DIGITS / "pixels.npz"
ROBUSTNESS = Path(__file__).with_name("robustness.json.xz")
