"""The request parameters on which OpenAI-compatible servers differ.

No one parameter governs thinking everywhere, and no server says which it takes. So all are sent at first.
Most servers ignore what they do not know, and what a server rejects is left out from then on.
"""

import re
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

_TEMPLATE_SWITCH = "chat_template_kwargs"  # llama.cpp and vLLM
_BUDGETS = ("thinking_budget_tokens", "thinking_token_budget")  # llama.cpp's and vLLM's

# What to try in place of a rejected `reasoning_effort`. After any other value, it is left out.
_NEXT_EFFORT = {"none": "low", "xhigh": "high", "max": "high"}
_ABOUT_EFFORT = re.compile(r"reasoning|think", re.IGNORECASE)  # Ollama does not name the parameter


class ChatParameters(Struct, frozen=True, kw_only=True):
    """The optional parameters that one server is believed to accept."""

    thinking: bool  # whether the model is asked to think
    reasoning_effort: str | None
    extensions: tuple[str, ...] = (_TEMPLATE_SWITCH, *_BUDGETS)
    limit_name: str = "max_tokens"  # Ollama ignores its newer name

    @classmethod
    def for_effort(cls, answer_effort: str) -> Self:
        """The lowest effort is no thinking, for which a local model takes longer than a search waits."""
        if answer_effort == "low":
            return cls(thinking=False, reasoning_effort="none")
        return cls(thinking=True, reasoning_effort=answer_effort)

    @property
    def is_for_openai_reasoning_model(self) -> bool:
        return self.limit_name == "max_completion_tokens"

    def body(self, reply_tokens: int, thinking_tokens: int) -> dict[str, Any]:
        body: dict[str, Any] = {self.limit_name: reply_tokens + thinking_tokens}
        if self.reasoning_effort:
            body["reasoning_effort"] = self.reasoning_effort
        for name in self.extensions:
            if name == _TEMPLATE_SWITCH:
                body[name] = {"enable_thinking": self.thinking}
            else:
                # A budget makes the server end the thought, even if the chat template has no switch.
                body[name] = thinking_tokens if self.thinking else 0
        return body

    def without_rejected(self, message: str) -> Self:
        """The parameters without what a server's error names. They are unchanged if it names nothing."""
        accepted = tuple(name for name in self.extensions if name not in message)
        if accepted != self.extensions:
            return replace(self, extensions=accepted)
        if "max_completion_tokens" in message and self.limit_name == "max_tokens":
            return replace(self, limit_name="max_completion_tokens")
        if self.reasoning_effort and _ABOUT_EFFORT.search(message):
            return replace(self, reasoning_effort=_NEXT_EFFORT.get(self.reasoning_effort))
        return self

    def minimal(self) -> Self:
        """Only what every server takes."""
        return replace(self, reasoning_effort=None, extensions=())

    def for_thinking_model(self) -> Self:
        """For a model that thought although it was asked not to. gpt-oss ignores `none`, and obeys `low`."""
        if self.reasoning_effort == "none":
            return replace(self, reasoning_effort="low")
        return self
