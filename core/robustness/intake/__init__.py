"""Making a plan from a dataset, and reading a model's answers on its inputs."""
