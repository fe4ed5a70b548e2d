"""The samples one by one, for a person to sift and look at."""
