"""Metrics, slices, flips, calibration and the verdict, for any task."""
