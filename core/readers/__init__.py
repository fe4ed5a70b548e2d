"""Files to tables, ids and labels, shared by every task."""
