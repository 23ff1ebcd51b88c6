"""Why a model failed, in our own words. A provider's message can quote a key, so it is only matched."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lagotto.errors import LagottoError

# Neither has a status of its own: Anthropic sends both as 400, and OpenAI sends the first as 429.
_NO_CREDIT = re.compile(r"credit balance is too low|insufficient_quota|billing_error", re.IGNORECASE)
_SPENDING_LIMIT = re.compile(r"your specified (workspace )?API usage limits|spend_limit_reached")

_TOO_LONG = re.compile(r"prompt is too long|context[ _](length|size|window|limit)|too large", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|not a valid) model|model\W+(\S+ )?(not found|does not exist)",
    re.IGNORECASE,
)


class ModelFailed(LagottoError):
    """The model gave no usable reply. The message is fit for callers and logs."""

    status = 502


class ModelRefused(ModelFailed):
    """The model, or its provider's filter, declined to reply."""

    def __init__(self) -> None:
        super().__init__("the model refused")


class StreamBroken(ModelFailed):
    """A reply began, and stopped before its end. Another try may work."""

    def __init__(self, cause: str = "the model's reply broke off") -> None:
        super().__init__(cause)


@contextmanager
def reading_stream() -> Iterator[None]:
    """Tells a connection that breaks within a reply from one that the SDK has already tried again."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ModelFailed) or _sent_by_server(error):
            raise
        raise StreamBroken from None


def is_billing_error(message: str) -> bool:
    return bool(_NO_CREDIT.search(message) or _SPENDING_LIMIT.search(message))


def is_context_overflow(message: str) -> bool:
    return bool(_TOO_LONG.search(message))


def is_unknown_model(message: str) -> bool:
    return bool(_UNKNOWN_MODEL.search(message))


def explain(error: Exception, *, key_setting: str, url_setting: str) -> ModelFailed:
    """The failure behind an error of either SDK. Both give their errors the same names and attributes."""
    if isinstance(error, ModelFailed):
        return error
    status = getattr(error, "status_code", 200)  # an error may also come within a stream
    message = _sent_by_server(error)
    code = f" ({status})" if status != 200 else ""

    if _SPENDING_LIMIT.search(message):
        return ModelFailed(
            f"the model's account has reached its spending limit{code}", fix="raise it with the provider"
        )
    if status == 402 or _NO_CREDIT.search(message):
        return ModelFailed(
            f"the model's account is out of credit{code}", fix=f"add credit to the account of {key_setting}"
        )
    if status == 429:
        return ModelFailed(f"the model is rate-limited{code}")
    if status == 404 or is_unknown_model(message):
        return ModelFailed(f"the model was not found{code}", fix=f"check ANSWER_MODEL and {url_setting}")
    if status in (401, 403):
        return ModelFailed(f"the model's server refused the key{code}", fix=f"check {key_setting}")
    if status == 413 or is_context_overflow(message):
        return ModelFailed(f"the prompt is too long for the model{code}", fix="lower ANSWER_CONTEXT")
    if status == 408 or status >= 500:
        return ModelFailed(f"the model is overloaded or down{code}")
    if status >= 300:
        return ModelFailed(
            f"the model's server rejected the request{code}", fix="see its log, or the provider's console"
        )
    if type(error).__name__ in ("APIConnectionError", "APITimeoutError"):
        return ModelFailed("the connection to the model failed", fix=f"check {url_setting}")
    if "overloaded" in message:
        return StreamBroken("the model is overloaded")
    if message:
        return StreamBroken()
    return ModelFailed("the model's server sent a reply that could not be read", fix=f"check {url_setting}")


def _sent_by_server(error: Exception) -> str:
    return str(getattr(error, "body", None) or "")
