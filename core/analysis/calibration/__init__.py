"""How well a model's probabilities match its accuracy, and how to correct them."""
