"""Rebuilds and measures the main-content model."""
