"""/research: plan, search, look for gaps, and write a cited report."""

from lagotto.operations.research.service import OnSpent, Research

__all__ = ["OnSpent", "Research"]
