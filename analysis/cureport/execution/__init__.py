"""Where and whether tasks run: the cache, the workers and the scheduler. Nothing here knows what a model is."""
