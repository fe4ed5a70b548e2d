"""The relations, the changes that they make, and how outputs are compared under them."""
