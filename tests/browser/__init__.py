"""Walks through the app. They are a package so that they can share one Chromium."""
