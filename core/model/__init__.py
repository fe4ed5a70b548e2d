"""What the other packages speak of: datasets, inferences, conditions, rules, settings and notes."""
