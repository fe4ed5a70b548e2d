"""What a table's columns mean: their roles, and ids, labels, numbers and metadata."""
