"""Parses Markdown for the playground, which builds its own elements from the tokens. No HTML is ever made."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, Any

from starlette.requests import Request
from starlette.responses import Response

from lagotto.api.requests import ApiRequest
from lagotto.errors import BadRequest, TooLarge
from lagotto.server.bodies import json_response, parse_json, read_body, while_connected
from lagotto.server.service import bearer_key

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

MAX_CHARS = 200_000
_MAX_TOKENS = 100_000  # short rows are padded, so a small table can have very many cells
_MAX_CPU_SECONDS = 1  # a run of brackets is thirty times slower to parse than prose

_ONE_AT_A_TIME = ThreadPoolExecutor(1, "lagotto-markdown")


class _Texts(ApiRequest):
    texts: list[str]


async def parse(request: Request) -> Response:
    await request.app.state.service.identify(request, bearer_key(request))
    texts = _Texts.parse(parse_json(await read_body(request))).texts
    if sum(len(text) + 100 for text in texts) > MAX_CHARS:
        raise TooLarge(f"The texts are longer than {MAX_CHARS:,} characters in all.")
    async with while_connected(request):
        return json_response(await asyncio.get_running_loop().run_in_executor(_ONE_AT_A_TIME, _tokens, texts))


def _tokens(texts: list[str]) -> list[list[dict[str, Any]]]:
    parsed: list[list[dict[str, Any]]] = []
    budget = {"tokens": _MAX_TOKENS, "until": time.thread_time() + _MAX_CPU_SECONDS}
    for text in texts:
        parsed.append(list(_flat(_parser().parse(text, budget))))
        budget["tokens"] -= len(parsed[-1])
    return parsed


def _flat(tokens: Iterable["Token"]) -> Iterator[dict[str, Any]]:
    for token in tokens:
        if token.type == "inline":
            yield from _flat(token.children or ())
        elif not token.hidden:
            yield {"tag": token.tag, "type": token.type, "text": token.content, **token.attrs}


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # A reference repeats its address at every use, so the tokens could be far larger than the text.
    parser = MarkdownIt("js-default").disable("reference")
    parser.block.ruler.before("table", "budget", _check_budget)
    parser.inline.ruler.before("link", "budget", _check_budget)
    return parser


def _check_budget(state: "StateBlock | StateInline", *_: object) -> bool:
    """A rule that never matches. The playground shows a text that is refused as it is."""
    if len(state.tokens) > state.env["tokens"] or time.thread_time() > state.env["until"]:
        raise BadRequest("The Markdown has too many parts to show.")
    return False
