"""The parts of the Suites screen."""
