"""From files to a dataset and inferences, with an account of how each file was read."""
