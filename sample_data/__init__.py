"""The demo's files, and the script that made them."""

from pathlib import Path

DIGITS = Path(__file__).with_name("digits")
