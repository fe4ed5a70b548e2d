"""What `slicewise.metamorphic` is built from: checking relations with a live model."""
