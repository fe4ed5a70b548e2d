"""The samples' input texts: which columns hold them, their words, and traits such as the script."""
