"""The parts of the Robustness screen."""
