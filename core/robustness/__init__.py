"""Robustness, or metamorphic testing: change an input, and check that the output follows.

A *relation* is one such change with what must then hold. A *variant* is one input under one
relation. A *plan* is the dataset of all variants, which `core/tasks/robustness.py` judges.
"""
