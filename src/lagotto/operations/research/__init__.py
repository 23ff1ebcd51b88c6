"""/research: plan, search, look for gaps, and write a cited report."""

from lagotto.operations.research.researcher import Researcher

__all__ = ["Researcher"]
