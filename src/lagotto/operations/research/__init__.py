"""/research: plan, search, look for gaps, and write a cited report."""

from lagotto.operations.research.service import Research, current_project

__all__ = ["Research", "current_project"]
