"""Many models on one suite: their order and ties, each one's verdict, and recipes of seeds."""
