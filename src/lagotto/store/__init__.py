"""State that outlives a request: the cache, rate limits, the database and jobs."""
