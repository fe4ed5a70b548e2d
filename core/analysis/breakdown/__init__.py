"""Any metric broken down with intervals: by group, over time, and by slice against the rest."""
