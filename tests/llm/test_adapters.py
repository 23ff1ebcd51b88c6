"""Both adapters, through their real SDKs."""

import subprocess
import sys
import threading
import typing

import pytest

from lagotto.context import RequestContext
from lagotto.llm import ModelFailed, Prompt, connect
from lagotto.llm.claude import DEFAULT_MODEL
from lagotto.settings import Settings
from tests.llm.server import KEY, Say, Status

pytestmark = pytest.mark.anyio

PROMPT = Prompt("Be brief.", "Why?", max_tokens=100)


def ask(llm, seconds=100):
    return llm.complete(PROMPT, RequestContext.with_timeout(seconds))


async def test_a_streamed_reply_comes_whole_and_without_the_thinking(llm, server):
    text = "Trüffel wachsen unter Eichen. 松露。 " * 5 + "Ende."
    server.script = [Say(text)]
    reply = await ask(llm)
    assert (reply.text, reply.cut) == (text, False)
    [asked] = server.asked
    assert (asked.instructions, asked.data) == ("Be brief.", "Why?")
    assert KEY in (asked.headers.get("x-api-key") or asked.headers["authorization"])


async def test_a_truncated_reply_says_so(llm, server):
    server.script = [Say("It is bec", "cut")]
    assert (await ask(llm)).cut


async def test_a_silent_model_is_left_at_the_deadline(llm, server):
    await llm.check(RequestContext.with_timeout(100))
    server.script = [Say("Late.", after=(released := threading.Event()))]
    with pytest.raises(ModelFailed, match="ran out of time"):
        await ask(llm, 0.2)
    released.set()


async def test_a_lone_surrogate_does_not_get_through(llm, server):
    server.script = [Say("a\ud83db")]
    assert (await ask(llm)).text == "a?b"


async def test_claude_gets_the_effort_and_a_model_that_the_sdk_knows(model, server):
    from anthropic.types import Model

    assert (
        await model(anthropic_api_key=KEY, answer_effort="high").check(RequestContext.with_timeout(100))
        == DEFAULT_MODEL
    )
    assert server.asked[0].body["output_config"] == {"effort": "high"}
    assert DEFAULT_MODEL in typing.get_args(typing.get_args(Model)[0])


async def test_a_claude_that_takes_no_effort_is_asked_without_it_from_then_on(model, server):
    llm = model(anthropic_api_key=KEY, answer_model="claude-haiku-4-5")
    server.script = [Status(400, "This model does not support the effort parameter.")]
    await ask(llm)
    await ask(llm)
    assert ["output_config" in asked.body for asked in server.asked] == [True, False, False]


async def test_a_model_that_takes_no_max_tokens_gets_the_newer_parameter(model, server):
    server.script = [Status(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")]
    await ask(model(answer_base_url=server.url))
    assert "max_tokens" not in server.asked[1].body
    assert server.asked[1].body["max_completion_tokens"] > PROMPT.max_tokens


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
async def test_the_base_url_may_be_written_in_any_usual_way(model, server, path):
    assert (
        await model(answer_base_url=server.url + path).check(RequestContext.with_timeout(100)) == "small-chat"
    )
    assert server.asked[0].path == "/v1/chat/completions"


async def test_a_server_with_no_chat_model_says_what_to_do(model, server):
    server.models = []
    with pytest.raises(ModelFailed, match="set ANSWER_MODEL"):
        await ask(model(answer_base_url=server.url))


async def test_other_providers_credentials_never_reach_a_compatible_server(model, server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, KEY)
    await ask(model(answer_base_url=server.url, anthropic_api_key=KEY))
    assert KEY not in str(server.asked[0].headers)


def test_there_is_no_model_without_a_setting_or_when_switched_off():
    assert connect(Settings()) is None
    off = Settings(answer_enabled=False, anthropic_api_key=KEY, answer_base_url="http://127.0.0.1:1")
    assert connect(off) is None


def test_nothing_heavy_loads_before_it_is_needed(tmp_path):
    script = f"""
import asyncio, sys
from lagotto.llm import connect
from lagotto.operations.research import ResearchSteps
from lagotto.settings import Settings
from lagotto.store.jobs import JobManager

async def main():
    settings = Settings(anthropic_api_key="k", data_dir={str(tmp_path)!r})
    jobs = JobManager([ResearchSteps(None, connect(settings), None, None).job_kind(settings)])
    jobs.make_durable(settings, takeover_seconds=10)
    await asyncio.sleep(0.2)
    await jobs.aclose()

asyncio.run(main())
print(*sorted({{"anthropic", "openai", "dbos", "sqlalchemy", "psycopg", "jsonschema"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
    assert list(tmp_path.iterdir()) == []
