"""The parts of the Samples screen."""
