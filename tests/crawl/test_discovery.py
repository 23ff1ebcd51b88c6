"""Sitemaps and llms.txt."""

import gzip

from tests.crawl.sites import build, page, paths, sitemap, sitemap_index
from tests.support.site import Reply, drip

XML, TEXT = {"content_type": "application/xml"}, {"content_type": "text/plain"}


def hidden(site, *names):
    return [site.add(name, page(name)) for name in names]


def test_a_page_listed_only_in_a_sitemap_that_robots_txt_names_is_found(site, walk):
    build(site, {"/": ["/a"]})
    site.add("/robots.txt", f"Sitemap: {site.url('/maps/all.xml')}", **TEXT)
    site.add("/maps/all.xml", sitemap(*hidden(site, "/orphan"), site.url("/a")), **XML)
    assert walk() == ["/", "/a", "/orphan"]


def test_nested_compressed_text_and_circular_sitemaps_are_read(site, other, walk):
    build(site, {"/": []})
    foreign = other.add("/foreign.xml", sitemap(*hidden(site, "/planted")), **XML)
    site.add("/sitemap.xml", sitemap_index(site.url("/inner.xml"), site.url("/list.txt"), foreign), **XML)
    site.add("/inner.xml", sitemap_index(site.url("/sitemap.xml"), site.url("/pages.xml.gz")), **XML)
    packed = gzip.compress(sitemap(*hidden(site, "/zipped"), *hidden(other, "/foreign")).encode())
    site.add("/pages.xml.gz", packed, content_type="application/gzip")
    site.add("/list.txt", "\n".join(hidden(site, "/plain1", "/plain2")), **TEXT)
    assert walk() == ["/", "/plain1", "/plain2", "/zipped"]
    assert len(site.hits("/sitemap.xml")) == 1
    assert not other.requests


def test_llms_txt_is_read(site, walk):
    build(site, {"/": []})
    hidden(site, "/guide.md")
    site.add("/llms.txt", "# Site\n\n## Docs\n\n- [Guide](/guide.md): how to start\n", **TEXT)
    assert walk() == ["/", "/guide.md"]


def test_a_sitemap_as_start_url_gives_its_entries(site, other, walk):
    names = [f"/p{n}" for n in range(25)]
    site.add("/pages.xml", sitemap(*hidden(site, *names), *hidden(other, "/foreign")), **XML)
    site.add("/index.xml", sitemap_index(site.url("/pages.xml")), **XML)
    assert walk("/pages.xml") == walk("/index.xml") == names


def test_from_a_sub_path_its_own_entries_come_first(site, walk):
    build(site, {"/docs/": ["/about"]})
    site.add("/sitemap.xml", sitemap(*hidden(site, "/blog/1", "/docs/a")), **XML)
    site.add("/docs/sitemap.xml", sitemap(*hidden(site, "/docs/b")), **XML)
    assert walk("/docs/") == ["/docs/", "/docs/b", "/docs/a", "/about", "/blog/1"]


def test_breadth_bounds_a_crawls_entries_and_only_limit_a_maps(server, site):
    start = build(site, {"/": ["/a"]})
    site.add("/sitemap.xml", sitemap(*hidden(site, *(f"/p{n}" for n in range(40)))), **XML)
    assert len(server.ask("/crawl", url=start)["results"]) == 21
    assert len(server.ask("/map", url=start)["results"]) == 42
    assert len(server.ask("/map", url=start, limit=30)["results"]) == 30


def test_a_page_served_in_place_of_a_missing_sitemap_is_no_listing(site, walk):
    build(site, {"/": []})
    for path in ("/sitemap.xml", "/llms.txt", "/robots.txt"):
        site.add(path, page("Not found", *hidden(site, "/suggestion")))
    assert walk() == ["/"]


def test_a_named_sitemap_that_fails_is_reported(server, site):
    site.add("/robots.txt", "Sitemap: /all.xml", **TEXT)
    site.add("/all.xml", Reply(status=500))
    response = server.ask("/map", url=build(site, {"/": ["/a"]}))
    assert paths(site, response) == ["/", "/a"]
    assert "/all.xml may be missing" in response["warnings"][0]


def test_a_sitemap_that_hangs_leaves_time_for_the_pages(server, site):
    site.add("/sitemap.xml", drip())
    response = server.ask("/map", url=build(site, {"/": ["/a"], "/a": ["/b"]}), max_depth=2, timeout=4)
    assert paths(site, response) == ["/", "/a", "/b"]
    assert "/sitemap.xml may be missing" in response["warnings"][0]


def test_endless_sitemap_indexes_end(server, site):
    def deeper(request):
        number = int(request.params.get("n", 0))
        return Reply(sitemap_index(*(site.url(f"/sitemap.xml?n={2 * number + k}") for k in (1, 2))), **XML)

    site.add("/sitemap.xml", deeper)
    response = server.ask("/map", url=build(site, {"/": []}))
    assert len(site.hits("/sitemap.xml")) < 60
    assert "sitemaps were read" in response["warnings"][0]
