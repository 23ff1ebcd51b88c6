"""Small sites for crawl tests, and short ways to ask about them."""

from tests.support.site import prose


def anchors(links):
    return "".join(
        link if link.startswith("<") else f'<li><a href="{link}">{link}</a></li>' for link in links
    )


def page(title, *links, nav=(), head="", text=None):
    return (
        f"<!doctype html><html lang=en><head><title>{title}</title>{head}</head><body>"
        f"<nav><ul>{anchors(nav)}</ul></nav>"
        f"<main><h1>{title}</h1><p>{text or prose(title)}</p><ul>{anchors(links)}</ul></main></body></html>"
    )


def build(site, graph, **reply):
    """Add a page for each key and each link of `graph`."""
    for path in {*graph, *(link for links in graph.values() for link in links)}:
        site.add(path, page(path, *graph.get(path, ())), **reply)
    return site.url(next(iter(graph)))


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return (
        f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'
    )


def sitemap_index(*urls):
    return sitemap(*urls, root="sitemapindex", entry="sitemap")


def paths(site, response):
    """The results in order: paths for the site's own pages, whole URLs for others."""
    found = (result if isinstance(result, str) else result["url"] for result in response["results"])
    return [url.removeprefix(site.origin) for url in found]


def failures(site, response):
    return {f["url"].removeprefix(site.origin): f["error"] for f in response.get("failed_results", ())}


def is_partial(response):
    return any("partial" in warning for warning in response.get("warnings", ()))
