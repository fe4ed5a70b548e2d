"""Batches: what the user's own code gave on some inputs, at one commit.

`slicewise.runner` runs the code, and `core/tasks/batches.py` judges the results.
"""
