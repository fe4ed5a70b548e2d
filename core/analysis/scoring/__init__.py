"""A model's metrics on some samples, and their paired change between two models."""
