"""The import check that Home, Data and Robustness show before they store files."""
