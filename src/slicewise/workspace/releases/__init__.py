"""Decisions, what they have put in production, and the history of runs."""
