"""Any server that speaks OpenAI's chat completions (Ollama, vLLM, llama.cpp), through OpenAI's SDK."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from lagotto.llm.adapter import LLM, Completion, ModelFailed, Prompt, StreamBuffer, broke_off, refused
from lagotto.settings import Settings

if TYPE_CHECKING:
    from openai import AsyncOpenAI


class OpenAICompatibleLLM(LLM):
    key_setting = "ANSWER_API_KEY"
    url_setting = "ANSWER_BASE_URL"

    def __init__(self, settings: Settings) -> None:
        # Local servers often run with a window this small, and some cut a longer prompt without a word.
        super().__init__(settings, context_tokens=4096)
        self._model = settings.answer_model
        self._takes_max_tokens = True

    @property
    def name(self) -> str:
        return self._model or "the first model of ANSWER_BASE_URL"

    def _create_client(self) -> "AsyncOpenAI":
        from openai import AsyncOpenAI, DefaultAsyncHttpxClient, omit

        url, key = (self._settings.answer_base_url or "").rstrip("/"), self._settings.answer_api_key
        url = url.removesuffix("/chat/completions")
        client = AsyncOpenAI(
            base_url=url if urlsplit(url).path else f"{url}/v1",
            # Left unset, these come from the environment, which holds them for another server.
            api_key=key.get_secret_value() if key else "none",
            default_headers={"OpenAI-Organization": omit, "OpenAI-Project": omit},  # type: ignore[dict-item]
            max_retries=0,
            # Plain HTTP means a server nearby, which the environment's proxy could not reach.
            http_client=DefaultAsyncHttpxClient(trust_env=url.startswith("https"), **self._http_options()),
        )
        _ = client.chat.completions, client.models  # loads their modules here rather than on the event loop
        return client

    async def _request(self, client: "AsyncOpenAI", prompt: Prompt) -> Completion:
        from openai import BadRequestError, omit

        self._model = self._model or await _first_model(client)
        with_max_tokens = self._takes_max_tokens
        try:
            stream = await client.chat.completions.create(
                model=self._model,
                messages=[
                    {"role": "system", "content": prompt.instructions},
                    {"role": "user", "content": prompt.data},
                ],
                max_tokens=prompt.max_tokens if with_max_tokens else omit,
                max_completion_tokens=omit if with_max_tokens else prompt.max_tokens + 4000,
                stream=True,
            )
        except BadRequestError as error:
            if not with_max_tokens or "max_completion_tokens" not in error.message:
                raise
            self._takes_max_tokens = False  # OpenAI's reasoning models, which count their thinking too
            return await self._request(client, prompt)

        buffer, stop = StreamBuffer(), None
        async with stream:
            async for chunk in stream:
                for choice in chunk.choices or []:
                    stop = choice.finish_reason or stop
                    if stop == "content_filter" or getattr(choice.delta, "refusal", None):
                        raise refused()
                    buffer.add(getattr(choice.delta, "content", None) or "")
        if stop is None:
            raise broke_off()
        return Completion(_without_thoughts(buffer.text), cut=stop == "length")


async def _first_model(client: "AsyncOpenAI") -> str:
    for model in (await client.models.list()).data or []:
        if "embed" not in model.id:
            return model.id
    raise ModelFailed("ANSWER_BASE_URL lists no chat model", fix="load one, or set ANSWER_MODEL")


def _without_thoughts(text: str) -> str:
    """Open reasoning models think aloud first. Some chat templates supply the opening tag themselves."""
    reply = text.rpartition("</think>")[2]
    return "" if reply.lstrip().startswith("<think>") else reply
