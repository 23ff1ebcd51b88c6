"""Models that think give answers, on every kind of server, and their thoughts stay out of them."""

import random
import threading

import pytest

from lagotto.context import RequestContext
from lagotto.llm import ModelFailed, Prompt, prompts
from tests.llm.server import Say, Status
from tests.llm.thinkers import SERVERS, THOUGHT_WORD, LlamaCpp, Ollama, OpenAI, VllmWithoutParser
from tests.research.researcher import researcher
from tests.research.world import World, outcome

pytestmark = pytest.mark.anyio

ANSWER = "Dogs find them."


@pytest.fixture
def llm(model, server):
    return model(answer_base_url=server.url)


async def ask(llm, data="Why?", reply_tokens=500):
    return await llm.complete(Prompt("Be brief.", data, reply_tokens), RequestContext.with_timeout(100))


async def ask_with_a_full_prompt(llm):
    return await ask(llm, prompts.clip("truffle " * 5000, llm.context_tokens - 510))


def tokens_claimed(asked):
    return prompts.count_tokens(asked.instructions + asked.data) + asked.body["max_tokens"]


@pytest.mark.parametrize("switchable", [True, False], ids=["switchable", "always"])
@pytest.mark.parametrize("kind", SERVERS)
async def test_a_thinking_model_answers_within_the_window(llm, server, kind, switchable):
    server.reply = kind(switchable=switchable)
    for _ in range(2):
        completion = await ask_with_a_full_prompt(llm)
        assert (completion.text, completion.cut) == (ANSWER, False)
    if kind is not OpenAI:
        assert max(map(tokens_claimed, server.asked)) <= 4096


@pytest.mark.parametrize("kind", SERVERS)
async def test_thinking_is_turned_off_where_it_can_be(llm, server, kind):
    server.reply = kind(switchable=True, thought_tokens=100_000)
    assert (await ask(llm)).text == ANSWER
    assert llm.context_tokens == 4096  # no room is kept for thoughts any more


@pytest.mark.parametrize(
    ("kind", "setting"),
    [(Ollama, "ANSWER_CONTEXT"), (VllmWithoutParser, "ANSWER_CONTEXT"), (OpenAI, "ANSWER_EFFORT")],
)
async def test_a_thought_that_never_ends_is_not_taken_for_an_answer(llm, server, kind, setting):
    server.reply = kind(thought_tokens=10_000)
    with pytest.raises(ModelFailed, match=f"while it was thinking: .*{setting}"):
        await ask(llm)


async def test_nor_is_it_when_the_model_thinks_briefly_about_easy_questions(llm, server):
    server.reply = lambda asked: Ollama(thought_tokens=10_000 if asked.data == "Why?" else 20)(asked)
    with pytest.raises(ModelFailed, match="while it was thinking"):
        await ask(llm)


async def test_nor_when_a_model_known_to_think_stops_in_mid_thought(llm, server):
    server.reply = VllmWithoutParser()
    await ask(llm)
    server.script = [Say("Hmm. Let me see.", thought="")]
    with pytest.raises(ModelFailed, match="empty"):
        await ask(llm)


async def test_a_thinking_model_that_is_late_is_left_at_the_deadline(llm, server):
    await ask(llm)
    server.script = [Say("Late.", after=(released := threading.Event()))]
    with pytest.raises(ModelFailed, match="ran out of time: use one whose thinking can be turned off"):
        await llm.check(RequestContext.with_timeout(0.2))
    released.set()


async def test_a_larger_window_gives_a_long_thought_room(model, server):
    server.reply = Ollama(thought_tokens=3900)
    llm = model(answer_base_url=server.url, answer_context=16_384)
    assert (await ask_with_a_full_prompt(llm)).text == ANSWER


async def test_an_answer_that_is_cut_short_is_kept(llm, server):
    server.script = [Say("Dogs find them. They", "cut", thought="")]
    completion = await ask(llm)
    assert (completion.text, completion.cut) == ("Dogs find them. They", True)


@pytest.mark.parametrize("thought", ["", "Hmm."], ids=["alone", "also-sent-apart"])
@pytest.mark.parametrize(
    "text",
    [
        "<think>Hmm.</think>\nYes.",
        "\n<think>\n\n</think>\n\nYes.",
        "Hmm.</think>Yes.",
        "<think> Hmm. </think> Yes.",
        "<think>Should I write `</think>` now? Hmm.\n</think>\nYes.",
        "[THINK]Hmm.[/THINK]Yes.",
        "<seed:think>Hmm.</seed:think>Yes.",
    ],
)
async def test_a_thought_in_the_text_is_dropped(llm, server, text, thought):
    server.script = [Say(text, thought=thought)]
    assert (await ask(llm)).text == "Yes."
    assert len(server.asked) == 1


ABOUT_TAGS = [
    "The model ends its reasoning with </think> and then answers.",
    "Split the text at `</think>`.",
    "It writes <think>...</think> first.",
    "<think> and </think> enclose the reasoning.",
    "The template ends like this:\n```\n</think>\n```",
]


