"""The language model, if there is one. The import is light: each SDK loads with its first call."""

from lagotto.llm.claude import Claude
from lagotto.llm.compatible import Compatible
from lagotto.llm.model import LLM, ModelFailed, Prompt, Reply
from lagotto.settings import Settings

__all__ = ["LLM", "ModelFailed", "Prompt", "Reply", "connect"]


def connect(settings: Settings) -> LLM | None:
    """The model that the settings name. Nothing is sent to it yet."""
    if not settings.answer_enabled:
        return None
    if settings.answer_base_url:
        return Compatible(settings)
    return Claude(settings) if settings.anthropic_api_key else None
