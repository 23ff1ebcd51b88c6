"""`lagotto crawl` and `lagotto map`."""

import json
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from lagotto import urls
from lagotto.cli.folder import file_name
from tests.crawl.sites import build, page
from tests.support.server import COMMAND, environment, wait_for


def lagotto(*arguments):
    return subprocess.run([*COMMAND, *arguments], env=environment(), capture_output=True, text=True)


def test_map_prints_an_address_a_line_and_failures_apart(site):
    site.add("/", page("home", build(site, {"/a": ["/b", "/c"]}), "/gone"))
    done = lagotto("map", site.url(), "--exclude-paths", "^/c")
    assert done.stdout.split() == [site.url(path) for path in ("/", "/a", "/b")]
    assert f"failed: {site.url('/gone')}" in done.stderr


def test_crawl_prints_the_apis_response_as_json(site):
    done = lagotto("crawl", build(site, {"/": ["/a", "/b"]}), "--limit", "2", "--json")
    assert [result["title"] for result in json.loads(done.stdout)["results"]] == ["/", "/a"]


def test_crawl_writes_each_page_as_it_goes_and_never_outside_the_folder(site, tmp_path):
    out, victim = tmp_path / "out", tmp_path / "victim"
    start = build(site, {"/": ["/..%2F..%2Fescape", "/a", "/last"]})
    site.add("/last", lambda request: wait_for(lambda: len(list(out.glob("*.md"))) == 3) and page("last"))
    out.mkdir()
    victim.write_text("mine")
    (out / file_name(site.url("/a"))).symlink_to(victim)
    done = lagotto("crawl", start, "--out", out)
    assert done.stdout.strip().endswith(": 4"), done.stderr
    assert (len(list(out.iterdir())), sorted(tmp_path.iterdir())) == (4, [out, victim])
    assert victim.read_text() == "mine"
    written = (out / f"127.0.0.1+{site.port}_a.md").read_text()
    assert written.startswith(f'---\nurl: "{site.url("/a")}"\ntitle: "/a"\n---\n')


def test_a_folder_that_cannot_be_written_is_named_before_the_crawl(site, tmp_path):
    (tmp_path / "file").touch()
    done = lagotto("crawl", site.url(), "--out", tmp_path / "file")
    assert (done.returncode, site.requests) == (1, [])
    assert "cannot write to" in done.stderr


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("aA/_.:+~?#%2Fé\\\0", max_size=4) | st.text(min_size=150, max_size=200), max_size=8))
def test_file_names_are_safe_and_as_distinct_as_their_pages(tails):
    addresses = [urls.repair(f"example.com/{tail}") for tail in tails]
    names = {file_name(address).casefold() for address in addresses}
    assert len(names) == len({urls.identity(address) for address in addresses})
    assert all(len(name.encode()) < 255 and not set(name) & set('/\\:*?"<>|\0') for name in names)
