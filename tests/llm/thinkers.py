"""Stand-ins for a model that thinks, as each kind of server presents it. Each is a `ModelServer.reply`.

They count a word as a token, and count the thinking against the request's limit, as the real servers do.
"""

from dataclasses import dataclass

from tests.llm.server import Say, Status

THOUGHT_WORD = "Hmm."  # a whole sentence, so that a thought that was cut short could pass for an answer


@dataclass
class Thinker:
    """`speak(asked)` gives what the model says once it has thought."""

    speak: object = lambda asked: Say("Dogs find them.")
    switchable: bool = False  # its chat template can turn thinking off
    thought_tokens: int = 1200

    def __call__(self, asked):
        return self.rejection(asked.body) or self.generate(asked)

    def rejection(self, body):
        return None

    def is_switched_off(self, body):
        return body.get("chat_template_kwargs", {}).get("enable_thinking") is False

    def budget(self, body):
        return self.thought_tokens

    def thought_field(self, body):
        """Where the thought is sent. With None it stays in the text, and the template has opened it."""
        return "reasoning"

    def limit(self, body):
        return body["max_tokens"]

    def generate(self, asked):
        body = asked.body
        wanted = 0 if self.switchable and self.is_switched_off(body) else self.thought_tokens
        thought = [THOUGHT_WORD] * min(wanted, self.budget(body), self.limit(body))
        words = self.speak(asked).text.split(" ")
        room = self.limit(body) - len(thought)
        text = " ".join(words[:room])
        end = "cut" if len(words) > room else "done"
        if field := self.thought_field(body):
            return Say(text, end, thought=" ".join(thought), thought_field=field)
        closing = "\n</think>\n\n" if thought and room else ""
        return Say(" ".join(thought) + closing + text, end, thought="")


class LlamaCpp(Thinker):
    def budget(self, body):
        return body.get("thinking_budget_tokens", self.thought_tokens)

    def thought_field(self, body):
        return "reasoning_content"


class Ollama(Thinker):
    def rejection(self, body):
        if body.get("reasoning_effort") == "xhigh":
            return Status(400, "invalid reasoning value: 'xhigh'")
        return None

    def is_switched_off(self, body):
        return body.get("reasoning_effort") == "none"

    def thought_field(self, body):
        """Told that there will be no thought, it does not look for one."""
        return None if self.is_switched_off(body) else "reasoning"


class Vllm(Thinker):
    """With `--reasoning-parser`."""

    def budget(self, body):
        return body.get("thinking_token_budget", self.thought_tokens)


class VllmWithoutParser(Thinker):
    def rejection(self, body):
        if "thinking_token_budget" in body:
            return Status(400, "thinking_token_budget is set but reasoning_config is not configured.")
        return None

    def thought_field(self, body):
        return None


class VllmWithGptOss(Thinker):
    def rejection(self, body):
        if body.get("reasoning_effort") == "none":
            return Status(400, "Harmony does not support reasoning_effort='none'")
        return None


class OpenAI(Thinker):
    """Its thinking is counted, and never shown."""

    def rejection(self, body):
        known = {"model", "messages", "stream", "max_tokens", "max_completion_tokens", "reasoning_effort"}
        if unknown := sorted(body.keys() - known):
            return Status(400, f"Unknown parameter: '{unknown[0]}'.")
        if "max_tokens" in body:
            return Status(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if self.is_switched_off(body) and not self.switchable:
            return Status(400, "Unsupported value: 'reasoning_effort' does not support 'none'.")
        return None

    def is_switched_off(self, body):
        return body.get("reasoning_effort") == "none"

    def thought_field(self, body):
        return "never_sent"

    def limit(self, body):
        return body["max_completion_tokens"]


SERVERS = [LlamaCpp, Ollama, Vllm, VllmWithoutParser, VllmWithGptOss, OpenAI]
