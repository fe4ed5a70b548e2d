"""`slicewise.compare`, which compares two models from arrays and data frames in one call."""
