"""A file for each way to search for a structure."""
