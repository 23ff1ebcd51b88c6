"""Tavily's own clients, unmodified, and our other doors, against real processes."""

import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from langchain_tavily import TavilyGetResearch, TavilyResearch
from mcp import Client
from tavily import AsyncTavilyClient, TavilyClient
from tavily.errors import BadRequestError

from lagotto import AsyncLagotto, Lagotto
from tests.llm.server import Say, Status
from tests.research.researcher import GAP, PLAN, QUESTION, SCHEMA, researcher
from tests.research.world import World, look, outcome
from tests.support.server import COMMAND, TEST_SETTINGS, Server, environment, wait_for

OPENING = "They cost a lot [1]. Dogs find them [2]. Pigs can fly."


@pytest.fixture(scope="module")
def _world():
    with World() as world:
        yield world


@pytest.fixture
def world(_world):
    _world.model.reply = researcher
    return _world


@pytest.fixture(scope="module")
def server(_world):
    """With Claude's adapter. The other doors, and the durability tests, use the compatible one."""
    claude = {"anthropic_api_key": "sk-test", "anthropic_base_url": _world.model.url}
    with Server(searxng_url=_world.engine.origin, api_keys="k,other", **claude) as server:
        yield server


@pytest.fixture
def tavily(server, world):
    return TavilyClient("k", api_base_url=server.url)


def deltas_of(chunks):
    """Read a stream as the strictest of Tavily's parsers do: each chunk is one whole line."""
    *frames, done = [chunk for chunk in chunks if not chunk.startswith(b":")]
    assert done == b"event: done\n\n"
    assert set(frames[::2]) == {b"event: chat.completion.chunk\n"}
    deltas = []
    for line in frames[1::2]:
        assert line.endswith(b"}\n\n")
        assert line.isascii()
        frame = json.loads(line.removeprefix(b"data: "))
        assert frame.keys() == {"id", "object", "model", "created", "choices"}
        deltas.append(frame["choices"][0]["delta"])
    assert {delta["role"] for delta in deltas} == {"assistant"}
    return deltas


def text_of(chunks):
    return "".join(delta.get("content", "") for delta in deltas_of(chunks))


def test_a_job_is_accepted_polled_and_completed(tavily, server, world):
    with world.stuck_writing() as reached:
        job = tavily.research(QUESTION, model="mini")
        assert job.keys() == {"request_id", "created_at", "status", "input", "model", "response_time"}
        assert (job["status"], job["input"], job["model"]) == ("pending", QUESTION, "mini")
        assert datetime.fromisoformat(job["created_at"]).utcoffset().total_seconds() == 0
        reached()
        assert look(server, job["request_id"]).status_code == 202
        assert tavily.get_research(job["request_id"])["status"] == "in_progress"
    outcome(server, job["request_id"])
    report = tavily.get_research(job["request_id"])
    assert report.keys() == {"request_id", "created_at", "status", "content", "sources", "response_time"}
    assert report["content"].startswith(OPENING)
    assert [source["url"] for source in report["sources"]] == [
        world.site.url(p) for p in ("/prices", "/dogs")
    ]
    assert report["sources"][0].keys() == {"title", "url", "favicon"}
    assert tavily.get_research(job["request_id"], include_usage=True)["usage"] == {"credits": 6}
    assert not any("Truffles found" in asked.data for asked in world.model.asked)  # the page that is gone


def test_a_job_is_visible_to_its_own_key_alone(tavily, server):
    job = tavily.research("Odd text:\0 %s ' \" \\ 松露 truffles")["request_id"]
    assert outcome(server, job)["status"] == "completed"
    strangers, unknown = look(server, job, "other"), look(server, "no-such-job%00")
    assert (strangers.status_code, strangers.json()) == (404, unknown.json())
    assert look(server, job, "wrong").status_code == 401


def test_a_jobs_credits_go_to_its_project(server, world):
    outcome(
        server, TavilyClient("k", api_base_url=server.url, project_id="alba").research(QUESTION)["request_id"]
    )
    usage = server.http.get("/usage", headers={"Authorization": "Bearer k", "X-Project-ID": "alba"}).json()
    assert usage["key"]["research_usage"] == 6


def test_a_stream_has_the_steps_then_the_content_then_the_sources(tavily):
    deltas = deltas_of(tavily.research(QUESTION, model="pro", stream=True))
    events = [delta["tool_calls"] for delta in deltas if "tool_calls" in delta]
    calls = [event["tool_call"][0] for event in events if event["type"] == "tool_call"]
    responses = [event["tool_response"][0] for event in events if event["type"] == "tool_response"]
    names = ["Planning", "WebSearch", "ResearchSubtopic", "WebSearch", "ResearchSubtopic", "Generating"]
    assert [call["name"] for call in calls] == names
    assert sorted((r["id"], r["name"]) for r in responses) == sorted((c["id"], c["name"]) for c in calls)
    assert (calls[1]["queries"], calls[3]["queries"]) == (PLAN, [GAP])
    assert calls[3]["parent_tool_call_id"] == calls[2]["id"]
    *content, last = deltas[len(events) :]
    assert "".join(delta["content"] for delta in content).startswith(OPENING)
    assert len(last["sources"]) == 2


