"""The parts of the Slices screen."""
