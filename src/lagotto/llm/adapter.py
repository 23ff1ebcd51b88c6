"""The base class of the adapters: one completion within a deadline, from a client made on first use."""

import asyncio
import ssl
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import anyio
from msgspec import Struct

from lagotto.context import RequestContext
from lagotto.llm.failures import ModelFailed, StreamBroken, explain
from lagotto.llm.prompts import count_tokens
from lagotto.llm.retries import MAX_RETRIES, forbid_futile_retry, retry_options
from lagotto.settings import Settings

# By ANSWER_EFFORT. Every server counts thinking towards `max_tokens`, so it needs room beside the reply.
THINKING_TOKENS = {"low": 2_000, "medium": 6_000, "high": 16_000, "xhigh": 32_000, "max": 48_000}

_MAX_REPLY_CHARS = 200_000  # for a server that ignores `max_tokens`


class Prompt(Struct, frozen=True):
    """What a model is asked: our instructions, and other people's text."""

    instructions: str
    data: str
    max_tokens: int  # of the reply, without the thinking

    @property
    def tokens(self) -> int:
        return count_tokens(self.instructions) + count_tokens(self.data)


class Completion(Struct, frozen=True):
    """A model's reply, without its thinking."""

    text: str
    cut: bool  # the model ran out of tokens
    tokens: int = 0  # read and written, by our own estimate


TRIVIAL_PROMPT = Prompt("Reply with one word.", "Ready?", max_tokens=500)


class LLM(ABC):
    """A language model behind a provider's API. A subclass adapts one SDK."""

    # For error messages.
    key_setting: ClassVar[str]
    url_setting: ClassVar[str]

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._starting: asyncio.Future[Any] | None = None

    @property
    @abstractmethod
    def name(self) -> str:
        """The model's name, for people."""

    @property
    @abstractmethod
    def context_tokens(self) -> int:
        """The tokens that a prompt and its reply may take together. Room for thinking is not in them."""

    async def complete(self, prompt: Prompt, context: RequestContext) -> Completion:
        """The model's reply, which is never blank. Raises ModelFailed, and nothing else."""
        try:
            with anyio.fail_after(context.time_left):  # not asyncio's timeout, which retries cannot see
                completion = await self._restarting_broken_streams(prompt, context)
        except TimeoutError:
            raise self._out_of_time() from None
        # A lone surrogate is valid in the JSON that came in, and in none that we send out.
        text = completion.text.encode(errors="replace").decode().strip()
        if text:
            return Completion(text, completion.cut, prompt.tokens + count_tokens(text))
        if completion.cut:
            raise self._out_of_tokens()
        raise ModelFailed("the model's reply was empty")

    async def check(self, context: RequestContext) -> str:
        """Make the model say a word, and return its name. Raises ModelFailed."""
        await self.complete(TRIVIAL_PROMPT, context)
        return self.name

    async def aclose(self) -> None:
        starting, self._starting = self._starting, None
        if starting is not None:
            await asyncio.wait([starting])
            if not starting.exception():
                await starting.result().close()

    async def _restarting_broken_streams(self, prompt: Prompt, context: RequestContext) -> Completion:
        """The SDKs retry a request until its reply begins, and not after."""
        client = await self._client()
        for _ in range(1 + MAX_RETRIES):
            try:
                return await self._request(client.with_options(**retry_options(context.time_left)), prompt)
            except Exception as error:
                failure = explain(error, key_setting=self.key_setting, url_setting=self.url_setting)
            if not isinstance(failure, StreamBroken):
                break
        raise failure  # outside the handler, so that no traceback holds the provider's message

    async def _client(self) -> Any:
        """The SDK's client. Callers share one start, which outlives a caller who runs out of time."""
        starting = self._starting
        if starting is None or (starting.done() and starting.exception()):
            starting = self._starting = asyncio.ensure_future(asyncio.to_thread(self._create_client))
        await asyncio.wait([starting])
        if error := starting.exception():
            raise ModelFailed(
                f"the model's client could not start ({type(error).__name__})",
                fix=f"check {self.url_setting}, SSL_CERT_FILE and the environment's proxy",
            )
        return starting.result()

    def _http_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"event_hooks": {"response": [forbid_futile_retry]}}
        if self._settings.ssl_cert_file:
            options["verify"] = ssl.create_default_context(cafile=self._settings.ssl_cert_file)
        return options

    def _out_of_time(self) -> ModelFailed:
        return ModelFailed("the model ran out of time")

    def _out_of_tokens(self) -> ModelFailed:
        return ModelFailed("the model ran out of tokens")

    @abstractmethod
    def _create_client(self) -> Any:
        """Import the SDK and make its client. This runs in a thread."""

    @abstractmethod
    async def _request(self, client: Any, prompt: Prompt) -> Completion:
        """Stream one completion."""


class StreamBuffer:
    """The text of a reply as it streams in, up to a limit."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = 0

    def add(self, piece: str) -> None:
        if not piece:
            return
        self._pieces.append(piece)
        self._length += len(piece)
        if self._length > _MAX_REPLY_CHARS:
            raise ModelFailed("the model's reply did not end")

    @property
    def text(self) -> str:
        return "".join(self._pieces)
