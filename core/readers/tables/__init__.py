"""Each format that holds a table, read into columns of text or numbers."""
