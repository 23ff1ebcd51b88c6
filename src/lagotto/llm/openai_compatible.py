"""The adapter for OpenAI's chat completions, which Ollama, vLLM, llama.cpp and others also serve."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec import Struct

from lagotto.llm import failures, thoughts
from lagotto.llm.adapter import LLM, THINKING_TOKENS, TRIVIAL_PROMPT, Completion, Prompt, StreamBuffer
from lagotto.llm.failures import ModelFailed, ModelRefused, StreamBroken, reading_stream
from lagotto.llm.parameters import ChatParameters
from lagotto.settings import Settings

if TYPE_CHECKING:
    from openai import AsyncOpenAI, AsyncStream
    from openai.types.chat import ChatCompletionChunk

# Local servers often run with a window this small, and some cut a longer prompt without a word.
_DEFAULT_WINDOW = 4096
_CHAT_TEMPLATE_TOKENS = 128
_MIN_THINKING_TOKENS = 4000  # a model that thinks unasked knows no low effort

_REASONING_FIELDS = ("reasoning_content", "reasoning")  # llama.cpp's; Ollama's and vLLM's


class _RawCompletion(Struct, frozen=True):
    """A reply as the server sent it. Its text may start with a thought."""

    text: str
    cut: bool
    reasoned: bool  # the server sent a thought apart from the text


class OpenAICompatibleLLM(LLM):
    """The model at ANSWER_BASE_URL, through OpenAI's SDK.

    Nothing tells us beforehand whether it thinks, so that is learned from its replies.
    """

    key_setting = "ANSWER_API_KEY"
    url_setting = "ANSWER_BASE_URL"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._model = settings.answer_model
        self._window = settings.answer_context or _DEFAULT_WINDOW
        self._thinking_tokens = max(THINKING_TOKENS[settings.answer_effort], _MIN_THINKING_TOKENS)
        self._parameters = ChatParameters.for_effort(settings.answer_effort)
        self._has_replied = False
        self._has_thought = False
        self._thinks_in_text = False  # the last reply's text started with a thought

    @property
    def name(self) -> str:
        return self._model or "the first model of ANSWER_BASE_URL"

    @property
    def context_tokens(self) -> int:
        may_think = self._has_thought or not self._has_replied
        if may_think and self._thinks_within_window(self._parameters):
            return self._window - min(self._thinking_tokens, self._window // 3)
        return self._window

    def _create_client(self) -> "AsyncOpenAI":
        from openai import AsyncOpenAI, DefaultAsyncHttpxClient, omit

        url = _api_root(self._settings.answer_base_url or "")
        key = self._settings.answer_api_key
        client = AsyncOpenAI(
            base_url=url,
            # Left unset, these come from the environment, which holds them for another server.
            api_key=key.get_secret_value() if key else "none",
            default_headers={"OpenAI-Organization": omit, "OpenAI-Project": omit},  # type: ignore[dict-item]
            # Plain HTTP means a server nearby, which the environment's proxy could not reach.
            http_client=DefaultAsyncHttpxClient(trust_env=url.startswith("https"), **self._http_options()),
        )
        _ = client.chat.completions, client.models  # loads their modules here rather than on the event loop
        return client

    async def _request(self, client: "AsyncOpenAI", prompt: Prompt) -> Completion:
        self._model = self._model or await _first_chat_model(client)
        raw = await self._generate(client, prompt)
        text = raw.text
        self._thinks_in_text = await self._starts_with_thought(client, prompt, raw)
        if self._thinks_in_text:
            text = thoughts.after_thought(text, cut=raw.cut)
        thought_unseen = raw.cut and not text.strip()
        if self._thinks_in_text or thought_unseen:
            self._has_thought = True
        self._has_replied = True
        return Completion(text, raw.cut)

    async def _starts_with_thought(self, client: "AsyncOpenAI", prompt: Prompt, raw: _RawCompletion) -> bool:
        if not raw.text.strip():
            return False
        if thoughts.has_evident_thought(raw.text, prompt.data):
            return True
        if raw.reasoned:
            return thoughts.starts_with_tag(raw.text)  # llama.cpp can be set to send a thought both ways
        if raw.cut or thoughts.has_tag(raw.text) or self._thinks_in_text:
            # An unfinished thought may bear no tag, and an answer may be about the tags. The text cannot
            # tell us, but a question that is neither hard nor about tags shows what this model does.
            probe = await self._generate(client, TRIVIAL_PROMPT)
            return thoughts.has_tag(probe.text) or (probe.cut and not probe.reasoned)
        return False

    async def _generate(self, client: "AsyncOpenAI", prompt: Prompt) -> _RawCompletion:
        buffer = StreamBuffer()
        finish_reason = None
        reasoned = False
        stream = await self._open_stream(client, prompt)
        with reading_stream():
            async with stream:
                async for chunk in stream:
                    if not chunk.choices:
                        continue
                    choice = chunk.choices[0]
                    finish_reason = choice.finish_reason or finish_reason
                    if finish_reason == "content_filter" or _field(choice.delta, "refusal"):
                        raise ModelRefused
                    buffer.add(_field(choice.delta, "content"))
                    if not reasoned and _has_reasoning(choice.delta):
                        # Noted at once, as the deadline may come before the thought ends.
                        reasoned = self._has_thought = True
                        self._parameters = self._parameters.for_thinking_model()
        if finish_reason in (None, "abort", "error"):
            raise StreamBroken
        return _RawCompletion(buffer.text, cut=finish_reason == "length", reasoned=reasoned)

    async def _open_stream(self, client: "AsyncOpenAI", prompt: Prompt) -> "AsyncStream[ChatCompletionChunk]":
        """Each time that the server rejects the request, ask for less, until there is nothing to give up."""
        from openai import APIStatusError

        parameters = self._parameters
        with_thinking_room = True
        while True:
            thinking_tokens = self._thinking_room(prompt, parameters) if with_thinking_room else 0
            try:
                stream = await client.chat.completions.create(
                    model=self.name,
                    messages=[
                        {"role": "system", "content": prompt.instructions},
                        {"role": "user", "content": prompt.data},
                    ],
                    extra_body=parameters.body(prompt.max_tokens, thinking_tokens),
                    stream=True,
                )
            except APIStatusError as error:
                message = str(error.body)
                if not _may_be_about_parameters(error.status_code, message):
                    raise
                if failures.is_context_overflow(message):
                    if not thinking_tokens:
                        raise
                    with_thinking_room = False  # vLLM wants all of the limit to fit, used or not
                elif (fewer := parameters.without_rejected(message)) != parameters:
                    parameters = fewer
                elif thinking_tokens and parameters.limit_name in message:
                    with_thinking_room = False
                elif parameters != parameters.minimal():
                    parameters = parameters.minimal()
                else:
                    raise
            else:
                self._parameters = parameters
                return stream

    def _thinking_room(self, prompt: Prompt, parameters: ChatParameters) -> int:
        """The tokens to allow beyond the reply's own."""
        if not self._thinks_within_window(parameters):
            return self._thinking_tokens
        unused = self._window - _CHAT_TEMPLATE_TOKENS - prompt.tokens - prompt.max_tokens
        return max(0, min(self._thinking_tokens, unused))

    def _thinks_within_window(self, parameters: ChatParameters) -> bool:
        """OpenAI's reasoning models hold far more than the default window, so they can think beyond it."""
        return bool(self._settings.answer_context) or not parameters.is_for_openai_reasoning_model

    def _out_of_time(self) -> ModelFailed:
        if not self._has_thought:
            return super()._out_of_time()
        if self._parameters.thinking:
            return ModelFailed("the model ran out of time", fix="set ANSWER_EFFORT=low, to stop its thinking")
        return ModelFailed("the model ran out of time", fix="use one whose thinking can be turned off")

    def _out_of_tokens(self) -> ModelFailed:
        reserved = self._window - self.context_tokens
        if 0 < reserved < self._thinking_tokens:
            fix = "raise ANSWER_CONTEXT, and the server's window with it"
        else:
            fix = "use one that thinks less, or give it more room by raising ANSWER_EFFORT"
        return ModelFailed("the model ran out of tokens while it was thinking", fix=fix)


def _api_root(base_url: str) -> str:
    url = base_url.rstrip("/").removesuffix("/chat/completions")
    return url if urlsplit(url).path else f"{url}/v1"


async def _first_chat_model(client: "AsyncOpenAI") -> str:
    listing = await client.models.list()
    for model in listing.data or []:
        if "embed" not in model.id:
            return model.id
    raise ModelFailed("ANSWER_BASE_URL lists no chat model", fix="load one, or set ANSWER_MODEL")


def _may_be_about_parameters(status: int, message: str) -> bool:
    if status == 500:
        return "effort" in message  # a chat template raised an error, or a gateway passed one on
    has_other_cause = failures.is_billing_error(message) or failures.is_unknown_model(message)
    return status in (400, 422) and not has_other_cause


def _field(delta: object, name: str) -> str:
    """Servers leave out fields, or the whole delta."""
    return getattr(delta, name, None) or ""


def _has_reasoning(delta: object) -> bool:
    return any(_field(delta, name).strip() for name in _REASONING_FIELDS)
