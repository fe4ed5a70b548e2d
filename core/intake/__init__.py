"""Turns files into a dataset and inferences, with a report on how each file was read."""
