"""Single-page apps, through a real server and a real browser."""

import json
import shutil
import subprocess

import pytest

from tests.crawl.browsers import need_browser
from tests.crawl.sites import build, failures, paths
from tests.support.needs import need
from tests.support.server import Server
from tests.support.site import prose

pytestmark = pytest.mark.slow

DOCSIFY = "docsify@5.1.0"
PAGES = {
    "README": "[Planting](/planting.md), and [its tools](/planting.md#tools)",
    "planting": "## Tools\n\nSee [watering](/care/watering.md).",  # which the sidebar does not list
    "care/watering": "Back to [the start](/).",
    "harvest": "",
}


@pytest.fixture(scope="module")
def renderer():
    need_browser()
    with Server(render="auto", render_without_sandbox=True) as server:
        yield server


@pytest.fixture(scope="module")
def docsify(tmp_path_factory):
    need(shutil.which("npm"), "needs npm")
    folder = tmp_path_factory.mktemp("docsify")
    command = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", DOCSIFY]
    done = subprocess.run([*command, "--fetch-retries=0"], capture_output=True, text=True)
    need(done.returncode == 0, f"needs {DOCSIFY} from npm: {done.stderr}")
    return (folder / "node_modules/docsify/dist/docsify.min.js").read_bytes()


@pytest.mark.parametrize(("mode", "prefix"), [("hash", "/#/"), ("history", "/")])
def test_a_docsify_site_is_crawled_whole(renderer, docsify, site, mode, prefix):
    options = {"name": "Garden", "loadSidebar": True, "routerMode": mode, "nativeEmoji": True}
    options["alias"] = {"/.*/_sidebar.md": "/_sidebar.md"}
    shell = (
        '<!doctype html><html><head><meta charset="utf-8"></head><body><div id="app"></div>'
        f'<script>$docsify = {json.dumps(options)}</script><script src="/docsify.js"></script></body></html>'
    )
    site.add("/docsify.js", docsify, content_type="text/javascript; charset=utf-8")
    site.add("/_sidebar.md", "- [Home](/)\n- [Harvest](/harvest.md)", content_type="text/markdown")
    for name, links in PAGES.items():
        site.add(f"/{name}.md", f"# {name}\n\n{prose(name)}\n\n{links}", content_type="text/markdown")
        site.add("/" + name.removesuffix("README"), shell)
    response = renderer.ask("/crawl", url=site.url(), max_depth=3, allow_external=False)
    assert not failures(site, response)
    assert paths(site, response)[1:] == [prefix + name for name in ("planting", "harvest", "care/watering")]
    for name, result in zip(
        ("README", "planting", "harvest", "care/watering"), response["results"], strict=True
    ):
        assert [other for other in PAGES if prose(other) in result["raw_content"]] == [name]


def test_extract_and_map_render_a_shell_and_static_pages_are_fetched_once(renderer, site):
    build(site, {"/static": []})
    html = f"<main><p>{prose('app')}</p><a href=/static>More</a></main>"
    start = site.add("/", f'<div id="root"></div><script>root.innerHTML = {json.dumps(html)}</script>')
    assert prose("app") in renderer.ask("/extract", urls=start)["results"][0]["raw_content"]
    assert paths(site, renderer.ask("/map", url=start, max_depth=2)) == ["/", "/static"]
    assert len(site.hits("/static")) == 1
