import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench.replay_pages import SavedPage
from tests.sources import pages

HITS = [
    {
        "url": "https://dogs.example/a?b=1&c=2",
        "title": "JavaScript & dogs",
        "text": "A tutorial for digging.",
    },
    {
        "url": "https://cats.example/",
        "title": "JavaScript for cats",
        "text": "On naps.",
        "date": "Mar 1, 2026",
    },
]


def replay(folder, *options):
    command = [sys.executable, "-m", "bench.replay", folder, *options, "--json", folder / "report.json"]
    ended = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (folder / "report.json").exists(), ended.stderr
    ended.report = json.loads((folder / "report.json").read_text())
    return ended


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "pages").mkdir()
    (folder / "yahoo.html.gz").write_bytes(gzip.compress(pages.yahoo(HITS).encode()))
    (folder / "bing.html").write_text(pages.bing(HITS))
    return folder


@pytest.mark.parametrize("engine", ["duckduckgo", "yahoo", "brave", "bing"])
def test_the_expected_hits_are_the_organic_ones(engine):
    page = SavedPage(engine, getattr(pages, engine)(HITS).encode())
    assert page.urls == [hit["url"] for hit in HITS]
    assert page.shows("JavaScript & dogs")
    assert not page.shows("No results found")  # only a script holds that


@pytest.mark.slow
def test_a_saved_page_and_a_block_pass_and_engines_without_a_page_are_named(folder):
    ended = replay(folder, "--only", "yahoo", "--only", "unknown")
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert {result["url"] for result in ended.report["cases"]["yahoo"]["results"]} == {h["url"] for h in HITS}
    assert ended.report["cases"]["unknown"]["error"].startswith("failing engines: duckduckgo (")
    assert "nothing is shown about the real engine: duckduckgo, brave." in ended.stdout


def test_a_hit_that_is_lost_or_is_not_organic_fails_the_run(folder):
    page = pages.bing(HITS).replace('class="b_adSlug"', 'class="renamed"')
    (folder / "bing.html").write_text(page + '<a class="tilk" href="https://lost.example/">Lost</a>')
    ended = replay(folder, "--only", "bing")
    assert ended.returncode == 1
    assert ended.report["cases"]["bing"]["faults"] == [
        f"not an organic hit: {pages.NOISE}",
        "missing: https://lost.example/",
    ]


@pytest.mark.slow
def test_every_case_passes(folder):
    ended = replay(folder)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert ended.stdout.count("| passed |") == 6
    assert ended.stdout.count("NO SAVED PAGE") == 2
