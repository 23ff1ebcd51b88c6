"""What the commands share: an engine to run in, options, exit codes, and printing text as text."""

import json
import re
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from lagotto.errors import BadRequest, LagottoError, SettingsError

if TYPE_CHECKING:
    from lagotto.api.endpoint import Handler
    from lagotto.api.requests import ApiRequest
    from lagotto.engine import Engine

T = TypeVar("T")
R = TypeVar("R", bound="ApiRequest")

FAILED, MISUSED = 1, 2

AsJson = Annotated[bool, typer.Option("--json", help="Print the API's response as JSON.")]
MoreFields = Annotated[
    list[str] | None,
    typer.Option("--set", "-s", metavar="FIELD=VALUE", help="Any other field of the API. Repeatable."),
]

# Control characters and direction overrides, by which a page could drive the terminal or disguise text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except LagottoError as error:
        warn(f"error: {error}")
        raise typer.Exit(MISUSED if isinstance(error, BadRequest | SettingsError) else FAILED) from None


def run_engine(work: Callable[["Engine"], Awaitable[T]], *, embedded: bool = False) -> T:
    """Open an engine in this process, do `work` with it, and close it."""
    import asyncio

    from lagotto.engine import Engine
    from lagotto.runtime.system import new_event_loop
    from lagotto.settings import EmbeddedSettings, Settings, load_settings

    settings = load_settings(EmbeddedSettings if embedded else Settings)

    async def in_engine() -> T:
        async with Engine.open(settings) as engine:
            return await work(engine)

    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(in_engine())


def call(handler: "Handler[R, T]", request: R) -> T:
    """The response to one request of the API, with no server. An error ends the command."""
    from lagotto.context import RequestContext

    with reporting_errors():
        return run_engine(lambda engine: handler(engine, request, RequestContext())).body


def parse(model: type[R], more: list[str] | None, /, **fields: Any) -> R:
    """A request from a command's own options and its `--set` pairs."""
    with reporting_errors():
        for pair in more or ():
            name, equals, text = pair.partition("=")
            name = name.strip().replace("-", "_")
            if not equals or name not in model.model_fields:
                raise BadRequest(f"--set takes FIELD=VALUE, with one of: {', '.join(model.model_fields)}")
            try:
                fields[name] = json.loads(text)
            except ValueError:
                fields[name] = text
        return model.parse(fields)


def plain(text: str) -> str:
    return _UNSAFE.sub("", text)


def show(text: str = "", **style: Any) -> None:
    typer.secho(plain(text), **style)


def warn(text: str) -> None:
    typer.secho(plain(text), fg="yellow", err=True)


def show_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2)
    sys.stdout.buffer.write(_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode() + b"\n")


def show_problems(response: Mapping[str, Any]) -> None:
    """Warnings and failed pages go to stderr, so that stdout can be piped."""
    for warning in response.get("warnings", ()):
        warn(f"warning: {warning}")
    for failure in response.get("failed_results", ()):
        warn(f"failed: {failure['url']}: {failure['error']}")
