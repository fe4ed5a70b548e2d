"""What people name and store: models, datasets, test cases, suites, runs and their jobs."""
