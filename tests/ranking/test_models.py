import asyncio
import os
import shutil
import subprocess
import sys

import psutil
import pytest

from lagotto.context import RequestContext
from lagotto.ranking import Candidate
from lagotto.ranking.install import install
from lagotto.ranking.models import ENGLISH, MODELS, MULTILINGUAL, TINY, TOPICAL
from tests.support.needs import need

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("onnx")]

PAGES = [Candidate("", "dogs bark"), Candidate("", "cats purr")]


async def rank(ranker, query="cats", effort="full", seconds=100):
    return await ranker.rank(
        query, PAGES, passages=1, effort=effort, context=RequestContext.with_timeout(seconds)
    )


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


def states(ranker):
    return {health.name: health.detail for health in ranker.health()}


def settled(ranker):
    return not any(state.startswith(("downloading", "on disk")) for state in states(ranker).values())


@pytest.fixture
def children():
    """The processes that this test has started: by default, those that download or run models."""
    before = set(psutil.Process().children())

    def find(programs=("model_worker", "install_worker")):
        new = set(psutil.Process().children()) - before
        return [child for child in new if any(program in " ".join(child.cmdline()) for program in programs)]

    return find


async def test_words_serve_while_the_models_download_and_the_models_after(hub, new_ranker, caplog):
    caplog.set_level("INFO", "lagotto.ranking")
    ranker = new_ranker()
    assert set(states(ranker).values()) == {"absent"}
    hub.flowing.clear()
    for early in await asyncio.gather(*(rank(ranker) for _ in range(5))):
        assert early.pages[0].index == 1
        assert (
            "Ranked by words alone" in early.warnings[0].message
            and "downloading" in early.warnings[0].message
        )
    hub.flowing.set()
    await until(lambda: settled(ranker))
    later = await rank(ranker)
    assert later.warnings == []
    assert later.pages != early.pages
    assert states(ranker) == {m.name: "loaded" if m in (TINY, ENGLISH) else "absent" for m in MODELS}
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
    assert cause in warning.message and cause in states(ranker)[MULTILINGUAL.name]
    assert children() == []


async def test_a_snapshot_of_another_revision_is_not_used(hub, new_ranker, tmp_path):
    hub.revision = "1" * 40
    ranker = new_ranker()
    await rank(ranker, "猫")
    await until(lambda: settled(ranker))
    assert "another revision" in states(ranker)[MULTILINGUAL.name]
    assert {path.split("/")[-2] for path in hub.downloads} == {MULTILINGUAL.revision}
    assert list(tmp_path.glob(f"hub/*/snapshots/{hub.revision}/model.safetensors"))
    assert states(new_ranker())[MULTILINGUAL.name] == "absent"


async def test_a_conversion_of_unknown_revision_serves_from_model_dir_alone(
    hub, new_ranker, model_dir, tmp_path
):
    for home in (None, tmp_path / "models"):
        for model in (TINY, ENGLISH):
            shutil.copytree(model.folder(model_dir), model.folder(home))
            (model.folder(home) / "revision.txt").unlink()
    assert states(new_ranker())[TINY.name] == "absent"
    assert (await rank(new_ranker(model_dir=tmp_path / "models"))).warnings == []
    (TINY.folder(tmp_path / "models") / "revision.txt").write_text("1" * 40)
    assert states(new_ranker(model_dir=tmp_path / "models"))[TINY.name] == "absent"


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
    assert set(states(off).values()) == {"off"}
    assert children() == []
    matchers = children(["lexical_worker"])
    assert matchers
    for matcher in matchers:
        assert not any(
            "onnxruntime" in region.path or "numpy" in region.path for region in matcher.memory_maps()
        )


@pytest.mark.slow
async def test_the_models_command_fills_a_folder_that_serves_offline(hub, new_ranker, tmp_path):
    script = "from pathlib import Path; from lagotto.ranking.install import fetch_models as f; f(Path('m'))"
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, cwd=tmp_path, stderr=subprocess.PIPE
    )
    assert (await process.communicate())[1].count(b"100%") == len(MODELS)
    hub.files.clear()
    ranker = new_ranker(model_dir=tmp_path / "m")
    assert set(states(ranker).values()) == {"on disk"}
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
    await until(lambda: ranker._models._slots.active)
    process.kill()
    assert "stopped" in (await caught).warnings[0].message
    assert await rank(ranker) == healthy
    await ranker.aclose()
    assert children([""]) == []


async def test_a_long_page_is_ranked_by_its_beginning_when_no_process_can_start(new_ranker, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/nowhere/python")
    ranker, context = new_ranker(rerank="off"), RequestContext.with_timeout(100)
    assert (await rank(ranker)).pages[0].index == 1
    assert (await rank(ranker)).warnings == []
    page = Candidate("", "Cats purr. " + "Dogs bark. " * 9000)
    ranking = await ranker.rank("cats", [page], passages=1, effort="full", context=context)
    assert ranking.pages[0].passages[0].startswith("Cats purr.")
    assert "beginning" in ranking.warnings[0].message and "could not start" in ranking.warnings[0].message
    assert await ranker.quote("cats", ["Cats purr."], max_chars=99, context=context) == "Cats purr."
    cats, dogs = await ranker.score("cats", ["cats", "dogs"], context)
    assert cats > 0.5 > dogs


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
