"""Stored batches, and the reference that each is held against."""
