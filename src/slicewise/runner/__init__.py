"""Running the user's own code. Only the command line imports this package, and never the app."""
