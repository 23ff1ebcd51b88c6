"""Claude, through Anthropic's SDK."""

from typing import TYPE_CHECKING

from lagotto.llm.adapter import LLM, Completion, Prompt, StreamBuffer, broke_off, refused
from lagotto.settings import Settings

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

DEFAULT_MODEL = "claude-sonnet-5-6"

# Thinking counts towards `max_tokens`, so it gets room of its own.
_THINKING_TOKENS = {"low": 2_000, "medium": 6_000, "high": 16_000, "xhigh": 32_000, "max": 48_000}


class ClaudeLLM(LLM):
    key_setting = "ANTHROPIC_API_KEY"
    url_setting = "the route to Anthropic's API"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, context_tokens=100_000)
        self._takes_effort = True

    @property
    def name(self) -> str:
        return self._settings.answer_model or DEFAULT_MODEL

    def _create_client(self) -> "AsyncAnthropic":
        from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient

        key = self._settings.anthropic_api_key
        client = AsyncAnthropic(
            api_key=key.get_secret_value() if key else None,
            max_retries=0,
            open_telemetry=False,
            http_client=DefaultAsyncHttpxClient(**self._http_options()),
        )
        _ = client.messages  # loads its modules here rather than on the event loop
        return client

    async def _request(self, client: "AsyncAnthropic", prompt: Prompt) -> Completion:
        from anthropic import BadRequestError, omit

        effort, with_effort = self._settings.answer_effort, self._takes_effort
        try:
            stream = await client.messages.create(
                model=self.name,
                system=prompt.instructions,
                messages=[{"role": "user", "content": prompt.data}],
                max_tokens=prompt.max_tokens + (_THINKING_TOKENS[effort] if with_effort else 0),
                output_config={"effort": effort} if with_effort else omit,
                stream=True,
            )
        except BadRequestError as error:
            if not with_effort or "effort" not in error.message:
                raise
            self._takes_effort = False  # not every model has the parameter
            return await self._request(client, prompt)

        buffer, stop = StreamBuffer(), None
        async with stream:
            async for event in stream:
                if event.type == "content_block_delta" and event.delta.type == "text_delta":
                    buffer.add(event.delta.text)
                elif event.type == "message_delta":
                    stop = event.delta.stop_reason or stop
        if stop is None:
            raise broke_off()
        if stop == "refusal":
            raise refused()
        return Completion(buffer.text, cut=stop not in ("end_turn", "stop_sequence"))
