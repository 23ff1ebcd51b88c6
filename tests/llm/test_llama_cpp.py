"""Thinking models on a real llama.cpp server, through a real Lagotto server with default settings."""

import shutil

import pytest

from tests.llm import gguf_models, llama_cpp
from tests.llm.llama_cpp import llama_server
from tests.support.needs import need
from tests.support.searxng import hit
from tests.support.site import article

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

FACT = "The capital of France is Paris. It lies on the Seine, and about two million people live there."


@pytest.fixture(scope="module")
def snapshot():
    need(shutil.which("llama-server"), "llama.cpp's llama-server is not on PATH")
    folder = llama_cpp.snapshot()
    need(folder, f"{llama_cpp.MODEL} is not downloaded: run `python -m tests.llm.llama_cpp`")
    return folder


@pytest.fixture(scope="module")
def thinker(snapshot, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "thinker.gguf"
    gguf_models.write_thinker(snapshot, path)
    return path


@pytest.fixture
def smollm(snapshot, tmp_path):
    path = tmp_path / "smollm.gguf"
    gguf_models.write_smollm(snapshot, path)
    yield path
    path.unlink()


@pytest.fixture
def search(serve, searxng, site):
    searxng.hits = [hit(site.add("/france", article("France", FACT)), "France", FACT)]

    def search(model_url, depth="basic"):
        lagotto = serve(searxng_url=searxng.origin, answer_base_url=model_url)
        found = lagotto.ask("/search", query="What is the capital of France?", include_answer=depth)
        assert "The answer" not in str(found.get("warnings"))  # neither quoted nor cut short
        return found["answer"]

    return search


@pytest.mark.parametrize(
    ("template", "options"),
    [
        pytest.param("switchable", ["--reasoning-budget", "9999"], id="switched-off"),
        pytest.param("always", [], id="thought-ended-by-the-server"),
        # A budget of the server's own overrides ours, so in the cases below the model does think.
        pytest.param("always", ["--reasoning-budget", "9999"], id="thought-sent-apart"),
        pytest.param("always", ["--reasoning-budget", "9999", "--reasoning-format", "none"], id="in-tags"),
        pytest.param("always", ["--skip-chat-parsing"], id="with-no-opening-tag"),
    ],
)
def test_a_model_that_thinks_for_longer_than_an_answer_may_be(thinker, search, template, options):
    with llama_server(thinker, template, *options) as url:
        assert search(url) == gguf_models.FIXED_ANSWER


def test_a_trained_model_whose_template_opens_a_thought(smollm, search):
    with llama_server(smollm, "always") as url:
        answer = search(url, "advanced")  # which has more time
    assert "Paris" in answer
    assert "think>" not in answer
