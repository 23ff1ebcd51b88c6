"""/research: plan, search, look for gaps, and write a cited report."""

from lagotto.operations.research.service import Research

__all__ = ["Research"]
