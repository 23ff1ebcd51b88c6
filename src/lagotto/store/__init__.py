"""State that outlives a request: the cache, pacing, and the database."""
