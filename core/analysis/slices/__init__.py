"""Where a model is weak or got worse: tests of slices, heat maps and discovery."""
