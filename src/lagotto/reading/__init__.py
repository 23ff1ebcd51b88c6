"""Bytes to Document: pure functions that run in worker processes."""
