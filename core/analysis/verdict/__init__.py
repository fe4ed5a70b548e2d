"""The checks behind a verdict: margins, limits, safeguards, coverage and doubts."""