def test_steps_are_streamed_while_the_job_runs_and_it_outlives_a_hang_up(tavily, server, world):
    with world.stuck_writing():
        stream = tavily.research(QUESTION, stream=True)
        line = next(chunk for chunk in stream if b"Generating" in chunk)
        stream.close()
    assert outcome(server, json.loads(line[5:])["id"])["status"] == "completed"


def test_a_structured_report_is_an_object(tavily):
    deltas = deltas_of(tavily.research(QUESTION, output_schema=SCHEMA, stream=True))
    assert deltas[-2]["content"] == {"animal": "dog"}


def test_a_failure_is_an_error_frame_and_a_failed_status(tavily, world):
    world.model.reply = lambda asked: Status(401)
    *_, event, data = tavily.research(QUESTION, output_schema=SCHEMA, stream=True)
    frame = json.loads(data[5:])
    assert (event, frame["object"]) == (b"event: error\n", "error")
    assert "ANTHROPIC_API_KEY" in frame["error"]
    failed = tavily.get_research(frame["id"])
    assert (failed["status"], failed["error"]) == ("failed", frame["error"])


@pytest.mark.parametrize("stream", [False, True])
def test_a_bad_request_is_a_400_even_for_a_stream(tavily, stream):
    with pytest.raises(BadRequestError, match="properties"):
        tavily.research(QUESTION, output_schema={"type": "object"}, stream=stream)


def test_a_search_is_answered_by_the_model_or_else_by_a_quote(tavily, world):
    world.model.reply = lambda asked: Say("By dogs.")
    assert tavily.search("how are truffles found", include_answer=True)["answer"] == "By dogs."
    world.model.reply = lambda asked: Status(529)
    quoted = tavily.search("white truffles price a kilogram", include_answer="advanced")
    assert "3,000 euros" in quoted["answer"]
    assert "overloaded" in quoted["warnings"][-1]


@pytest.mark.anyio
async def test_the_async_client_polls_and_streams(server, world):
    async with AsyncTavilyClient("k", api_base_url=server.url) as tavily:
        job = (await tavily.research(QUESTION, citation_format="apa"))["request_id"]
        chunks = [chunk async for chunk in await tavily.research(QUESTION, stream=True)]
        outcome(server, job)
        assert ", n.d.-" in (await tavily.get_research(job))["content"]
    assert b"".join(chunks).endswith(b"}\n\nevent: done\n\n")


@pytest.mark.anyio
async def test_langchains_tools_start_get_and_stream(server, world):
    options = {"tavily_api_key": "k", "api_base_url": server.url}
    start, get = TavilyResearch(**options), TavilyGetResearch(**options)
    for job in (start.invoke({"input": QUESTION}), await start.ainvoke({"input": QUESTION})):
        lookup = {"request_id": job["request_id"]}
        outcome(server, job["request_id"])
        assert get.invoke(lookup)["content"].startswith(OPENING)
        assert await get.ainvoke(lookup) == get.invoke(lookup)
    assert text_of(start.invoke({"input": QUESTION, "stream": True})).startswith(OPENING)


@pytest.mark.parametrize("mode", [["--poll-interval", "1"], ["--stream"]], ids=["polled", "streamed"])
def test_the_tvly_command_prints_the_report(server, world, tmp_path, mode):
    variables = {"TAVILY_API_BASE_URL": server.url, "TAVILY_API_KEY": "k", "HOME": str(tmp_path)}
    command = [Path(sys.executable).with_name("tvly"), "research", QUESTION, *mode]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=True)
    assert OPENING in done.stdout
    assert "Très bien." in done.stdout
    assert world.site.url("/dogs") in done.stdout


@pytest.mark.anyio
async def test_the_mcp_tool_reports_progress_and_returns_the_report(server, world):
    steps = []

    async def note(done, total, message):
        steps.append(message)

    async with Client(f"{server.url}/mcp?api_key=k") as client:
        result = await client.call_tool("lagotto_research", {"input": QUESTION}, progress_callback=note)
    assert result.content[0].text.startswith(OPENING)
    assert f"Running 2 searches: {'; '.join(PLAN)}" in steps


def test_the_command_shows_steps_on_stderr_and_works_beside_a_server(server, world, tmp_path):
    (notes := tmp_path / "notes.md").write_text("Our truffles are found by Rex, \x1b[31mand cost nothing.")
    variables = environment(searxng_url=world.engine.origin, data_dir=server.data_dir)
    command = [*COMMAND, "research", QUESTION, "--file", notes]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("*This is a digest")
    assert "found by Rex" in done.stdout
    assert "\x1b" not in done.stdout
    assert done.stderr.startswith("Planning the research\n")


@pytest.mark.anyio
@pytest.mark.slow
async def test_two_python_clients_research_in_one_process(world):
    settings = TEST_SETTINGS | world.settings
    with Lagotto(**settings) as one:
        async with AsyncLagotto(**settings) as other:
            job = one.research(QUESTION)["request_id"]
            assert text_of([c async for c in await other.research(QUESTION, stream=True)]).startswith(OPENING)
            assert text_of(one.research(QUESTION, stream=True)).startswith(OPENING)
            wait_for(lambda: one.get_research(job)["status"] == "completed")
            others = (await other.research(QUESTION))["request_id"]
            assert (await other.get_research(others))["request_id"] == others
