import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from lagotto.context import RequestContext
from lagotto.ranking import Candidate
from lagotto.ranking.models import ENGLISH, MODELS, MULTILINGUAL, TINY, TOPICAL, RankingModel, fetch_models
from tests.ranking.hub import checkpoint
from tests.support.needs import need

pytestmark = pytest.mark.anyio

PAGES = [Candidate("", "dogs bark"), Candidate("", "cats purr")]


async def rank(ranker, query="cats", effort="full", seconds=100):
    return await ranker.rank(
        query, PAGES, passages=1, effort=effort, context=RequestContext.with_timeout(seconds)
    )


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


def settled(ranker):
    return not any(state.startswith(("downloading", "on disk")) for state in ranker.status().values())


@pytest.fixture
def children():
    """The ranking processes that this test has started."""
    before = set(psutil.Process().children())
    return lambda: [child for child in psutil.Process().children() if child not in before]


@pytest.fixture(scope="module")
def model_dir(tmp_path_factory):
    """The English models' names, each with the very small model."""
    source, folder = tmp_path_factory.mktemp("checkpoint"), tmp_path_factory.mktemp("models")
    for name, body in checkpoint().items():
        (source / name).write_bytes(body)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RankingModel, "checkpoint", lambda _: source)
        fetch_models(folder, english=True)
    return folder


async def test_words_serve_while_the_models_download_and_the_models_after(hub, new_ranker, caplog):
    caplog.set_level("INFO", "lagotto.ranking")
    ranker = new_ranker()
    assert set(ranker.status().values()) == {"absent"}
    hub.flowing.clear()
    for early in await asyncio.gather(*(rank(ranker) for _ in range(5))):
        assert early.pages[0].index == 1
        assert "Ranked by words alone" in early.warnings[0].message and "downloading" in early.warnings[0].message
    hub.flowing.set()
    await until(lambda: settled(ranker))
    later = await rank(ranker)
    assert later.warnings == []
    assert later.pages != early.pages
    assert ranker.status() == {m.name: "loaded" if m in (TINY, ENGLISH) else "absent" for m in MODELS}
    assert len(hub.downloads) == len(set(hub.downloads)) == 6
    assert f"{ENGLISH.name}: 99%" in caplog.text

    assert await rank(new_ranker()) == later  # a restarted server's very first request
    assert len(hub.downloads) == 6


@pytest.mark.parametrize(("body", "cause"), [(None, "could not be downloaded"), (b"junk", "damaged")])
async def test_a_failed_download_is_explained_and_not_tried_at_each_request(
    hub, new_ranker, children, body, cause
):
    hub.files["model.safetensors"] = body
    ranker = new_ranker()
    await rank(ranker, "猫")
    await until(lambda: settled(ranker))
    (warning,) = (await rank(ranker, "猫")).warnings
    assert cause in warning.message and cause in ranker.status()[MULTILINGUAL.name]
    assert children() == []


async def test_closing_stops_a_download(hub, new_ranker, children):
    hub.flowing.clear()
    ranker = new_ranker()
    await rank(ranker, "猫")
    await until(lambda: hub.downloads)
    await ranker.aclose()
    assert children() == []
    assert not MULTILINGUAL.is_installed(None)


async def test_no_model_is_sought_when_none_is_wanted(hub, new_ranker, children):
    off = new_ranker(rerank="off")
    assert (await rank(off)).warnings == (await rank(new_ranker(), effort="lexical")).warnings == []
    await off.score("cats", ["cats"], RequestContext.with_timeout(100))
    assert set(off.status().values()) == {"off"}
    assert children() == []


async def test_the_models_command_fills_a_folder_that_serves_offline(hub, new_ranker, tmp_path):
    script = "from pathlib import Path; from lagotto.ranking.models import fetch_models as f; f(Path('m'))"
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, cwd=tmp_path, stderr=subprocess.PIPE
    )
    assert (await process.communicate())[1].count(b"100%") == len(MODELS)
    hub.files.clear()
    ranker = new_ranker(model_dir=tmp_path / "m")
    assert set(ranker.status().values()) == {"on disk"}
    assert (await rank(ranker, "猫")).warnings == []
    assert all(path.stat().st_mode & 0o004 for path in (tmp_path / "m").glob("*/*"))


async def test_an_empty_model_dir_is_named_and_nothing_is_downloaded(hub, new_ranker, children, tmp_path):
    assert "MODEL_DIR" in (await rank(new_ranker(model_dir=tmp_path / "typo"))).warnings[0].message
    assert children() == []


async def test_a_model_that_model_dir_leaves_out_is_downloaded(hub, new_ranker, model_dir):
    assert "downloading" in (await rank(new_ranker(model_dir=model_dir), "猫")).warnings[0].message


async def test_damaged_files_are_reported(new_ranker, tmp_path):
    for model in MODELS:
        model.folder(tmp_path).mkdir()
        for name in ("model.onnx", "weights.bin", "tokenizer.json"):
            (model.folder(tmp_path) / name).write_text("junk")
    ranking = await rank(new_ranker(model_dir=tmp_path))
    assert ranking.pages[0].index == 1
    assert "lagotto models" in ranking.warnings[0].message


async def test_the_ranking_process_is_replaced_after_a_crash(new_ranker, model_dir, children):
    ranker = new_ranker(model_dir=model_dir)
    healthy = await rank(ranker)
    (process,) = children()
    process.suspend()
    caught = asyncio.create_task(rank(ranker))
    await asyncio.sleep(0.2)
    process.kill()
    assert "stopped" in (await caught).warnings[0].message
    assert await rank(ranker) == healthy
    await ranker.aclose()
    assert children() == []


async def test_words_serve_when_time_runs_out_or_too_many_wait(new_ranker, model_dir, children):
    async def call():
        return await rank(ranker)

    ranker = new_ranker(model_dir=model_dir, workers=1)
    healthy = await rank(ranker)
    (process,) = children()
    process.suspend()
    try:
        assert "time ran out" in (await rank(ranker, seconds=0.05)).warnings[0].message
        crowd = [asyncio.create_task(call()) for _ in range(30)]
        await until(lambda: sum(task.done() for task in crowd) == 22)
    finally:
        process.resume()
    rankings = await asyncio.gather(*crowd)
    assert rankings.count(healthy) == 8
    assert all("busy" in ranking.warnings[0].message for ranking in rankings if ranking != healthy)


async def test_the_runtime_keeps_no_telemetry(new_ranker, model_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", os.fspath(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    ranker = new_ranker(model_dir=model_dir)
    assert (await rank(ranker)).warnings == []
    await ranker.aclose()
    assert os.listdir(tmp_path) == []  # noqa: PTH208


def test_converted_models_agree_with_the_published_ones(tmp_path):
    need(ENGLISH.checkpoint() and TOPICAL.checkpoint(), "run `lagotto models`")
    from lagotto.ranking.encoder import Encoder
    from lagotto.ranking.models import install

    # The figures are from the model card and from the Sentence Transformers quickstart.
    compare = Encoder(install(ENGLISH, tmp_path, print)).compare
    query = "How many people live in Berlin?"
    answer = (
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers."
    )
    assert compare(query, answer) == pytest.approx(8.61, abs=0.4)
    assert compare(query, "Berlin is well known for its museums.") == pytest.approx(-4.32, abs=0.4)
    compare = Encoder(install(TOPICAL, tmp_path, print)).compare
    assert compare("The weather is lovely today.", "It's so sunny outside!") == pytest.approx(0.666, abs=0.04)
    assert compare("The weather is lovely today.", "He drove to the stadium.") == pytest.approx(
        0.105, abs=0.04
    )
