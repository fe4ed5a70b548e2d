"""The cards of samples that Samples and Robustness show."""
