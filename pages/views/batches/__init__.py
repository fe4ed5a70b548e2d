"""The parts of the Batches screen."""
