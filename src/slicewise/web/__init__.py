"""The server's routes other than its pages, and its access control."""
