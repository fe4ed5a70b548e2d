"""A user's file or folder as bytes and text, within the limits, and what reading it found."""