@pytest.mark.parametrize("kind", [LlamaCpp, Ollama, VllmWithoutParser])
@pytest.mark.parametrize("switchable", [True, False], ids=["switchable", "always"])
async def test_an_answer_about_the_tags_stays_whole(llm, server, kind, switchable):
    question = "What does </think> mean?"
    for answer in ABOUT_TAGS:
        server.reply = kind(lambda asked, a=answer: Say(a if asked.data == question else "Yes."), switchable)
        assert (await ask(llm, question)).text == answer


@pytest.mark.parametrize("answer", ABOUT_TAGS[:3])
async def test_so_does_one_that_brings_the_tags_up_itself(llm, server, answer):
    server.script = [Say(answer, thought="")]
    assert (await ask(llm)).text == answer


async def test_wherever_the_tokens_end_the_reply_is_a_start_of_the_answer(model, server):
    generator = random.Random(1)
    answer = "Dogs find them, and `</think>` is a tag."
    outcomes = set()
    for kind in (Ollama, VllmWithoutParser):
        llm = model(answer_base_url=server.url)
        server.reply = kind(lambda asked: Say("Yes." if asked.data == "Ready?" else answer))
        await ask(llm)
        limit = server.asked[-1].body["max_tokens"]
        for _ in range(15):
            server.reply.thought_tokens = limit - generator.randint(-4, 10)
            try:
                completion = await ask(llm)
            except ModelFailed:
                outcomes.add("failed")
            else:
                assert answer.startswith(completion.text)
                outcomes.add("cut" if completion.cut else "whole")
    assert outcomes == {"failed", "cut", "whole"}


async def test_what_a_server_rejects_is_not_sent_again(llm, server):
    server.reply = OpenAI()
    await ask(llm)
    server.asked.clear()
    await ask(llm)
    [asked] = server.asked
    assert asked.body["reasoning_effort"] == "low"


@pytest.mark.parametrize(
    "rejection",
    [
        Status(400, "Unrecognized request argument supplied: reasoning_effort"),
        Status(400, '"llama3" does not support thinking'),
        Status(422, "Extra inputs are not permitted"),
        Status(500, "Unexpected reasoning effort", {"retry-after-ms": "1"}),
    ],
    ids=lambda rejection: rejection.message[:20],
)
async def test_a_server_that_takes_no_effort_still_answers(llm, server, rejection):
    server.reply = lambda asked: rejection if "reasoning_effort" in asked.body else Say(ANSWER)
    assert (await ask(llm)).text == ANSWER


async def test_a_request_that_fails_anyway_teaches_nothing(llm, server):
    server.script = [Status(400), Status(400)]
    with pytest.raises(ModelFailed, match="rejected"):
        await ask(llm)
    await ask(llm)
    assert server.asked[-1].body == server.asked[0].body


@pytest.mark.parametrize(
    "message",
    [
        "'max_tokens' or 'max_completion_tokens' is too large. This model's maximum context length is 2048",
        "Invalid max_tokens value",
    ],
)
async def test_a_server_with_no_room_for_thinking_is_asked_for_the_reply_alone(llm, server, message):
    server.reply = lambda asked: Status(400, message) if asked.body["max_tokens"] > 1000 else Say(ANSWER)
    assert (await ask(llm)).text == ANSWER
    assert server.asked[-1].body["chat_template_kwargs"] == {"enable_thinking": False}


async def test_a_model_that_ignores_none_is_asked_for_low_effort(llm, server):
    await ask(llm)
    await ask(llm)
    assert [asked.body["reasoning_effort"] for asked in server.asked] == ["none", "low"]


async def test_a_higher_effort_lets_the_model_think_and_leaves_room_for_the_reply(model, server):
    server.reply = LlamaCpp(switchable=True, thought_tokens=100_000)
    llm = model(answer_base_url=server.url, answer_effort="medium")
    assert (await ask_with_a_full_prompt(llm)).text == ANSWER
    body = server.asked[0].body
    assert body["chat_template_kwargs"] == {"enable_thinking": True}
    assert body["thinking_budget_tokens"] == body["max_tokens"] - 500 > 1000


async def test_an_effort_that_the_server_lacks_gives_way_to_the_next(model, server):
    server.reply = Ollama()
    await ask(model(answer_base_url=server.url, answer_effort="xhigh"))
    assert server.asked[-1].body["reasoning_effort"] == "high"


def test_a_model_that_always_thinks_answers_plans_and_reports(serve):
    with World() as world:
        lagotto = serve(**world.settings, api_keys="k")

        world.model.reply = Ollama()
        found = lagotto.ask("/search", key="k", query="How are truffles found?", include_answer=True)
        assert found["answer"] == ANSWER

        world.model.reply = Ollama(researcher)
        job = lagotto.post("/research", key="k", input="How are truffles found?").json()
        report = outcome(lagotto, job["request_id"])
    assert report["status"] == "completed"
    assert "model" not in str(report.get("warnings"))
    assert "[1]" in report["content"]
    assert THOUGHT_WORD not in report["content"]
