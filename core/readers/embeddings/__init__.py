"""Reading embeddings: the vectors in a file, and the sample or object that each belongs to."""
