"""The private implementation of `slicewise.workflow` and the ready-made modules."""
