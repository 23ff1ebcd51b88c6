"""The language model, if there is one. The import is light: each SDK loads with its first call."""

from lagotto.llm.adapter import LLM, Completion, Prompt
from lagotto.llm.claude import ClaudeLLM
from lagotto.llm.failures import ModelFailed
from lagotto.llm.openai_compatible import OpenAICompatibleLLM
from lagotto.settings import Settings

__all__ = ["LLM", "Completion", "ModelFailed", "Prompt", "connect"]


def connect(settings: Settings) -> LLM | None:
    """The model that the settings name. Nothing is sent to it yet."""
    if not settings.answer_enabled:
        return None
    if settings.answer_base_url:
        return OpenAICompatibleLLM(settings)
    if settings.anthropic_api_key:
        return ClaudeLLM(settings)
    return None
