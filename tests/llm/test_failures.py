"""Failures are tried again where that can help, and named for what they are."""

import logging
import traceback
from dataclasses import replace

import pytest
import trustme

from lagotto.context import RequestContext
from lagotto.llm import ModelFailed, Prompt
from tests.llm.server import KEY, Say, Status
from tests.support.loopback import CLOSED_ORIGIN

pytestmark = pytest.mark.anyio

AT_ONCE = {"retry-after-ms": "1"}


def ask(llm, seconds=100):
    return llm.complete(Prompt("Be brief.", "Why?", max_tokens=100), RequestContext.with_timeout(seconds))


@pytest.mark.parametrize(
    "fault",
    [Status(429, headers=AT_ONCE), Status(529, headers=AT_ONCE), Status(503), Say("Half a", "dropped")],
    ids=["429", "529", "503", "dropped"],
)
async def test_a_passing_fault_is_tried_again(llm, server, fault):
    server.script = [fault, Say("Whole.")]
    assert (await ask(llm)).text == "Whole."


NO_CREDIT = "Your credit balance is too low to access the Anthropic API."
OWN_LIMIT = "You have reached your specified workspace API usage limits."
TIER_LIMIT = {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}
NO_QUOTA = {"type": "insufficient_quota", "code": "insufficient_quota"}

# Each fault, the cause that we must name, and the number of requests that it may cost.
LASTING_FAULTS = {
    "Anthropic's empty account": (Status(400, NO_CREDIT), r"out of credit \(400\): add credit", 1),
    "OpenAI's empty account": (Status(429, error=NO_QUOTA), r"out of credit \(429\): add credit", 1),
    "payment required": (Status(402), "out of credit", 1),
    "own spending limit": (Status(400, OWN_LIMIT), "spending limit", 1),
    "tier's spending limit": (Status(429, error=TIER_LIMIT), "spending limit", 1),
    "rate limit": (Status(429, headers=AT_ONCE), "rate-limited", 3),
    "rate limit past the deadline": (Status(429, headers={"retry-after": "110"}), "rate-limited", 1),
    "the same in milliseconds": (Status(429, headers={"retry-after-ms": "110000"}), "rate-limited", 1),
    "overload": (Status(529, headers=AT_ONCE), "overloaded", 3),
    "overload past the deadline": (Status(503, headers={"retry-after": "110"}), "overloaded", 1),
    "a pause that leaves no time": (Status(503, headers={"retry-after": "95"}), "overloaded", 1),
    "wrong key": (Status(401), "refused the key .*_API_KEY", 1),
    "unknown model": (Status(404), "not found .*ANSWER_MODEL", 1),
    "unknown model as a 400": (Status(400, "model 'qwen' not found"), "not found .*ANSWER_MODEL", 1),
    "model out of reach": (Status(403, error={"code": "model_not_found"}), "not found .*ANSWER_MODEL", 1),
    "body too large": (Status(413), "too long .*ANSWER_CONTEXT", 1),
    "refusal": (Say("I can't", "refused"), "refused", 1),
    "blank": (Say(" "), "empty", 1),
    "nothing but thought": (Say("", "cut"), "ran out of tokens", 1),
    "endless": (Say("a" * 200_100), "did not end", 1),
    "dropped": (Say("Half a", "dropped"), "broke off", 3),
    "ended early": (Say("Half a", "ended"), "broke off", 3),
    "garbage": (Say("Half a", "garbage"), "broke off", 3),
    "overload within the stream": (Say("Half a", "error"), "overloaded", 3),
}


@pytest.mark.parametrize("name", LASTING_FAULTS)
async def test_a_lasting_fault_is_named_without_the_providers_words(llm, server, name, caplog):
    fault, cause, requests = LASTING_FAULTS[name]
    if isinstance(fault, Status):
        fault = replace(fault, message=f"{fault.message} {KEY}")
    server.reply = lambda asked: fault
    with caplog.at_level(logging.DEBUG), pytest.raises(ModelFailed, match=cause) as failure:
        await ask(llm)
    assert len(server.asked) == requests
    assert KEY not in "".join(traceback.format_exception(failure.value)) + caplog.text


@pytest.mark.parametrize(
    "message",
    [
        "prompt is too long: 250000 tokens > 200000 maximum",  # Anthropic
        "request (5011 tokens) exceeds the available context size (4096 tokens)",  # llama.cpp
        "This model's maximum context length is 2048 tokens.",  # OpenAI and vLLM
    ],
)
async def test_a_prompt_that_is_too_long_names_the_window(llm, server, message):
    server.reply = lambda asked: Status(400, message)
    with pytest.raises(ModelFailed, match=r"too long for the model \(400\): lower ANSWER_CONTEXT"):
        await ask(llm)


async def test_another_400_blames_no_setting(llm, server):
    server.reply = lambda asked: Status(400)
    with pytest.raises(ModelFailed, match=r"rejected the request \(400\)") as failure:
        await ask(llm)
    assert "ANSWER_" not in str(failure.value)


@pytest.mark.parametrize("seconds", [100, 1])
async def test_a_server_that_is_down_names_the_setting(model, seconds):
    llm = model(answer_base_url=CLOSED_ORIGIN)
    await llm._client()  # its start must not use up the one second
    with pytest.raises(ModelFailed, match=r"connection .* check ANSWER_BASE_URL"):
        await ask(llm, seconds)


@pytest.mark.parametrize("provider", ["anthropic_api_key", "answer_base_url"])
async def test_a_client_that_could_not_start_is_started_again(model, server, provider, tmp_path):
    certificates = tmp_path / "authority.pem"
    certificates.write_text("not yet a certificate")
    llm = model(**{provider: server.url}, ssl_cert_file=certificates)
    with pytest.raises(ModelFailed, match=r"could not start \(SSLError\).*SSL_CERT_FILE"):
        await ask(llm)
    certificates.write_bytes(trustme.CA().cert_pem.bytes())
    assert (await ask(llm)).text == "Ready."


async def test_an_address_that_serves_a_web_page_names_the_setting(model, site):
    site.add("/v1/models", "<html>Welcome</html>")
    with pytest.raises(ModelFailed, match="could not be read: check ANSWER_BASE_URL"):
        await ask(model(answer_base_url=site.origin))
