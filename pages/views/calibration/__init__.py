"""The parts of the Calibration screen."""
