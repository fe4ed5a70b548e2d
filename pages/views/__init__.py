"""What only one screen draws, in a folder that is named after the screen."""
