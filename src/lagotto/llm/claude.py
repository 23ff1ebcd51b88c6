"""The adapter for Anthropic's API."""

from typing import TYPE_CHECKING

from lagotto.llm.adapter import LLM, THINKING_TOKENS, Completion, Prompt, StreamBuffer
from lagotto.llm.failures import ModelRefused, StreamBroken, reading_stream
from lagotto.settings import Settings

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic, AsyncStream
    from anthropic.types import RawMessageStreamEvent

DEFAULT_MODEL = "claude-sonnet-5-6"

_DEFAULT_CONTEXT_TOKENS = 100_000


class ClaudeLLM(LLM):
    """A Claude model, through Anthropic's SDK."""

    key_setting = "ANTHROPIC_API_KEY"
    url_setting = "the route to Anthropic's API"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._takes_effort = True

    @property
    def name(self) -> str:
        return self._settings.answer_model or DEFAULT_MODEL

    @property
    def context_tokens(self) -> int:
        return self._settings.answer_context or _DEFAULT_CONTEXT_TOKENS

    def _create_client(self) -> "AsyncAnthropic":
        from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient

        key = self._settings.anthropic_api_key
        client = AsyncAnthropic(
            api_key=key.get_secret_value() if key else None,
            open_telemetry=False,
            http_client=DefaultAsyncHttpxClient(**self._http_options()),
        )
        _ = client.messages  # loads its modules here rather than on the event loop
        return client

    async def _request(self, client: "AsyncAnthropic", prompt: Prompt) -> Completion:
        buffer = StreamBuffer()
        stop_reason = None
        stream = await self._open_stream(client, prompt)
        with reading_stream():
            async with stream:
                async for event in stream:
                    if event.type == "content_block_delta" and event.delta.type == "text_delta":
                        buffer.add(event.delta.text)
                    elif event.type == "message_delta":
                        stop_reason = event.delta.stop_reason or stop_reason
        if stop_reason is None:
            raise StreamBroken
        if stop_reason == "refusal":
            raise ModelRefused
        return Completion(buffer.text, cut=stop_reason not in ("end_turn", "stop_sequence"))

    async def _open_stream(
        self, client: "AsyncAnthropic", prompt: Prompt
    ) -> "AsyncStream[RawMessageStreamEvent]":
        from anthropic import BadRequestError, omit

        effort = self._settings.answer_effort if self._takes_effort else None
        thinking_tokens = THINKING_TOKENS[effort] if effort else 0
        try:
            return await client.messages.create(
                model=self.name,
                system=prompt.instructions,
                messages=[{"role": "user", "content": prompt.data}],
                max_tokens=prompt.max_tokens + thinking_tokens,
                output_config={"effort": effort} if effort else omit,
                stream=True,
            )
        except BadRequestError as error:
            if not effort or "effort" not in error.message:
                raise
        self._takes_effort = False  # not every model has the parameter
        return await self._open_stream(client, prompt)
