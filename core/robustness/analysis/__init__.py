"""The violations of relations, in total and one by one."""
