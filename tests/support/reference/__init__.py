"""Makes the pages in docs/reference/ from the source's signatures and docstrings."""
