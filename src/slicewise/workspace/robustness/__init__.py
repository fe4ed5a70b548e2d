"""Stored plans of relations, and models' answers on their inputs."""
