"""Finding, measuring and decoding the samples' images."""
