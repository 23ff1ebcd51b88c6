"""Research: plan, search, look for gaps, and write a cited report."""

from lagotto.operations.research.events import ResearchEvent, StepFinished, StepStarted
from lagotto.operations.research.researcher import Researcher, ResearchUpdate
from lagotto.operations.research.steps import ResearchSteps
from lagotto.operations.research.types import (
    Attachment,
    ReportSource,
    ResearchJob,
    ResearchOutcome,
    ResearchSpec,
)

__all__ = [
    "Attachment",
    "ReportSource",
    "ResearchEvent",
    "ResearchJob",
    "ResearchOutcome",
    "ResearchSpec",
    "ResearchSteps",
    "ResearchUpdate",
    "Researcher",
    "StepFinished",
    "StepStarted",
]
