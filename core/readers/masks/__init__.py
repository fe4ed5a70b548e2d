"""Reads label masks: images in which each pixel's value, or its colour, is a class."""
