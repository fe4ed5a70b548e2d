"""Readers that turn users' files into tables, ids and labels. Every task shares them."""
