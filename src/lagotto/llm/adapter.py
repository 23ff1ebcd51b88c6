"""What every adapter shares: one call with a deadline, a few retries, and failures told in plain words."""

import asyncio
import ssl
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from msgspec import Struct

from lagotto.context import RequestContext
from lagotto.errors import LagottoError
from lagotto.llm.prompts import count_tokens
from lagotto.settings import Settings

_ATTEMPTS = 3
_FIRST_PAUSE = 0.5
_CONNECT_SECONDS = 5
_MAX_REPLY_CHARS = 200_000  # for a server that ignores `max_tokens`


class Prompt(Struct, frozen=True):
    instructions: str
    data: str
    max_tokens: int  # of the reply


class Completion(Struct, frozen=True):
    text: str
    cut: bool  # the model ran out of tokens
    tokens: int = 0  # read and written, by our own estimate


class ModelFailed(LagottoError):
    """`retry_after` is set if another try may work. Providers' messages can quote keys, so none is kept."""

    status = 502


def refused() -> ModelFailed:
    return ModelFailed("the model refused")


def broke_off() -> ModelFailed:
    return ModelFailed("the model's reply broke off", retry_after=0)


class LLM(ABC):
    key_setting: ClassVar[str]
    url_setting: ClassVar[str]

    def __init__(self, settings: Settings, context_tokens: int) -> None:
        self.context_tokens = settings.answer_context or context_tokens  # of a prompt and its reply together
        self._settings = settings
        self._opening: asyncio.Future[Any] | None = None

    async def complete(self, prompt: Prompt, context: RequestContext) -> Completion:
        """The model's reply, which is never blank. Raises ModelFailed, and nothing else."""
        try:
            async with asyncio.timeout(context.time_left):
                reply = await self._with_retries(prompt, context)
        except TimeoutError:
            raise ModelFailed("the model ran out of time") from None
        # A lone surrogate is valid in the JSON that came in, and in none that we send out.
        text = reply.text.encode(errors="replace").decode().strip()
        if not text:
            raise ModelFailed("the model ran out of tokens" if reply.cut else "the model's reply was empty")
        return Completion(text, reply.cut, sum(map(count_tokens, (prompt.instructions, prompt.data, text))))

    async def check(self, context: RequestContext) -> str:
        """Make the model say a word, and return its name. Raises ModelFailed."""
        await self.complete(Prompt("Reply with one word.", "Ready?", max_tokens=500), context)
        return self.name

    async def aclose(self) -> None:
        opening, self._opening = self._opening, None
        if opening is not None:
            await asyncio.wait([opening])
            if not opening.exception():
                await opening.result().close()

    async def _with_retries(self, prompt: Prompt, context: RequestContext) -> Completion:
        attempt = 0
        while True:
            try:
                self._opening = self._opening or asyncio.ensure_future(asyncio.to_thread(self._create_client))
                return await self._request(await asyncio.shield(self._opening), prompt)
            except Exception as error:
                failure = error if isinstance(error, ModelFailed) else self._explain(error)
            pause = max(failure.retry_after or 0, _FIRST_PAUSE * 2**attempt)
            attempt += 1
            if failure.retry_after is None or attempt == _ATTEMPTS or pause > context.time_left / 4:
                raise failure
            await asyncio.sleep(pause)

    def _explain(self, error: Exception) -> ModelFailed:
        """Both SDKs give their errors the same names and attributes."""
        status = getattr(error, "status_code", None)
        if status in (401, 403):
            return ModelFailed(
                f"the model's server refused the key ({status})", fix=f"check {self.key_setting}"
            )
        if status == 404:
            return ModelFailed(
                "the model was not found (404)", fix=f"check ANSWER_MODEL and {self.url_setting}"
            )
        if status == 402:
            return ModelFailed("the model's account is out of credit (402)")
        if status and (status in (408, 429) or status >= 500):
            state = "is rate-limited" if status == 429 else "is overloaded or down"
            headers = error.response.headers  # type: ignore[attr-defined]
            return ModelFailed(f"the model {state} ({status})", retry_after=_retry_after(headers))
        if status and status >= 300:
            return ModelFailed(
                f"the model rejected the request ({status})", fix="check ANSWER_MODEL, ANSWER_CONTEXT"
            )
        if type(error).__name__ in ("APIConnectionError", "APITimeoutError"):
            return ModelFailed(
                "the connection to the model failed", fix=f"check {self.url_setting}", retry_after=0
            )
        return broke_off()

    def _http_options(self) -> dict[str, Any]:
        import httpx2

        authority = self._settings.ssl_cert_file
        return {
            "verify": ssl.create_default_context(cafile=authority) if authority else True,
            "timeout": httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # the deadline bounds the rest
        }

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def _create_client(self) -> Any:
        """Import the SDK and make its client. This runs in a thread."""

    @abstractmethod
    async def _request(self, client: Any, prompt: Prompt) -> Completion:
        """One streamed request."""


class StreamBuffer:
    """A reply as it streams in."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = 0

    def add(self, piece: str) -> None:
        self._pieces.append(piece)
        self._length += len(piece)
        if self._length > _MAX_REPLY_CHARS:
            raise ModelFailed("the model's reply did not end")

    @property
    def text(self) -> str:
        return "".join(self._pieces)


def _retry_after(headers: Mapping[str, str]) -> float:
    seconds = headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else 0
