"""The matplotlib code. It is imported only where a figure is not in the cache."""
